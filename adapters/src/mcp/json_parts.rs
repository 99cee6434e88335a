//! Walks the members of JSON as text. Parsing a result would round its long numbers, and take many times its size.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize as _;
use serde_json::value::RawValue;

/// An item of a list, or a field of an object.
pub(super) struct Part<'a> {
    /// The field's name with its quotes. It is empty for an item.
    pub(super) quoted_name: &'a str,
    pub(super) json: &'a str,
    /// Where `json` is in the text of the list or object.
    pub(super) place: Range<usize>,
}

impl Part<'_> {
    pub(super) fn name(&self) -> Cow<'_, str> {
        match self.quoted_name.contains('\\') {
            true => serde_json::from_str::<String>(self.quoted_name).unwrap_or_default().into(),
            false => self.quoted_name.trim_matches('"').into(),
        }
    }

    /// Starts this part in the text of a list or an object that is being written, up to where its value goes.
    pub(super) fn begin_in(&self, text: &mut String) {
        if !text.ends_with(['[', '{']) {
            text.push(',');
        }
        if !self.quoted_name.is_empty() {
            text.extend([self.quoted_name, ":"]);
        }
    }
}

/// The brackets of a list or an object. Any other value has none.
pub(super) fn brackets(json: &str) -> Option<(char, char)> {
    [('[', ']'), ('{', '}')].into_iter().find(|(open, _)| json.starts_with(*open))
}

/// The parts of valid JSON, in order. A value that is neither a list nor an object has none.
pub(super) fn parts(json: &str) -> impl Iterator<Item = Part<'_>> {
    let mut at = if brackets(json).is_some() { 1 } else { json.len() };
    let mut next_value = move || {
        let rest = json[at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()?;
        let start = json.len() - rest.len();
        at = start + value.get().len();
        Some(start..at)
    };
    std::iter::from_fn(move || {
        let quoted_name = if json.starts_with('{') { &json[next_value()?] } else { "" };
        let place = next_value()?;
        Some(Part { quoted_name, json: &json[place.clone()], place })
    })
}
