//! Makes text from an agent, a model or a vendor safe to show to a person.

use std::borrow::Cow;
use std::fmt::Write as _;

use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

/// Spells out each invisible, control or direction-changing character, as in `<U+202E>`. Line ends and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        if is_invisible(c) && !is_ordinary_use(previous, c, text[at + c.len_utf8()..].chars().next()) {
            write!(shown, "<U+{:04X}>", u32::from(c)).ok();
        } else {
            shown.push(c);
        }
        previous = c;
    }
    Cow::Owned(shown)
}

/// Returns `text` as one line of at most `limit` UTF-16 units, which is how chat services count length. The result
/// cannot close a Markdown code fence.
pub fn one_line(text: &str, limit: usize) -> String {
    // Only the start can be shown, and the text may be megabytes long.
    let (start, cut) = match text.char_indices().nth(limit * 4) {
        Some((end, _)) => (&text[..end], "…"),
        None => (text, ""),
    };
    let line = visible(start).split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'") + cut;
    if width(&line) <= limit {
        return line;
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.len_utf16();
        used < limit
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

pub fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Whether `c` prints as nothing, or changes how its neighbours print. A line feed and a tab do not count.
pub fn is_invisible(c: char) -> bool {
    // Unicode does not list these as ignorable: the two separators, the blank Braille cell and the annotation marks.
    let also_blank = matches!(c, '\u{2028}' | '\u{2029}' | '\u{2800}' | '\u{fff9}'..='\u{fffb}');
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || also_blank
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

/// Whether an invisible character is harmless between these neighbours. CRLF is a line end, emoji are built with
/// joiners and selectors, and Persian and Indic words hold joiners.
fn is_ordinary_use(previous: char, c: char, next: Option<char>) -> bool {
    let joins = |c: char| matches!(c, '\u{600}'..='\u{dff}' | '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}');
    match c {
        '\r' => next == Some('\n'),
        '\u{fe0e}' | '\u{fe0f}' => (!previous.is_ascii() && !is_invisible(previous)) || next == Some('\u{20e3}'),
        '\u{200c}' | '\u{200d}' => (joins(previous) || previous == '\u{fe0f}') && next.is_some_and(joins),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(
            visible("pay\u{202e}001\u{200b}\u{1b}[2J\r\u{e0041}"),
            "pay<U+202E>001<U+200B><U+001B>[2J<U+000D><U+E0041>"
        );
        assert_eq!(visible("ad\u{200d}min\u{fe0f}"), "ad<U+200D>min<U+FE0F>");
    }

    #[test]
    fn ordinary_text_in_any_script_is_untouched() {
        for text in ["a\tb\r\nc", "日本語 שלום", "👩\u{200d}💻 ❤\u{fe0f} 1\u{fe0f}\u{20e3}", "می\u{200c}خواهم"]
        {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn a_line_has_no_break_no_fence_and_a_bounded_width() {
        assert_eq!(one_line(" a\r\n```\n b\u{2028}", 40), "a ''' b<U+2028>");
        assert_eq!(one_line("😀😀😀😀", 6), "😀😀…");
        assert_eq!(one_line(&format!("a{}b", " ".repeat(100)), 6), "a…");
    }
}
