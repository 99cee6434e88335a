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
        let limit = [ROOM, 1650, 1400, 900, 600, 400, 250].into_iter().find(fits).unwrap_or(SHORT_FIELD);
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
    if secrets.len() > MOST_SECRETS {
        return HIDDEN.to_owned();
    }
    // The mark is no longer than any secret, so the URL cannot grow, and it gets its segment left out.
    let url = secrets.iter().fold(url.to_owned(), |url, secret| url.replace(secret, "%"));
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
                // A number under a plural, such as `max_tokens`, is a count.
                let singular = letters.strip_suffix('s').filter(|_| !value.is_number()).unwrap_or(letters.as_str());
                let before = secrets.len();
                if SECRET_NAMES.iter().any(|secret| singular.ends_with(secret)) {
                    collect_texts(value, secrets);
                }
                if secrets.len() > before {
                    *value = HIDDEN.into();
                } else {
                    take_secrets(value, secrets);
                }
            }
        }
        _ => {}
    }
}

/// Adds every number and every string that is not empty, however deep.
fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => fields.values().for_each(|field| collect_texts(field, texts)),
        Value::String(text) if !text.is_empty() => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        _ => {}
    }
}

/// The most UTF-16 units that one call takes.
const ROOM: usize = 1900;
const SHORT_FIELD: usize = 120;
/// A URL is searched for this many secrets at most. With more it is left out whole.
const MOST_SECRETS: usize = 50;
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{run_ask, run_mut};

    fn shown(input: Value) -> String {
        let mut ask = run_ask();
        let run = run_mut(&mut ask);
        run.input = input;
        Excerpt::of_call(run).text
    }

    #[test]
    fn all_that_stands_under_a_secrets_name_is_left_out() {
        let input = json!({"password": {"value": "s1"}, "apiKey": ["s2"], "secrets": {"DB": "s3"}, "max_tokens": 5});
        assert_eq!(
            shown(input),
            "→ POST https://api.acme.example/orders\n  password: \"(not shown)\"\n  apiKey: \"(not shown)\"\n  \
             secrets: \"(not shown)\"\n  max_tokens: 5"
        );
    }

    #[test]
    fn many_short_secrets_do_not_grow_a_url() {
        let with = |count: usize| shown(json!({ "token": vec!["o"; count] }));
        assert!(with(40).starts_with("→ POST https://api.acme.example/(not shown)\n"));
        assert!(with(60).starts_with("→ POST (not shown)\n"));
    }
}
