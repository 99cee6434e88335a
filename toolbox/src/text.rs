//! Cleans, shortens and quotes text that comes from outside.

use std::fmt::Write;

use encoding_rs::Encoding;
use graft_domain::text::is_invisible;

/// The start of `text` as one line of at most `limit` characters, without link targets or invisible characters.
pub(crate) fn line(text: &str, limit: usize) -> String {
    // U+FE0F stays, because it is part of emoji such as the warning sign.
    let is_kept = |&c: &char| c.is_whitespace() || c == '\u{fe0f}' || !is_invisible(c);
    let start: String = text.chars().take(limit * 4).filter(is_kept).collect();
    let line = without_links(&start).split_whitespace().collect::<Vec<_>>().join(" ");
    let Some((end, _)) = line.char_indices().nth(limit) else { return line };
    match line[..end].rfind(". ").filter(|&stop| stop > end / 3) {
        Some(stop) => line[..=stop].to_owned(),
        None => {
            let end = line[..end].rfind(' ').or(line[..end].char_indices().last().map(|(at, _)| at));
            format!("{}…", &line[..end.unwrap_or(0)])
        }
    }
}

/// Turns Markdown's `[words](target)` into `words`.
fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once("](")
        && let Some((lead, words)) = before.rsplit_once('[')
        && let Some((_, rest)) = after.split_once(')')
    {
        plain.extend([lead, words]);
        text = rest;
    }
    plain + text
}

/// `text` as a JavaScript string in printable ASCII.
pub(crate) fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            ' '..='~' => literal.push(c),
            _ => _ = write!(literal, "\\u{{{:x}}}", u32::from(c)),
        }
    }
    literal + "\""
}

/// At most `limit` characters of `text`, with a mark where it was cut.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Drops a leading byte order mark. Text that arrives inside a JSON string was never decoded, so it may still have one.
pub(crate) fn without_bom(text: &str) -> &str {
    Encoding::for_bom(text.as_bytes()).map_or(text, |(_, length)| &text[length..])
}
