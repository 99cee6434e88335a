//! Describes JSON by its field names and types, without its values, as in `{items: [2 × {id: number}]}`.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::text::shorten;

/// The shape of a JSON text, as deep as fits in `most_chars`. A list's first object stands for all its items.
///
/// Text that breaks off is described as far as it goes. Text that does not start as JSON has no shape.
pub fn of_json(json: &[u8], most_chars: usize) -> Option<String> {
    let mut shape = Shape::Unread;
    let reader = Reader { shape: &mut shape, depth: MAX_DEPTH };
    let mut text = serde_json::Deserializer::from_slice(json);
    let is_whole = reader.deserialize(&mut text).and_then(|()| text.end()).is_ok();
    if !is_whole && !matches!(shape, Shape::List { .. } | Shape::Object { .. }) {
        return None;
    }
    let fitting = (2..=MAX_DEPTH).rev().map(|depth| shape.text(depth)).find(|text| text.chars().count() <= most_chars);
    Some(fitting.unwrap_or_else(|| shorten(&shape.text(2), most_chars)))
}

enum Shape {
    Unread,
    /// A type's name, or those of a list's items.
    Scalar(String),
    List {
        length: usize,
        first: Box<Shape>,
    },
    Object {
        fields: Vec<(String, Shape)>,
        more: usize,
    },
}

impl Shape {
    fn text(&self, depth: usize) -> String {
        match self {
            Self::Unread => "…".to_owned(),
            Self::Scalar(name) => name.clone(),
            Self::List { length: 0, .. } => "[]".to_owned(),
            Self::List { .. } if depth == 0 => "[…]".to_owned(),
            Self::List { length, first } => format!("[{length} × {}]", first.text(depth - 1)),
            Self::Object { fields, .. } if depth == 0 && !fields.is_empty() => "{…}".to_owned(),
            Self::Object { fields, more } => {
                let named = fields.iter().map(|(name, value)| format!("{name}: {}", value.text(depth - 1)));
                let parts: Vec<_> = named.chain((*more > 0).then(|| format!("{more} more"))).collect();
                format!("{{{}}}", parts.join(", "))
            }
        }
    }
}

/// Fills a shape in as it reads, so that an error keeps what came before it.
struct Reader<'a> {
    shape: &'a mut Shape,
    depth: usize,
}

impl Reader<'_> {
    fn scalar<E>(self, name: &str) -> Result<(), E> {
        *self.shape = Shape::Scalar(name.to_owned());
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar("null")
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        self.scalar("boolean")
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        self.scalar("string")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut first = Shape::Unread;
        let mut length = 0;
        let mut read = || {
            if self.depth > 0 {
                length = 1;
                if items.next_element_seed(Reader { shape: &mut first, depth: self.depth - 1 })?.is_none() {
                    length = 0;
                    return Ok(());
                }
            }
            while let Shape::Scalar(kinds) = &mut first {
                let mut next = Shape::Unread;
                if items.next_element_seed(Reader { shape: &mut next, depth: 0 })?.is_none() {
                    return Ok(());
                }
                length += 1;
                let kind = next.text(0);
                if !kinds.contains(&kind) {
                    *kinds += &format!(" | {kind}");
                }
            }
            while items.next_element::<IgnoredAny>()?.is_some() {
                length += 1;
            }
            Ok(())
        };
        let outcome = read();
        *self.shape = Shape::List { length, first: Box::new(first) };
        outcome
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut fields = Vec::new();
        let mut more = 0;
        let mut read = || {
            while let Some(name) = entries.next_key::<String>()? {
                if fields.len() == MAX_FIELDS {
                    entries.next_value::<IgnoredAny>()?;
                    more += 1;
                    continue;
                }
                let mut value = Shape::Unread;
                let outcome = match self.depth {
                    0 => entries.next_value::<IgnoredAny>().map(drop),
                    depth => entries.next_value_seed(Reader { shape: &mut value, depth: depth - 1 }),
                };
                fields.push((field_name(&name), value));
                outcome?;
            }
            Ok(())
        };
        let outcome = read();
        *self.shape = Shape::Object { fields, more };
        outcome
    }
}

/// A plain name stands as it is. Any other is quoted, so that a vendor's words cannot pass for Graft's.
fn field_name(name: &str) -> String {
    let name = shorten(name, MAX_NAME);
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-$@".contains(c));
    if is_plain { name } else { format!("{name:?}") }
}

const MAX_DEPTH: usize = 5;
const MAX_FIELDS: usize = 60;
const MAX_NAME: usize = 60;

#[cfg(test)]
mod tests {
    use super::of_json;

    #[test]
    fn a_shape_has_names_and_types_but_no_values() {
        let json = br#"{"results":[{"uid":"books","tags":[],"by":{"id":1}},{}],"next":null,"a b":true}"#;
        let whole = r#"{results: [2 × {uid: string, tags: [], by: {id: number}}], next: null, "a b": boolean}"#;
        assert_eq!(of_json(json, 500).as_deref(), Some(whole));
        assert_eq!(of_json(json, 60).as_deref(), Some(r#"{results: [2 × {…}], next: null, "a b": boolean}"#));
        assert_eq!(of_json(&json[..30], 500).as_deref(), Some("{results: [1 × {uid: string}]}"));
        assert_eq!(of_json(br#"[1,"a",2,{"b":1}]"#, 500).as_deref(), Some("[4 × number | string | {…}]"));
        assert_eq!([&b"<html>"[..], b"404 page not found", b""].map(|text| of_json(text, 500)), [None, None, None]);
    }
}
