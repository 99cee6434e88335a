//! Small pieces of markup that templates share.
//!
//! A template calls them as `{{ ui::text(agent.name) }}`. The classes of `assets/console.css` do the rest:
//!
//! | for | markup |
//! |---|---|
//! | a page's head | `<header class="heading"><div><h1>…</h1><p>…</p></div><a class="button primary">…</a></header>` |
//! | layout | `section`, `.stack` (`.tight`, `.loose`), `.row` (`.end`, `.apart`), `.columns`, `.panel`, `.narrow`, `.tabs` |
//! | a field | `<div class="field"><label for>…</label><input id><p class="hint">…</p></div>` |
//! | a box or radio | `<div class="choice"><input id><label for>…</label><p class="hint">…</p></div>` |
//! | buttons | `button` or `a.button`, with `.primary`, `.danger`, `.small` |
//! | a table | `table`; `data-label` on a cell names it on a phone; `td.fit > .row` holds buttons |
//! | names and values | `<dl class="facts">`, or `.facts.boxed` |
//! | status | `.badge` and `.notice`, with `.good`, `.warn`, `.bad`; `.empty` with a heading, a line and a button |
//!
//! The scripts read `data-confirm="question"` on a form or button, `data-wait="words"` on a form that may take long,
//! and `data-live="url"` on an element with an id, which is then kept as that URL renders it, at each push. They send
//! a form that has fields in the background, and show the [`problem`] of the page that comes back.

use std::borrow::Cow;
use std::fmt;

use askama::Template;
use askama::filters::{Escaper, HtmlSafe};
use graft_proxy::{HostRole, shown_hosts};
use graft_storage::{AskState, Label, PlannedWrite, Setup, Timestamp};

/// Markup that is safe to place in a page as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Html(String);

impl Html {
    /// A rendered template.
    pub fn of(template: &impl Template) -> Result<Self, askama::Error> {
        template.render().map(Self)
    }

    /// Appends markup that is spelled out in the source.
    pub(super) fn markup(&mut self, markup: &'static str) {
        self.0.push_str(markup);
    }

    /// Its size in bytes.
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Appends more markup.
    pub(super) fn append(&mut self, other: &Self) {
        self.0.push_str(&other.0);
    }

    /// Appends text, escaped, with its invisible characters spelled out.
    pub(super) fn text(&mut self, text: &str) {
        match graft_domain::text::visible(text) {
            Cow::Borrowed(plain) => self.escaped(plain),
            Cow::Owned(spelled) => {
                let mut rest = spelled.as_str();
                while let Some((before, code, after)) = split_at_spelling(rest) {
                    self.escaped(before);
                    self.markup(r#"<span class="invisible">"#);
                    self.escaped(code);
                    self.markup("</span>");
                    rest = after;
                }
                self.escaped(rest);
            }
        }
    }

    fn escaped(&mut self, text: &str) {
        // Writing to a string cannot fail.
        askama::filters::Html.write_escaped_str(&mut self.0, text).ok();
    }
}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl HtmlSafe for Html {}

/// Lets a function take a `Copy` value behind however many references a template puts around it.
pub trait ByValueOrRef<T> {
    fn value(&self) -> T;
}

impl<T: Copy> ByValueOrRef<T> for T {
    fn value(&self) -> T {
        *self
    }
}

impl<T: Copy> ByValueOrRef<T> for &T {
    fn value(&self) -> T {
        **self
    }
}

impl<T: Copy> ByValueOrRef<T> for &&T {
    fn value(&self) -> T {
        ***self
    }
}

/// Text that someone else wrote. It stays text, hides no character, and cannot reorder the words around it.
pub fn text(text: impl AsRef<str>) -> Html {
    let mut html = Html::default();
    html.markup("<bdi>");
    html.text(text.as_ref());
    html.markup("</bdi>");
    html
}

/// Why a form was refused. It takes the focus, which brings it into view with no script.
pub fn problem(words: impl AsRef<str>) -> Html {
    let mut html = Html::default();
    html.markup(r#"<p class="notice bad" role="alert" tabindex="-1" autofocus>"#);
    html.append(&text(words));
    html.markup("</p>");
    html
}

/// A link to a path of the console, under someone else's words.
pub(super) fn link(path: &str, words: &str) -> Html {
    let mut html = Html::default();
    html.markup(r#"<a href=""#);
    html.escaped(path);
    html.markup(r#"">"#);
    html.append(&text(words));
    html.markup("</a>");
    html
}

/// Someone else's words where markup cannot go, such as an `option` or an attribute. A template still escapes them.
pub fn plain(text: impl AsRef<str>) -> String {
    graft_domain::text::visible(text.as_ref()).into_owned()
}

/// Someone else's words as a quotation, marked with whose they are.
pub fn quote(words: impl AsRef<str>, whose: impl AsRef<str>) -> Html {
    let mut html = Html::default();
    html.markup(r#"<figure class="quote"><blockquote>"#);
    html.append(&text(words));
    html.markup("</blockquote><figcaption>");
    html.text(whose.as_ref());
    html.markup("</figcaption></figure>");
    html
}

/// A block of text under a caption, with a button that copies it.
pub fn copyable(caption: impl AsRef<str>, content: impl AsRef<str>) -> Html {
    let mut html = Html::default();
    html.markup(r#"<figure class="code"><figcaption><span>"#);
    html.text(caption.as_ref());
    html.markup(r#"</span><button type="button" class="small" data-copy>Copy</button></figcaption><pre>"#);
    html.text(content.as_ref());
    html.markup("</pre></figure>");
    html
}

/// The hosts that a connection's credential goes to, between commas. A non-ASCII one is shown in both spellings.
pub fn hosts(setup: &Setup) -> Html {
    let mut html = Html::default();
    let mut listed = Vec::new();
    for shown in shown_hosts(setup) {
        if shown.role == HostRole::SignIn || listed.contains(&shown.host) {
            continue;
        }
        html.markup(if listed.is_empty() { "<b>" } else { ", <b>" });
        html.text(&shown.host);
        html.markup("</b>");
        if let Some(unicode) = &shown.unicode {
            html.markup(" (");
            html.append(&text(unicode));
            html.markup(")");
        }
        listed.push(shown.host);
    }
    html
}

/// A moment in UTC, which the script puts in the reader's zone.
pub fn time(at: impl ByValueOrRef<Timestamp>) -> Html {
    let exact = at.value().to_string();
    let shown = exact.get(..16).unwrap_or(&exact).replace('T', " ");
    Html(format!(r#"<time datetime="{exact}">{shown} UTC</time>"#))
}

/// The badge of a version's label.
pub fn label(label: impl ByValueOrRef<Label>) -> Html {
    let label = label.value();
    let tone = match label {
        Label::ReadOnly => "",
        Label::Write => " warn",
        Label::Destructive => " bad",
    };
    Html(format!(r#"<span class="badge{tone}">{label}</span>"#))
}

/// The badge of an ask's state.
pub fn state(state: impl ByValueOrRef<AskState>) -> Html {
    let (tone, name) = match state.value() {
        AskState::Open => (" warn", "Open"),
        AskState::Approved => (" good", "Approved"),
        AskState::Declined => (" bad", "Declined"),
        AskState::Expired => ("", "Expired"),
        AskState::Closed => ("", "Closed"),
    };
    Html(format!(r#"<span class="badge{tone}">{name}</span>"#))
}

/// Says where an answer was given, such as "in the console".
pub fn channel(channel: impl AsRef<str>) -> Html {
    text(match channel.as_ref() {
        "console" => "in the console".to_owned(),
        "api" => "through the API".to_owned(),
        "telegram" => "in Telegram".to_owned(),
        "hermes" => "on the Hermes card".to_owned(),
        other => format!("through {other}"),
    })
}

/// A number with its noun, such as `2 fields`.
pub fn count(number: impl ByValueOrRef<usize>, noun: &str) -> String {
    let number = number.value();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Describes the part of a write's body that the dry run did not keep.
pub(super) fn unshown_body(write: &PlannedWrite) -> Option<Html> {
    let size = count(write.body_bytes, "byte");
    match (&write.body, &write.content_type) {
        _ if !write.files.is_empty() => {
            let files = write.files.iter().map(|file| match file.name.as_str() {
                "" => format!("an unnamed file ({})", file.shown_size()),
                name => format!("“{name}” ({})", file.shown_size()),
            });
            Some(text(format!("A body of {size}, with {}.", files.collect::<Vec<_>>().join(", "))))
        }
        _ if write.body.as_ref().map_or(0, String::len) >= write.body_bytes => None,
        (Some(_), _) => Some(text(format!("The start of a body of {size}."))),
        (None, Some(kind)) => Some(text(format!("A body of {size} that is not text ({kind})."))),
        (None, None) => Some(text(format!("A body of {size} that is not text."))),
    }
}

/// Cuts text around its first spelled-out character, such as `<U+202E>`.
fn split_at_spelling(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("<U+").find_map(|(start, _)| {
        let digits = text[start + 3..].bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
        let end = start + 3 + digits + 1;
        (digits >= 4 && text[end - 1..].starts_with('>')).then(|| (&text[..start], &text[start..end], &text[end..]))
    })
}
