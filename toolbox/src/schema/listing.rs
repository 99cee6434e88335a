//! The form of a schema that model APIs accept. It is never stricter than the enforced form.
//!
//! Gemini reads no `$ref`. OpenAI and Anthropic refuse alternatives at the root. OpenAI wants `properties` on the root
//! and `items` on every array. Anthropic takes only ASCII names for the root's fields.

use graft_domain::name_pattern;
use serde_json::{Map, Value, json};

use super::refusal::refusal;
use super::walk::{IN_PLACE, depth, map_schemas, referred};
use crate::diagnostic::{Diagnostic, Rule};

/// Replaces each reference with what it points to. One that leads back into itself is cut to its type.
pub(super) fn inline(enforced: &Value, advice: &mut Vec<Diagnostic>) -> Result<Value, Diagnostic> {
    let mut inliner = Inliner { root: enforced, open: Vec::new(), bytes: 0, cut: false };
    let inlined = inliner.schema(enforced, 0, 0)?;
    if depth(&inlined) > MAX_JSON_DEPTH || inlined.to_string().len() > MAX_BYTES {
        return Err(too_large());
    }
    if inliner.cut {
        advice.push(simplified("The schema refers to itself, so models see only its first levels."));
    }
    Ok(inlined)
}

struct Inliner<'s> {
    root: &'s Value,
    /// The references being inlined, and how far into the input each was met.
    open: Vec<(&'s Value, usize)>,
    bytes: usize,
    cut: bool,
}

impl<'s> Inliner<'s> {
    /// `nesting` counts schemas, and `level` the steps into the input.
    fn schema(&mut self, schema: &Value, nesting: usize, level: usize) -> Result<Value, Diagnostic> {
        self.bytes += 2;
        if nesting > MAX_NESTING || self.bytes > MAX_BYTES {
            return Err(too_large());
        }
        let Value::Object(keywords) = schema else { return Ok(schema.clone()) };
        let mut own = Map::new();
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| !keyword.starts_with('$')) {
            let level = level + usize::from(!IN_PLACE.contains(&keyword.as_str()));
            let before = self.bytes;
            let value = map_schemas(keyword, value, |inner| match inner {
                Value::Bool(true) if keyword != "additionalProperties" => Ok(json!({})),
                _ => self.schema(inner, nesting + 1, level),
            })?;
            self.bytes = before + keyword.len() + value.to_string().len();
            own.insert(keyword.clone(), value);
        }
        if let Some(target) = referred(self.root, schema) {
            own = merge(self.reference(target, nesting, level)?, own);
        }
        let kind = own.get("type").unwrap_or(&Value::Null);
        if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array"))) {
            // In a listing `items: false` after a tuple would read as an array that must be empty.
            if own.get("items").is_none_or(Value::is_boolean) {
                own.insert("items".into(), json!({}));
            }
        }
        Ok(own.into())
    }

    fn reference(&mut self, target: &'s Value, nesting: usize, level: usize) -> Result<Value, Diagnostic> {
        match self.open.iter().find(|(open, _)| std::ptr::eq(*open, target)) {
            Some((_, met)) if *met == level => {
                let hint = "Let a definition refer to itself only under `properties` or `items`.";
                Err(refusal("A `$ref` leads back to itself without describing a part of the input.", hint))
            }
            Some(_) => {
                self.cut = true;
                let kept = ["type", "description"].into_iter().filter_map(|key| Some((key, target.get(key)?.clone())));
                Ok(kept.collect())
            }
            None => {
                self.open.push((target, level));
                let inlined = self.schema(target, nesting + 1, level);
                self.open.pop();
                inlined
            }
        }
    }
}

/// A reference's target with the keywords that stood beside the reference.
fn merge(target: Value, mut own: Map<String, Value>) -> Map<String, Value> {
    let Value::Object(mut merged) = target else { return own };
    let clashes = |keyword: &String| merged.contains_key(keyword) && matches!(&**keyword, "properties" | "required");
    if own.keys().any(clashes) && !own.contains_key("allOf") {
        own.insert("allOf".into(), json!([merged]));
        return own;
    }
    merged.extend(own);
    merged
}

/// Makes the root a plain object: the fields of its alternatives become its own.
pub(super) fn flatten(inlined: Value, advice: &mut Vec<Diagnostic>) -> Result<Value, Diagnostic> {
    let stray = inlined.as_object().is_some_and(|root| root.contains_key("enum") || root.contains_key("const"));
    if stray || !may_be_object(&inlined) {
        let hint = r#"Wrap the value in a field: {"type": "object", "properties": {"value": ...}}."#;
        return Err(refusal("The schema's root must describe an object.", hint));
    }
    let mut properties = Map::new();
    let mut required = Vec::new();
    gather(&inlined, true, &mut properties, &mut required);
    for name in required.iter().filter_map(Value::as_str) {
        properties.entry(name).or_insert(json!({}));
    }
    let mut root = Map::from_iter([("type".to_owned(), json!("object"))]);
    let mut dropped = false;
    for (keyword, value) in inlined.as_object().into_iter().flatten().filter(|(keyword, _)| *keyword != "type") {
        if IN_PLACE.contains(&keyword.as_str()) {
            dropped |= keyword != "allOf";
        } else {
            root.insert(keyword.clone(), value.clone());
        }
    }
    root.insert("properties".into(), properties.into());
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    if dropped {
        advice.push(simplified("Model APIs refuse alternatives and conditions at the root, so they are not listed."));
    }
    Ok(root.into())
}

fn may_be_object(schema: &Value) -> bool {
    let branches = |keyword: &str| schema[keyword].as_array();
    let by_type = match &schema["type"] {
        Value::Null => *schema != json!(false),
        Value::Array(kinds) => kinds.contains(&json!("object")),
        kind => kind == "object",
    };
    by_type
        && branches("allOf").is_none_or(|all| all.iter().all(may_be_object))
        && ["anyOf", "oneOf"].iter().all(|any| branches(any).is_none_or(|some| some.iter().any(may_be_object)))
}

fn gather(schema: &Value, always: bool, properties: &mut Map<String, Value>, required: &mut Vec<Value>) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let field = if field.is_boolean() { json!({}) } else { field.clone() };
        match properties.get_mut(name) {
            Some(known) if !always && *known != field => *known = json!({ "anyOf": [known, field] }),
            Some(_) => {}
            None => drop(properties.insert(name.clone(), field)),
        }
    }
    for name in schema["required"].as_array().into_iter().flatten() {
        if always && !required.contains(name) {
            required.push(name.clone());
        }
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for branch in schema[keyword].as_array().into_iter().flatten() {
            gather(branch, always && keyword == "allOf", properties, required);
        }
    }
}

/// Lists the root's fields whose names Anthropic refuses by pattern and in words, so that they still work.
pub(super) fn list_unsupported_names_by_pattern(root: &mut Value, advice: &mut Vec<Diagnostic>) {
    let plain = |name: &str| {
        (1..=64).contains(&name.len()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b))
    };
    let fields = root["properties"].as_object().into_iter().flat_map(Map::keys);
    for name in fields.filter(|name| !plain(name)).cloned().collect::<Vec<_>>() {
        let field = root["properties"].as_object_mut().and_then(|fields| fields.shift_remove(&name));
        let required = root.get_mut("required").and_then(Value::as_array_mut);
        let position = required.and_then(|names| Some(names.remove(names.iter().position(|it| *it == *name)?)));
        let need = if position.is_some() { "required" } else { "optional" };
        let before = root["description"].as_str().map(|text| format!("{text} ")).unwrap_or_default();
        root["description"] = format!("{before}Also takes the {need} field {}.", json!(name)).into();
        root["patternProperties"][name_pattern(&name)] = field.into();
        let message = format!("Some model APIs refuse a field named {name:?}, so it is listed by pattern.");
        let hint = "Models fill it in more reliably under a name of ASCII letters, digits, `_`, `.` and `-`.";
        advice.push(Diagnostic::new(Rule::SchemaSimplified, "inputSchema", message, hint));
    }
}

fn simplified(message: &str) -> Diagnostic {
    let hint = "Graft still enforces all of it. Say the rest in a description.";
    Diagnostic::new(Rule::SchemaSimplified, "inputSchema", message, hint)
}

fn too_large() -> Diagnostic {
    let message = "With its references written out, the schema is larger than 128 KiB or nested too deeply.";
    refusal(message, r#"Describe only the fields that the tool needs, and leave deep ones as {"type": "object"}."#)
}

const MAX_BYTES: usize = 128 << 10;
const MAX_NESTING: usize = 40;
/// Leaves room for the message around it, within the 64 levels that JSON readers allow.
const MAX_JSON_DEPTH: usize = 56;
