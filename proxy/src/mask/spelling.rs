//! Matches a text however it is escaped or wrapped.
//!
//! Encoders disagree on which characters they escape, so a list of whole spellings would miss some. A text is matched a
//! character at a time instead. Each may be raw or escaped as in a URL, JSON or HTML, and may start a new line.

/// The bytes that can start an escape or a line break.
pub(super) const SPECIAL: &[u8] = b"%\\&+=\r\n";

/// How much of the start of `text` spells `wanted`. A `%` or `\` may be itself or start an escape, so every possible
/// reading is tried.
pub(super) fn match_length(wanted: &str, text: &[u8]) -> Option<usize> {
    // Nearly every candidate differs at an ordinary byte, which is found here without allocating.
    let mut plain = wanted.bytes().zip(text).take_while(|(_, byte)| !SPECIAL.contains(byte));
    if plain.any(|(own, byte)| own != *byte) {
        return None;
    }
    let mut ends = vec![0];
    let mut next = Vec::new();
    for wanted in wanted.chars() {
        let mut buffer = [0; 4];
        let raw = wanted.encode_utf8(&mut buffer).as_bytes();
        for end in ends.drain(..) {
            let on_next_line = line_break(&text[end..]).filter(|_| end > 0).map(|length| end + length);
            for at in std::iter::once(end).chain(on_next_line) {
                let rest = &text[at..];
                next.extend(rest.starts_with(raw).then_some(at + raw.len()));
                next.extend(unescape(rest).filter(|(c, _)| *c == wanted).map(|(_, length)| at + length));
                next.extend((wanted == '%' && rest.starts_with(b"%25")).then_some(at + 3));
                next.extend((wanted == '\\' && rest.starts_with(br"\\")).then_some(at + 2));
            }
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

/// The length of a line break at the start of `text`, with the next line's indent. Mail puts a `=` before it
/// ([RFC 2045](https://www.rfc-editor.org/rfc/rfc2045#section-6.7)).
pub(super) fn line_break(text: &[u8]) -> Option<usize> {
    let start = usize::from(text.starts_with(b"="));
    let mut at = start;
    while at < LONGEST_BREAK {
        let next = unescape(&text[at..]).or_else(|| Some((char::from(*text.get(at)?), 1)));
        match next {
            Some(('\r' | '\n', length)) => at += length,
            Some((' ' | '\t', length)) if at > start && text[at] != b'+' => at += length,
            _ => break,
        }
    }
    (at > start).then_some(at)
}

/// The pairs of bytes that an escape of `c` can start with.
pub(super) fn escape_starts(c: char) -> Vec<[u8; 2]> {
    let first_byte = c.encode_utf8(&mut [0; 4]).as_bytes()[0];
    let digit = b"0123456789abcdef"[usize::from(first_byte >> 4)];
    let mut starts = vec![[b'%', digit], [b'%', digit.to_ascii_uppercase()], *b"%2", *b"\\u", *b"&#"];
    if "/\"\\'&<>".contains(c) {
        starts.extend([[b'\\', first_byte], *b"\\\\", *b"&a", *b"&l", *b"&g", *b"&q"]);
    }
    starts
}

/// The character that an escape at the start of `text` stands for, and the escape's length.
pub(super) fn unescape(text: &[u8]) -> Option<(char, usize)> {
    match text {
        [b'+', ..] => Some((' ', 1)),
        [b'%', ..] => percent(text),
        // A JSON string inside another JSON string has its escapes escaped again.
        [b'\\', b'\\', b'\\', c @ (b'/' | b'"'), ..] => Some((char::from(*c), 4)),
        [b'\\', b'n', ..] => Some(('\n', 2)),
        [b'\\', b'r', ..] => Some(('\r', 2)),
        [b'\\', b't', ..] => Some(('\t', 2)),
        [b'\\', b'\\', b'n', ..] => Some(('\n', 3)),
        [b'\\', b'\\', b'r', ..] => Some(('\r', 3)),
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

const LONGEST_BREAK: usize = 128;
/// The most bytes that spell one character: a line break that ends in an escape, and then the longest escape.
pub(super) const LONGEST_CHARACTER: usize = LONGEST_BREAK + 40;
