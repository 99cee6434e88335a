//! Finds a key that was typed into a base path, where agents, pages and logs would show it.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::Invalid;

/// Refuses a primary host whose path holds what looks like a key.
pub(crate) fn refuse_key_in_path(primary: &Url) -> Result<(), Invalid> {
    if holds_key(primary.path()) { Err(key_in_path()) } else { Ok(()) }
}

pub(crate) fn key_in_path() -> Invalid {
    let message = "`primaryHost` seems to hold a key in its path, where agents would see it. End the path before it. \
                   For a key in the path, use the scheme api_key_path.";
    Invalid::input("primaryHost", message)
}

pub(crate) fn key_in_mcp_url() -> Invalid {
    let message = "`mcpUrl` seems to hold a key, where agents would see it. Leave it out, and use the scheme \
                   api_key_query or api_key_path.";
    Invalid::input("mcpUrl", message)
}

/// A long random segment is taken for a key, unless it follows the name of a collection, as the id in
/// `/accounts/<id>` does.
pub(crate) fn holds_key(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    let segments: Vec<_> = path.split('/').collect();
    let is_webhook = segments.iter().any(|segment| segment.to_ascii_lowercase().contains("hook"));
    segments.windows(2).any(|pair| {
        is_bot_token(pair[1]) || (is_random(pair[1]) && (is_webhook || !is_collection(&pair[0].to_ascii_lowercase())))
    })
}

/// Telegram's keys are a bot's number, a colon and the secret.
fn is_bot_token(segment: &str) -> bool {
    segment.split_once(':').is_some_and(|(start, secret)| {
        let number = start.trim_start_matches("bot");
        number.len() >= 5 && number.bytes().all(|b| b.is_ascii_digit()) && secret.len() >= RANDOM_LENGTH
    })
}

/// Whether it has a long run of letters and digits, or is long and mixes both cases with digits. A UUID is neither.
fn is_random(segment: &str) -> bool {
    let count = |text: &str, class: fn(&u8) -> bool| text.bytes().filter(class).count();
    let is_long_run = |run: &str| {
        run.len() >= RANDOM_LENGTH && count(run, u8::is_ascii_digit) >= 2 && count(run, u8::is_ascii_alphabetic) >= 2
    };
    let classes: [fn(&u8) -> bool; 3] = [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase];
    segment.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long_run)
        || (segment.len() >= 32 && classes.into_iter().all(|class| count(segment, class) >= 4))
}

fn is_collection(segment: &str) -> bool {
    let is_plural = segment.ends_with('s') && segment.bytes().all(|b| b.is_ascii_alphabetic());
    let names_keys = ["key", "token", "secret"].iter().any(|word| segment.contains(word));
    (is_plural || matches!(segment, "account" | "project" | "tenant" | "user" | "workspace")) && !names_keys
}

const RANDOM_LENGTH: usize = 20;
