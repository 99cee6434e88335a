//! One call as lines of text: what it would send, and its input.

use graft_domain::text::{one_line, visible, width};
use graft_domain::{Author, PlannedWrite, RunFacts};
use serde_json::Value;

/// A text that fits a message. It says where it leaves something out.
pub(super) struct Excerpt {
    pub(super) text: String,
    pub(super) hides_something: bool,
}

impl Excerpt {
    /// The call's writes, destructive ones first, and then its files and fields. It is at most [`ROOM`] wide.
    pub(super) fn of_call(run: &RunFacts) -> Self {
        let mut input = run.input.clone();
        let mut secrets = Vec::new();
        take_secrets(&mut input, &mut secrets);
        let (mut entries, hides_writes) = writes(run, &secrets);
        let files = &run.preview.files;
        entries.extend(files.iter().map(|file| {
            format!("File of {}: {} (contents not shown)", file.shown_size(), Value::from(file.shown_name()))
        }));
        let mut fields: Vec<_> = match &input {
            Value::Object(fields) => fields.iter().map(|(name, value)| field(name, value)).collect(),
            other => vec![field("input", other)],
        };
        // Short fields come first, so that a long text cannot push an id or an amount out.
        fields.sort_by_key(|field| field.len() > SHORT_FIELD);
        entries.extend(fields);
        let mut excerpt = Self::of_entries(&entries);
        excerpt.hides_something |= hides_writes || !secrets.is_empty() || !files.is_empty();
        excerpt
    }

    /// Cuts the longest entries until all fit, and drops the last ones if that is not enough.
    pub(super) fn of_entries(entries: &[String]) -> Self {
        // Only an entry's start can be shown, and it may be megabytes long. This much is still too wide to pass for whole.
        let entries: Vec<_> =
            entries.iter().map(|entry| visible(&entry[..entry.floor_char_boundary(ROOM * 4)])).collect();
        let widths: Vec<_> = entries.iter().map(|entry| width(entry)).collect();
        let fits = |limit: &usize| widths.iter().map(|wide| (*wide).min(*limit) + 1).sum::<usize>() <= ROOM + 1;
        let limit = [ROOM, 1800, 1400, 900, 600, 400, 250].into_iter().find(fits).unwrap_or(SHORT_FIELD);
        let lines: Vec<_> = entries.iter().map(|entry| Self::cut(entry, limit).text).collect();
        let mut whole = Self::cut(&lines.join("\n"), ROOM);
        whole.hides_something |= widths.iter().any(|wide| *wide > limit);
        whole
    }

    fn cut(shown: &str, limit: usize) -> Self {
        if width(shown) <= limit {
            return Self { text: shown.to_owned(), hides_something: false };
        }
        let mut used = width(CUT);
        let fits = |c: &char| {
            used += c.len_utf16();
            used <= limit
        };
        Self { text: shown.chars().take_while(fits).chain(CUT.chars()).collect(), hides_something: true }
    }
}

/// Returns a line for each write, and whether any is left out.
fn writes(run: &RunFacts, secrets: &[String]) -> (Vec<String>, bool) {
    if run.author == Author::Server {
        return (vec!["→ One call of this tool of the MCP server".to_owned()], false);
    }
    let preview = &run.preview;
    let mut writes: Vec<_> = preview.writes.iter().collect();
    writes.sort_by_key(|write| !write.is_delete());
    let line = |write: &&PlannedWrite| {
        let url = without_secrets(&write.url, secrets);
        let mark = if write.is_delete() && write.method != "DELETE" { "(destructive) " } else { "" };
        format!("→ {mark}{} {}", one_line(&write.method, 20), url.replace('\n', " "))
    };
    let mut lines: Vec<_> = writes.iter().take(MOST_WRITES).map(line).collect();
    let left_out = preview.write_count.saturating_sub(lines.len());
    if left_out > 0 {
        let destructive = writes.iter().skip(MOST_WRITES).filter(|write| write.is_delete()).count();
        lines.push(format!("→ and {left_out} more (not shown), {destructive} of them destructive"));
    }
    (lines, left_out > 0)
}

/// A URL may spell a secret in many ways, so its query and its encoded segments are left out whole.
fn without_secrets(url: &str, secrets: &[String]) -> String {
    if secrets.is_empty() {
        return url.to_owned();
    }
    let url = secrets.iter().fold(url.to_owned(), |url, secret| url.replace(secret, HIDDEN));
    let (path, query) =
        url.split_once('?').map_or((url.as_str(), String::new()), |(path, _)| (path, format!("?{HIDDEN}")));
    let segments = path.split('/').map(|segment| if segment.contains('%') { HIDDEN } else { segment });
    segments.collect::<Vec<_>>().join("/") + &query
}

/// Every line of a field is indented, so that none can pass for a write or for another call.
fn field(name: &str, value: &Value) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    let name = if is_plain { name.to_owned() } else { Value::from(name).to_string() };
    match value.as_str().filter(|text| text.contains('\n')) {
        Some(text) => format!("  {name}:\n  │ {}", text.replace("\r\n", "\n").replace('\n', "\n  │ ")),
        None => format!("  {name}: {value}"),
    }
}

/// Takes out the values of the fields that are named like a secret, since Telegram can read the chat.
fn take_secrets(value: &mut Value, secrets: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| take_secrets(item, secrets)),
        Value::Object(fields) => {
            for (name, value) in fields {
                let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
                let is_secret = SECRET_NAMES.iter().any(|secret| letters.ends_with(secret));
                if is_secret && (value.is_number() || value.as_str().is_some_and(|text| !text.is_empty())) {
                    secrets.push(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                    *value = HIDDEN.into();
                } else {
                    take_secrets(value, secrets);
                }
            }
        }
        _ => {}
    }
}

/// The most UTF-16 units that one call takes.
const ROOM: usize = 2100;
const SHORT_FIELD: usize = 120;
const MOST_WRITES: usize = 10;
const CUT: &str = "… (rest not shown)";
const HIDDEN: &str = "(not shown)";
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authorization",
    "cardnumber",
    "cvc",
    "cvv",
];
