//! The forms of a secret that are searched for, and what takes the place of each.

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::spelling::line_break;

/// What stands where a secret was.
pub(super) const MARK: &str = "[redacted]";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Needle {
    pub text: String,
    kind: Kind,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// It is replaced wherever it is.
    Anywhere(String),
    /// It is replaced unless it is part of a longer word.
    Word,
    /// It is replaced unless it is part of longer base64.
    Alone,
    /// Inside longer base64 or hex it is replaced by the mark in that encoding, so that the rest can still be decoded.
    Encoded(String),
    /// It is replaced only as the value of one of these lower-case names.
    Labelled(Vec<String>),
}

impl Needle {
    /// What takes the place of a match that has this text around it. `None` leaves the match alone.
    pub fn replacement(&self, before: &[u8], after: &[u8]) -> Option<&str> {
        let is_word = !before.last().is_some_and(is_word_byte) && !after.first().is_some_and(is_word_byte);
        let is_alone = is_word && !goes_on(before, after);
        match &self.kind {
            Kind::Anywhere(mark) => Some(mark),
            Kind::Word => is_word.then_some(MARK),
            Kind::Alone => is_alone.then_some(MARK),
            Kind::Encoded(mark) => Some(if is_alone { MARK } else { mark }),
            Kind::Labelled(labels) => {
                (!after.first().is_some_and(is_word_byte) && ends_with_label(before, labels)).then_some(MARK)
            }
        }
    }
}

/// Whether ordinary data may well hold this secret: it is short, or a word, a number, or a word and a number.
pub(crate) fn is_weak(secret: &str) -> bool {
    let mut word = secret.trim_end_matches(|c: char| c.is_ascii_digit()).chars();
    let is_word = word.next().is_none_or(char::is_alphabetic) && word.all(char::is_lowercase);
    secret.len() < 6 || (secret.len() < 14 && is_word)
}

/// The needles for a secret. A weak one is found only as the value of one of `labels`.
pub(super) fn needles(secret: &str, labels: &[String]) -> Vec<Needle> {
    if is_weak(secret) {
        return vec![Needle { text: secret.to_owned(), kind: Kind::Labelled(labels.to_vec()) }];
    }
    let mut needles = encoded(secret);
    needles.push(Needle { text: secret.to_owned(), kind: Kind::Anywhere(MARK.to_owned()) });
    if secret.is_ascii() {
        // With a NUL between its characters, it matches UTF-16 of either byte order.
        let wide = |text: &str| text.chars().map(String::from).collect::<Vec<_>>().join("\0");
        needles.push(Needle { text: wide(secret), kind: Kind::Anywhere(wide(MARK)) });
    }
    needles
}

/// The needles for `user:password`, which is a credential's form however weak its halves are
/// ([RFC 7617](https://www.rfc-editor.org/rfc/rfc7617#section-2)).
pub(super) fn pair_needles(pair: &str) -> Vec<Needle> {
    let mut needles = encoded(pair);
    needles.push(Needle { text: STANDARD_NO_PAD.encode(pair), kind: Kind::Labelled(vec!["basic".to_owned()]) });
    if !pair.starts_with(':') && !pair.ends_with(':') {
        needles.push(Needle { text: pair.to_owned(), kind: Kind::Word });
    }
    needles
}

/// The secret's hex and base64.
fn encoded(secret: &str) -> Vec<Needle> {
    let mut needles = vec![
        Needle { text: hex::encode(secret), kind: Kind::Encoded(hex::encode(MARK)) },
        Needle { text: hex::encode_upper(secret), kind: Kind::Encoded(hex::encode_upper(MARK)) },
    ];
    for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
        needles.push(Needle { text: engine.encode(secret), kind: Kind::Alone });
        for offset in 0..3 {
            let mark = inner_base64(&engine, offset, &aligned_mark(secret.as_bytes(), offset));
            needles.push(Needle { text: inner_base64(&engine, offset, secret.as_bytes()), kind: Kind::Encoded(mark) });
        }
    }
    needles.retain(|needle| needle.text.len() >= SHORTEST_ENCODED);
    needles
}

/// The part of the base64 of `bytes` that is the same whatever follows them, and whichever `offset` bytes precede them.
fn inner_base64(engine: &GeneralPurpose, offset: usize, bytes: &[u8]) -> String {
    let shifted = engine.encode([&[0; 2][..offset], bytes].concat());
    shifted.get((offset * 8).div_ceil(6)..(offset + bytes.len()) * 8 / 6).unwrap_or_default().to_owned()
}

/// The mark, padded so that what follows it in base64 keeps its alignment. A base64 character at either end of a secret
/// also holds bits of the neighbouring byte and so must stay. The padding turns its few other bits into a letter or sign.
fn aligned_mark(secret: &[u8], offset: usize) -> Vec<u8> {
    let first = secret.first().copied().unwrap_or_default();
    let mut mark = match offset {
        1 => vec![first & 0xf0 | 0x0a],
        2 => vec![first & 0xc0 | 0x2a],
        _ => Vec::new(),
    };
    mark.extend(MARK.bytes());
    let shared_bits = (offset + secret.len()) * 8 % 6;
    let last = secret.last().filter(|_| shared_bits > 0).map(|last| 0x40 | last & ((1 << shared_bits) - 1));
    while (mark.len() + usize::from(last.is_some())) % 3 != secret.len() % 3 {
        mark.push(b'*');
    }
    mark.extend(last);
    mark
}

/// Whether `text` ends as `name=`, `name: `, `"name": "` or `Bearer ` do.
fn ends_with_label(text: &[u8], labels: &[String]) -> bool {
    let tail = String::from_utf8_lossy(&text[text.len().saturating_sub(LABEL_WINDOW)..]).to_ascii_lowercase();
    let tail = tail.replace("%3d", "=").replace("%20", " ").replace("%26", "&").replace("%3f", "?");
    let name = tail.trim_end_matches([' ', ':', '=', '"', '\'', '\\', '[', '>']);
    let gap = tail[name.len()..].trim_end();
    // The mark in place of a bare JSON number would break the document.
    let is_number = gap.contains('"') && !gap.ends_with('"');
    let is_named = |label: &String| {
        let starts_word = |rest: &str| !rest.as_bytes().last().is_some_and(u8::is_ascii_alphanumeric);
        // After a bare space only an authentication scheme counts, since "the password admin" may be prose.
        let is_joined =
            !gap.is_empty() || (name.len() < tail.len() && matches!(label.as_str(), "bearer" | "basic" | "token"));
        is_joined && name.strip_suffix(label.as_str()).is_some_and(starts_word)
    };
    !is_number && labels.iter().any(is_named)
}

/// Whether base64 may go on beside a match: with one of its two signs, or on another line.
fn goes_on(before: &[u8], after: &[u8]) -> bool {
    before.trim_ascii_end().len() + 1 < before.len()
        || before.last().is_some_and(|byte| b"+/\n".contains(byte))
        || after.first().is_some_and(|byte| b"+/".contains(byte))
        || line_break(after).is_some()
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

/// A shorter encoded form would match too much ordinary text.
const SHORTEST_ENCODED: usize = 8;
/// No match depends on more of the text before it than this.
pub(super) const LABEL_WINDOW: usize = 128;
