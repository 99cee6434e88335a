//! Shorter forms of a tool's input schema, for an answer that has little room.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

/// The schema itself if it fits in `room` bytes, or else its fullest shorter form that does. Every form names the
/// required fields.
pub(super) fn fitted(schema: &Value, room: usize) -> Value {
    let mut form = schema.clone();
    for (depth, chars) in FORMS {
        if form.to_string().len() <= room {
            return form;
        }
        form = shortened(schema, depth, chars);
    }
    // At last the optional fields are only named, from the last one back.
    let optional: Vec<String> =
        fields(schema).filter(|(_, _, is_required)| !is_required).map(|it| it.0.clone()).collect();
    for kept in (0..optional.len().min(room / 20)).rev() {
        if form.to_string().len() <= room {
            break;
        }
        if let Some(properties) = form["properties"].as_object_mut() {
            optional[kept..].iter().for_each(|name| drop(properties.shift_remove(name)));
        }
        form["description"] = cut(&format!("Also takes {}", optional[kept..].join(", ")), room / 2).into();
    }
    form
}

/// Drops the pattern against `..` that an import gives each path parameter, since it tells a model nothing.
pub(super) fn without_path_patterns(mut schema: Value) -> Value {
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut);
    for field in fields.into_iter().flat_map(|fields| fields.values_mut()).filter_map(Value::as_object_mut) {
        field.retain(|keyword, value| keyword != "pattern" || *value != "[^.]");
    }
    schema
}

/// The input's fields on one line, the required ones first, as in `owner, index: integer, state?: open|closed`.
pub(super) fn signature(schema: &Value, chars: usize) -> String {
    let mut fields: Vec<_> = fields(schema).collect();
    fields.sort_by_key(|(.., is_required)| !is_required);
    let mut line = String::new();
    for (name, field, is_required) in fields {
        let mark = if is_required { "" } else { "?" };
        let kind = Some(kind(field)).filter(|kind| kind != "string").map(|kind| format!(": {kind}"));
        let part = format!("{name}{mark}{}", kind.unwrap_or_default());
        let comma = if line.is_empty() { "" } else { ", " };
        if line.len() + part.len() > chars * if is_required { 3 } else { 1 } {
            return format!("{line}{comma}…");
        }
        line = format!("{line}{comma}{part}");
    }
    line
}

/// The start of a text, up to the end of a sentence or a word if it is longer than `bytes`.
pub(super) fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(bytes)];
    match start.rfind(". ").filter(|stop| *stop > bytes / 8) {
        Some(stop) => start[..=stop].to_owned(),
        None => format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words)),
    }
}

/// Each field's name and schema, and whether it is required.
fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value, bool)> {
    let is_required =
        move |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(move |(name, field)| (name, field, is_required(name)))
}

fn kind(schema: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if let Some(values) = schema["enum"].as_array().filter(|values| values.len() <= 4) {
        return values.iter().map(word).collect::<Vec<_>>().join("|");
    }
    match &schema["type"] {
        Value::String(name) if name == "array" => format!("[{}]", kind(&schema["items"])),
        Value::Array(names) => names.iter().filter(|name| *name != "null").map(word).collect::<Vec<_>>().join("|"),
        Value::Null => match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            Some(choices) => Vec::from_iter(choices.iter().map(kind).collect::<BTreeSet<_>>()).join("|"),
            None => "any".to_owned(),
        },
        name => word(name),
    }
}

/// Keeps the fields of objects down to `depth`, and this many characters of each description.
fn shortened(schema: &Value, depth: usize, chars: usize) -> Value {
    let mut kept = Map::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let value = match (keyword.as_str(), value) {
            ("description", Value::String(text)) if chars > 0 => cut(text, chars).into(),
            ("enum", Value::Array(values)) if values.len() > MOST_VALUES => continue,
            ("type" | "enum" | "const" | "format" | "default", _) => value.clone(),
            ("required", _) if depth > 0 => value.clone(),
            ("items", _) => shortened(value, depth, chars),
            ("properties", Value::Object(fields)) if depth > 0 => {
                // Inner fields get no description, since there are many of them.
                let field = |inner: &Value| {
                    let mut short = shortened(inner, depth - 1, 0);
                    if let Some(text) = inner["description"].as_str().filter(|_| chars > 0) {
                        short["description"] = cut(text, chars).into();
                    }
                    short
                };
                fields.iter().map(|(name, inner)| (name.clone(), field(inner))).collect()
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(choices)) if depth > 0 || choices.len() <= 3 => {
                choices.iter().map(|choice| shortened(choice, depth, 0)).collect()
            }
            _ => continue,
        };
        kept.insert(keyword.clone(), value);
    }
    json!(kept)
}

/// The shorter forms, each as the depth of its fields and the length of its descriptions.
const FORMS: [(usize, usize); 7] = [(4, 120), (3, 60), (2, 40), (2, 24), (3, 0), (2, 0), (1, 0)];
const MOST_VALUES: usize = 16;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_of_any_size_fits_and_keeps_its_required_fields() {
        let inner = json!({"type": "object", "description": "é ".repeat(200), "properties": {"a": {"type": "string"}}});
        for count in [0, 1, 5, 40, 400] {
            let mut properties: Map<_, _> = (0..count).map(|n| (format!("field{n}"), inner.clone())).collect();
            properties.insert("ids".into(), json!({"type": "array", "items": {"type": "integer"}}));
            let schema = json!({"type": "object", "properties": properties, "required": ["ids"]});
            let short = fitted(&schema, 900);
            assert!(short.to_string().len() <= 900, "{short}");
            assert_eq!(short["properties"]["ids"], schema["properties"]["ids"]);
            assert_eq!(short == schema, count <= 1);
            assert!(signature(&schema, 80).starts_with("ids: [integer]") && signature(&schema, 80).len() < 90);
        }
    }
}
