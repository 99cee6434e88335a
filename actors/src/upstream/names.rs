//! Makes a tool's name in Graft from its name at the server.

use graft_domain::{Digest, wire_name};
use graft_toolbox::check::MAX_WIRE_NAME;

/// The name to use, and the one to use if another tool has that. Both depend on nothing but the two arguments.
pub(super) fn candidates(vendor: &str, servers_name: &str) -> [String; 2] {
    let room = MAX_WIRE_NAME.saturating_sub(wire_name(vendor, "").len());
    let plain = words(servers_name);
    let digest = Digest::of_parts([servers_name]);
    let start = plain[..plain.len().min(room.saturating_sub(DIGEST_CHARS + 1))].trim_end_matches(['-', '_']);
    let unique = format!("{}_{}", if start.is_empty() { "tool" } else { start }, &digest.as_str()[..DIGEST_CHARS]);
    [if (1..=room).contains(&plain.len()) { plain } else { unique.clone() }, unique]
}

/// Lower-case words with a single `-` or `_` between, so that `getJiraIssue` is found by `jira`.
fn words(name: &str) -> String {
    let mut words = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        let is_in_word = words.ends_with(|last: char| last.is_ascii_alphanumeric());
        let starts_word = c.is_ascii_uppercase() && previous.is_ascii_lowercase();
        if is_in_word && (starts_word || !c.is_ascii_alphanumeric()) {
            words.push(if c == '-' { c } else { '_' });
        }
        if c.is_ascii_alphanumeric() {
            words.push(c.to_ascii_lowercase());
        }
        previous = c;
    }
    words.trim_end_matches(['-', '_']).to_owned()
}

const DIGEST_CHARS: usize = 6;
