//! Finds secrets in what comes back, however they are spelled, and puts a mark in their place.

mod needle;
mod spelling;
mod stream;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub(crate) use self::needle::is_weak;
use self::needle::{MARK, Needle};
use self::spelling::{SPECIAL, escape_starts, match_length, unescape};
pub use self::stream::{ByteStream, MaskedStream};

/// Hides a set of secrets. It is built once for a credential, and its clones share it.
#[derive(Clone, Default)]
pub struct Mask(Arc<Search>);

#[derive(Default)]
struct Search {
    needles: Vec<Needle>,
    /// One bit for each pair of bytes that a match can start with.
    starts: Vec<u64>,
}

impl Mask {
    pub(crate) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        Self::with_forms(secrets, &[], None)
    }

    /// `labels` are the names that the secrets are sent under, and `pair` is a `user:password`.
    pub(crate) fn with_forms<'a>(
        secrets: impl IntoIterator<Item = &'a str>,
        labels: &[&str],
        pair: Option<&str>,
    ) -> Self {
        let labels: Vec<_> = labels.iter().chain(&USUAL_LABELS).map(|label| label.to_ascii_lowercase()).collect();
        let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
        let mut needles: Vec<_> = secrets.flat_map(|secret| needle::needles(secret, &labels)).collect();
        needles.extend(pair.into_iter().flat_map(needle::pair_needles));
        Self::of_needles(needles)
    }

    /// One mask that hides what any of these does.
    pub fn joined(masks: &[Self]) -> Self {
        Self::of_needles(masks.iter().flat_map(|mask| mask.0.needles.clone()).collect())
    }

    fn of_needles(mut needles: Vec<Needle>) -> Self {
        needles.sort();
        needles.dedup();
        let mut starts = vec![0; 1 << 10];
        let mut allow = |first, second| {
            let (word, bit) = slot(first, second);
            starts[word] |= bit;
        };
        for needle in &needles {
            match *needle.text.as_bytes() {
                [first, second, ..] => SPECIAL.iter().chain([&second]).for_each(|second| allow(first, *second)),
                [first] => (0..=u8::MAX).for_each(|second| allow(first, second)),
                [] => {}
            }
        }
        for needle in &needles {
            needle.text.chars().take(1).flat_map(escape_starts).for_each(|[first, second]| allow(first, second));
        }
        Self(Arc::new(Search { needles, starts }))
    }

    /// Whether one is a clone of the other.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The masked text, or `None` when there is nothing to mask.
    pub fn changed_text(&self, text: &str) -> Option<String> {
        self.replace(text.as_bytes()).map(|masked| String::from_utf8_lossy(&masked).into())
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.changed_text(text).unwrap_or_else(|| text.to_owned())
    }

    pub(crate) fn bytes(&self, text: Bytes) -> Bytes {
        self.replace(&text).map_or(text, Bytes::from)
    }

    /// The masked body in its own charset, or `None` when there is nothing to mask.
    pub(crate) fn changed_body(&self, body: &[u8], content_type: &str) -> Option<Vec<u8>> {
        let recoded = self.replace_decoded(body, content_type);
        self.replace(recoded.as_deref().unwrap_or(body)).or(recoded)
    }

    /// Masks a body whose byte order mark or declared charset says that it is not UTF-8.
    fn replace_decoded(&self, body: &[u8], content_type: &str) -> Option<Vec<u8>> {
        let (encoding, start) = Encoding::for_bom(body).or_else(|| Some((declared_charset(content_type)?, 0)))?;
        if encoding == UTF_8 || self.0.needles.is_empty() {
            return None;
        }
        let text = self.changed_text(&encoding.decode_without_bom_handling(&body[start..]).0)?;
        let mut masked = body[..start].to_vec();
        // `encoding_rs` has no encoder for UTF-16.
        if encoding == UTF_16LE {
            masked.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if encoding == UTF_16BE {
            masked.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            masked.extend_from_slice(&encoding.encode(&text).0);
        }
        Some(masked)
    }

    fn replace(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.replace_within(text, 0..text.len()).map(|(masked, _)| masked)
    }

    /// Masks the secrets that start within the range. Gives that stretch and where it ends, which is past the range if
    /// a secret is, or `None` when there is nothing to mask.
    fn replace_within(&self, text: &[u8], range: Range<usize>) -> Option<(Vec<u8>, usize)> {
        let Search { needles, starts } = &*self.0;
        if needles.is_empty() {
            return None;
        }
        let mut masked = Vec::new();
        let mut copied = range.start;
        let mut at = range.start;
        let pairs_end = text.len().min(range.end + 1);
        let may_start = |pair: &[u8]| {
            let (word, bit) = slot(pair[0], pair[1]);
            starts[word] & bit != 0
        };
        while let Some(skipped) = text.get(at..pairs_end).and_then(|rest| rest.windows(2).position(may_start)) {
            at += skipped;
            if let Some((length, mark)) = self.longest_match(text, at) {
                masked.extend_from_slice(&text[copied..at]);
                masked.extend_from_slice(mark.as_bytes());
                at += length;
                copied = at;
            } else {
                at += 1;
            }
        }
        let end = copied.max(range.end);
        (copied > range.start).then(|| ([&masked, &text[copied..end]].concat(), end))
    }

    /// The length of the secret that starts at `at`, and what takes its place.
    fn longest_match(&self, text: &[u8], at: usize) -> Option<(usize, &str)> {
        let (before, rest) = text.split_at(at);
        // Most candidates are an escape of some other character, which is cheaper to read once than for each needle.
        let escaped = unescape(rest).map(|(c, _)| c);
        let may_start =
            |needle: &&Needle| needle.text.as_bytes().first() == rest.first() || needle.text.chars().next() == escaped;
        let matches = self.0.needles.iter().filter(may_start).filter_map(|needle| {
            let length = match_length(&needle.text, rest)?;
            Some((length, needle.replacement(before, &rest[length..])?))
        });
        matches.max_by_key(|(length, _)| *length)
    }
}

/// Whether this holds the mark that stands for a secret, in any spelling that a secret is found in.
pub(crate) fn holds_mark(text: &[u8]) -> bool {
    static MARKS: LazyLock<Mask> = LazyLock::new(|| Mask::new([MARK]));
    MARKS.replace(text).is_some()
}

fn declared_charset(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim().trim_matches(['"', '\'']).as_bytes())
}

fn slot(first: u8, second: u8) -> (usize, u64) {
    (usize::from(first) << 2 | usize::from(second >> 6), 1 << (second & 63))
}

/// The names that a vendor may echo any secret under.
const USUAL_LABELS: [&str; 8] =
    ["bearer", "token", "password", "secret", "apikey", "api_key", "api-key", "authorization"];
