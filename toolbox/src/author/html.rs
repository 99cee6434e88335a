//! A web page's content as Markdown.
//!
//! An HTML parser takes quadratic time and memory on tangled markup, and the converter recurses. So they are given
//! a copy that has only the tags that carry meaning, balanced and shallow.

use html5gum::{DefaultEmitter, StartTag, Tokenizer};
use url::Url;

const MAX_DEPTH: usize = 16;
const KEPT: [&str; 13] = ["h1", "h2", "h3", "h4", "h5", "h6", "p", "ul", "ol", "li", "pre", "code", "a"];
/// Elements whose content is code or metadata. They end at their closing tag even if written as `<script/>`.
const NOT_SHOWN: [&str; 5] = ["script", "style", "title", "textarea", "noscript"];
/// Elements that hold navigation, controls or pictures.
const NOT_CONTENT: [&str; 8] = ["nav", "footer", "aside", "svg", "template", "button", "select", "iframe"];
const BREAKS: [&str; 9] = ["br", "div", "section", "tr", "dt", "dd", "table", "blockquote", "summary"];

/// The page's main content, with its links made absolute.
pub(super) fn to_markdown(html: &str, page: &Url) -> String {
    let has_main = tokens(html).any(|token| matches!(token, Token::Open(name, _) if name == "main"));
    let mut simplified = SimplifiedHtml::default();
    let mut in_content = !has_main;
    let mut skipping: Option<(String, usize)> = None;
    for token in tokens(html) {
        match (&mut skipping, token) {
            (Some((skipped, depth)), Token::Open(name, _)) if name == *skipped => *depth += 1,
            (Some((skipped, 0)), Token::Close(name)) if name == *skipped => skipping = None,
            (Some((skipped, depth)), Token::Close(name)) if name == *skipped => *depth -= 1,
            (Some(_), _) => {}
            (_, Token::Open(name, _)) if name == "main" => in_content = true,
            (_, Token::Close(name)) if name == "main" => in_content = !has_main,
            _ if !in_content => {}
            (_, Token::Open(name, tag))
                if NOT_SHOWN.contains(&&*name) || (NOT_CONTENT.contains(&&*name) && !tag.self_closing) =>
            {
                skipping = Some((name, 0));
            }
            (_, Token::Open(name, tag)) => simplified.open(&name, &tag, page),
            (_, Token::Close(name)) => simplified.close(&name),
            (_, Token::Text(text)) => simplified.html += &text.replace('&', "&amp;").replace('<', "&lt;"),
        }
    }
    htmd::convert(&simplified.html).unwrap_or_default()
}

#[derive(Default)]
struct SimplifiedHtml {
    html: String,
    open: Vec<&'static str>,
}

impl SimplifiedHtml {
    fn open(&mut self, name: &str, tag: &StartTag<()>, page: &Url) {
        if self.open.contains(&"pre") {
            self.html += if matches!(name, "br" | "div") { "\n" } else { "" };
        } else if BREAKS.contains(&name) {
            self.html += if self.html.trim_end().ends_with("<br>") { "" } else { "<br>" };
        } else if matches!(name, "td" | "th") {
            self.html += " | ";
        } else if let Some(name) = KEPT.into_iter().find(|kept| *kept == name) {
            // Pages often leave out the closing tag of these elements, so a new one closes the previous one.
            if name == "a" || (matches!(name, "p" | "li") && self.open.last() == Some(&name)) {
                self.close(name);
            }
            let target = (name == "a").then(|| link(tag, page));
            if self.open.len() < MAX_DEPTH && target != Some(None) {
                let href = target.flatten().map(|url| format!(" href=\"{url}\"")).unwrap_or_default();
                self.html += &format!("<{name}{href}>");
                self.open.push(name);
            }
        }
    }

    fn close(&mut self, name: &str) {
        if let Some(at) = self.open.iter().rposition(|open| *open == name) {
            self.html.extend(self.open.drain(at..).rev().map(|name| format!("</{name}>")));
        }
    }
}

/// Where a link leads, if to another web page.
fn link(tag: &StartTag<()>, page: &Url) -> Option<String> {
    let target = str::from_utf8(tag.attributes.get(b"href".as_slice())?).ok()?;
    let mut url = page.join(target).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_fragment(None);
    (url != *page && url.as_str().len() <= 200).then(|| url.as_str().replace('"', "%22").replace('&', "&amp;"))
}

enum Token {
    Open(String, StartTag<()>),
    Close(String),
    Text(String),
}

/// The page's tags, with their names in lower case, and its text, with character references decoded.
fn tokens(html: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    // Without this, the content of a `script` or a `style` would be read as markup.
    emitter.naively_switch_states(true);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Tokenizer::new_with_emitter(html, emitter).flatten().filter_map(move |token| match token {
        html5gum::Token::StartTag(tag) => Some(Token::Open(text(&tag.name), tag)),
        html5gum::Token::EndTag(tag) => Some(Token::Close(text(&tag.name))),
        html5gum::Token::String(string) => Some(Token::Text(text(&string))),
        _ => None,
    })
}
