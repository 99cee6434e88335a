//! Cuts a module's or a vendor's text for a failure, without leaving a part of a secret in it.

use super::Outlet;
use crate::text::shorten;

/// The start of an error's message or body.
pub fn start(text: String, outlet: &dyn Outlet) -> String {
    let (masked, kept) = masked(text, outlet);
    shorten(&masked, kept)
}

/// The end of a log.
pub fn end(text: String, outlet: &dyn Outlet) -> String {
    let (masked, kept) = masked(text, outlet);
    let skipped = masked.chars().count() - kept;
    masked.trim_end().chars().skip(skipped).collect()
}

/// The masked text, and how many of its characters may be shown. The worker has cut a long text before it could be
/// masked, so the part next to that cut is never shown, however much the marks have shortened the rest.
fn masked(mut text: String, outlet: &dyn Outlet) -> (String, usize) {
    // Making a cut text well formed does not change its length.
    let unsafe_chars = if text.encode_utf16().count() >= SENT_UNITS { LONGEST_SECRET } else { 0 };
    outlet.mask(&mut text);
    let kept = text.chars().count().saturating_sub(unsafe_chars).min(QUOTED_CHARS);
    (text, kept)
}

const QUOTED_CHARS: usize = 2000;
/// `QUOTE_LENGTH` of `worker/js/host.js`.
const SENT_UNITS: usize = 12_000;
const LONGEST_SECRET: usize = 4000;
