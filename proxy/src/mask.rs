//! Finds secrets in what comes back, however they are spelled.
//!
//! Encoders disagree on which characters they escape, so a list of whole spellings would miss some. A secret is matched
//! a character at a time instead, and each may be raw or escaped as in a URL, JSON or HTML. Its base64 and hex forms
//! are matched in the same way.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use bytes::Bytes;

pub(crate) struct Mask {
    needles: Vec<String>,
    /// One bit for each pair of bytes that a match can start with.
    starts: Vec<u64>,
}

impl Mask {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let secrets = secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
        let mut needles: Vec<_> = secrets.flat_map(forms).collect();
        needles.sort();
        needles.dedup();
        let mut starts = vec![0; 1 << 10];
        let mut allow = |first, second| {
            let (word, bit) = slot(first, second);
            starts[word] |= bit;
        };
        for needle in &needles {
            if let [first, second, ..] = *needle.as_bytes() {
                [second, b'%', b'\\', b'&', b'+'].into_iter().for_each(|second| allow(first, second));
            }
        }
        for first in *b"%\\&" {
            (0..=u8::MAX).for_each(|second| allow(first, second));
        }
        Self { needles, starts }
    }

    pub fn bytes(&self, text: Bytes) -> Bytes {
        self.replace(&text).map_or(text, Bytes::from)
    }

    pub fn text(&self, text: &str) -> String {
        self.replace(text.as_bytes()).map_or_else(|| text.to_owned(), |masked| String::from_utf8_lossy(&masked).into())
    }

    /// The masked text, or `None` when there is nothing to mask.
    fn replace(&self, text: &[u8]) -> Option<Vec<u8>> {
        if self.needles.is_empty() {
            return None;
        }
        let mut masked = Vec::new();
        let mut copied = 0;
        let mut at = 0;
        while at + 1 < text.len() {
            let (word, bit) = slot(text[at], text[at + 1]);
            let found = if self.starts[word] & bit == 0 { None } else { self.longest_match(&text[at..]) };
            if let Some(length) = found {
                masked.extend_from_slice(&text[copied..at]);
                masked.extend_from_slice(MASKED);
                copied = at + length;
            }
            at += found.unwrap_or(1);
        }
        (copied > 0).then(|| [&masked, &text[copied..]].concat())
    }

    fn longest_match(&self, text: &[u8]) -> Option<usize> {
        // Most candidates are an escape of some other character, which is cheaper to read once than for each needle.
        let escaped = unescape(text).map(|(c, _)| c);
        let may_start =
            |needle: &&String| needle.as_bytes().first() == text.first() || needle.chars().next() == escaped;
        self.needles.iter().filter(may_start).filter_map(|needle| match_length(needle, text)).max()
    }
}

fn slot(first: u8, second: u8) -> (usize, u64) {
    (usize::from(first) << 2 | usize::from(second >> 6), 1 << (second & 63))
}

/// The secret, its hex, and the part of its base64 that is the same whatever precedes and follows it.
fn forms(secret: &str) -> Vec<String> {
    let mut encoded = vec![hex::encode(secret), hex::encode_upper(secret)];
    for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
        encoded.push(engine.encode(secret));
        for offset in 0..3 {
            let shifted = engine.encode([&[0; 2][..offset], secret.as_bytes()].concat());
            encoded.push(shifted[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned());
        }
    }
    encoded.retain(|form| form.len() >= SHORTEST_ENCODED);
    encoded.push(secret.to_owned());
    encoded
}

/// How much of the start of `text` spells `needle`. A `%` or `\` may be itself or start an escape, so every possible
/// reading is tried.
fn match_length(needle: &str, text: &[u8]) -> Option<usize> {
    let mut ends = vec![0];
    let mut next = Vec::new();
    for wanted in needle.chars() {
        let mut buffer = [0; 4];
        let raw = wanted.encode_utf8(&mut buffer).as_bytes();
        for end in ends.drain(..) {
            let rest = &text[end..];
            next.extend(rest.starts_with(raw).then_some(end + raw.len()));
            next.extend(unescape(rest).filter(|(c, _)| *c == wanted).map(|(_, length)| end + length));
            next.extend((wanted == '%' && rest.starts_with(b"%25")).then_some(end + 3));
        }
        if next.is_empty() {
            return None;
        }
        next.sort_unstable();
        next.dedup();
        std::mem::swap(&mut ends, &mut next);
    }
    ends.pop()
}

/// The character that an escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &[u8]) -> Option<(char, usize)> {
    match text {
        [b'+', ..] => Some((' ', 1)),
        [b'%', ..] => percent(text),
        // A JSON string inside another JSON string has its escapes escaped again.
        [b'\\', b'\\', b'\\', c @ (b'/' | b'"'), ..] => Some((char::from(*c), 4)),
        [b'\\', c @ (b'/' | b'"' | b'\\' | b'\''), ..] => Some((char::from(*c), 2)),
        [b'\\', b'u', ..] => utf16(text),
        [b'&', ..] => entity(text),
        _ => None,
    }
}

/// Decodes one percent-encoded character. It may be encoded twice, as in a URL inside a URL.
fn percent(text: &[u8]) -> Option<(char, usize)> {
    let byte = |digits: &[u8]| u8::try_from(number(digits.get(..2)?, 16)?).ok();
    let mut bytes = [0; 4];
    let mut at = 0;
    for count in 1..=bytes.len() {
        let digits = text.get(at..)?.strip_prefix(b"%")?;
        let twice = digits.strip_prefix(b"25").and_then(byte);
        bytes[count - 1] = twice.or_else(|| byte(digits))?;
        at += if twice.is_some() { 5 } else { 3 };
        if let Ok(decoded) = str::from_utf8(&bytes[..count]) {
            return Some((decoded.chars().next()?, at));
        }
    }
    None
}

fn utf16(text: &[u8]) -> Option<(char, usize)> {
    let unit = |escape: &[u8]| u16::try_from(number(escape.strip_prefix(b"\\u")?, 16)?).ok();
    let c = char::decode_utf16(text.chunks_exact(6).take(2).map_while(unit)).next()?.ok()?;
    Some((c, c.len_utf16() * 6))
}

fn entity(text: &[u8]) -> Option<(char, usize)> {
    let end = text.iter().take(10).position(|byte| *byte == b';')?;
    let c = match &text[1..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some((c, end + 1))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

const MASKED: &[u8] = b"[redacted]";
/// A shorter secret is not masked, because it would match too much ordinary text.
const SHORTEST_SECRET: usize = 4;
const SHORTEST_ENCODED: usize = 8;

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn every_escaped_spelling_is_masked() {
        let mask = Mask::new(["k/y+ &é=9"]);
        for spelling in [
            "k/y+ &é=9",
            "k%2Fy%2B%20%26%C3%A9%3D9",
            "k/y%2b+%26%c3%a9%3d9",
            "k%252Fy%252B%2520%2526%25C3%25A9%253D9",
            r"k\/y\u002B \u0026\u00e9\u003d9",
            "k&#x2F;y&#43; &amp;é=9",
            "%6b/y+ &é=9",
            "6b2f792b2026c3a93d39",
        ] {
            assert_eq!(mask.text(&format!("<{spelling}>")), "<[redacted]>", "{spelling}");
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        let text = r#"{"a":"secre secreT 100% \u12 &; &#; x"}%"#;
        assert_eq!(Mask::new(["secret", "x", ""]).text(text), text);
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn a_secret_is_masked_in_any_surroundings(secret in "[!-~][ -~é😀]{10,30}", before in "[ -~]{0,9}", after in "[ -~]{0,9}") {
            let mask = Mask::new([secret.as_str()]);
            let json = serde_json::to_string(&secret).unwrap();
            let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
            for spelling in [secret.as_str(), &json[1..json.len() - 1], &percent] {
                let masked = mask.text(&format!("{before}{spelling}{after}"));
                prop_assert!(masked.contains("[redacted]") && !masked.contains(spelling), "{masked}");
            }
            let masked = mask.text(&STANDARD.encode(format!("{before}{secret}{after}")));
            prop_assert!(masked.contains("[redacted]"), "{masked}");
        }
    }
}
