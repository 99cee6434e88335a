//! Looks at JSON as text, to find what parsing it would lose.

use serde_json::Value;

/// How deep a call's arguments may nest.
pub const MOST_DEPTH: usize = 64;

/// The most that the lists and objects of a request may take once they are parsed.
pub const MOST_STRUCTURE_BYTES: usize = 32 << 20;

/// About how much memory JSON takes beyond its text once it is parsed. A short number takes dozens of times its length.
/// JSON inside a string counts too, since it may be parsed in turn.
pub fn structure_bytes(json: &[u8]) -> usize {
    let weight = |byte: &u8| match byte {
        b',' => size_of::<Value>(),
        b':' => 64,
        b'[' => 4 * size_of::<Value>(),
        b'{' => 400,
        _ => 0,
    };
    let mut bytes = 0;
    let mut rest = json;
    while let Some(quote) = rest.iter().position(|byte| *byte == b'"') {
        let mut end = quote + 1;
        while let Some(byte) = rest.get(end).filter(|byte| **byte != b'"') {
            end += if *byte == b'\\' { 2 } else { 1 };
        }
        let text = &rest[quote + 1..end.min(rest.len())];
        let counted = if matches!(text.trim_ascii_start().first(), Some(b'[' | b'{')) { end } else { quote };
        bytes += rest.iter().take(counted).map(weight).sum::<usize>();
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    bytes + rest.iter().map(weight).sum::<usize>()
}

/// The object or array that `text` spells, if it does: models often send one as a string.
pub fn embedded(text: &str) -> Result<Option<Value>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(None);
    }
    check_limits(text)?;
    if structure_bytes(text.as_bytes()) > MOST_STRUCTURE_BYTES {
        return Err(TOO_MANY_VALUES.to_owned());
    }
    Ok(serde_json::from_str(text).ok())
}

/// Refuses arguments that nest too deep, or hold a number that would not reach a module as it was written.
pub fn check_limits(json: &str) -> Result<(), String> {
    let mut depth = 0usize;
    for token in tokens(json.as_bytes()) {
        match token {
            Token::Open if depth == MOST_DEPTH => {
                return Err(format!("The arguments nest too deep: the limit is {MOST_DEPTH} levels of JSON."));
            }
            Token::Open => depth += 1,
            Token::Close => depth = depth.saturating_sub(1),
            Token::Number(number) if number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() => {}
            Token::Number(number) if is_rounded(number) => {
                return Err(format!(
                    "The number {number:.40} does not fit in 64 bits and would be rounded. Send it as a string if the \
                     tool takes one, or with fewer digits."
                ));
            }
            Token::Number(_) => {}
        }
    }
    Ok(())
}

/// Whether a number has another value after it is read as a double and written again.
pub(crate) fn is_rounded(number: &str) -> bool {
    if number.len() <= EXACT_DIGITS && !number.contains(['e', 'E']) {
        return false;
    }
    // The nearest double has the same magnitude, or is zero or infinite, so comparing the digits is enough.
    number.parse::<f64>().is_ok_and(|double| significant_digits(&format!("{double:e}")) != significant_digits(number))
}

/// Whether JSON has a number that is rounded, or an integer that may be past 2^53.
pub(crate) fn has_long_number(json: &[u8]) -> bool {
    let is_long_integer = |number: &str| number.len() > EXACT_DIGITS && !number.contains(['.', 'e', 'E']);
    tokens(json).any(|token| matches!(token, Token::Number(number) if is_long_integer(number) || is_rounded(number)))
}

/// How deeply JSON is nested.
pub(crate) fn depth(json: &str) -> usize {
    let mut open = 0usize;
    let depths = tokens(json.as_bytes()).map(|token| {
        match token {
            Token::Open => open += 1,
            Token::Close => open = open.saturating_sub(1),
            Token::Number(_) => {}
        }
        open
    });
    depths.max().unwrap_or(0)
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

enum Token<'a> {
    Open,
    Close,
    Number(&'a str),
}

/// The brackets and numbers outside strings. The text need not be valid JSON.
fn tokens(json: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            at += 1;
            match json.get(start)? {
                b'{' | b'[' => return Some(Token::Open),
                b'}' | b']' => return Some(Token::Close),
                b'"' => {
                    while let Some(&byte) = json.get(at) {
                        at += if byte == b'\\' { 2 } else { 1 };
                        if byte == b'"' {
                            break;
                        }
                    }
                }
                b'-' | b'0'..=b'9' => {
                    while matches!(json.get(at), Some(b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')) {
                        at += 1;
                    }
                    return str::from_utf8(&json[start..at]).ok().map(Token::Number);
                }
                _ => {}
            }
        }
    })
}

/// Why a request past [`MOST_STRUCTURE_BYTES`] is refused.
pub const TOO_MANY_VALUES: &str = "The request has too many values: the limit is about 450,000 items of lists, or \
    200,000 fields, in 64 levels at most. Send it in parts.";
/// A double keeps any number of this many digits.
const EXACT_DIGITS: usize = f64::DIGITS as usize;
