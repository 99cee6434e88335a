//! Rewrites a schema of any draft as 2020-12, keeping only known keywords and references that stay inside it.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::cost;
use super::refusal::refusal;
use super::walk::{ONE_SCHEMA, SCHEMA_LIST, SCHEMA_MAP, depth, map_schemas};
use crate::diagnostic::Diagnostic;
use crate::text::without_bom;

pub(super) fn normalise(written: &Value) -> Result<Value, Diagnostic> {
    let root = match written {
        Value::Null => json!({}),
        Value::String(text) => serde_json::from_str(without_bom(text))
            .map_err(|error| refusal(format!("The schema is not JSON: {error}."), AN_OBJECT))?,
        other => other.clone(),
    };
    if !root.is_object() {
        return Err(refusal("The schema is not a JSON object.", AN_OBJECT));
    }
    if depth(&root) > MAX_DEPTH || root.to_string().len() > MAX_BYTES {
        let message = "The schema is larger than 256 KiB, or nested more than 64 deep.";
        return Err(refusal(message, "Describe only the fields that the tool needs."));
    }
    let is_old = root["$schema"].as_str().is_some_and(|draft| draft.contains("draft-0"));
    let mut rewriter = Rewriter { root: &root, is_old, targets: Vec::new(), numbers: HashMap::new(), weight: 0 };
    let mut normal = rewriter.schema(&root)?;
    let mut definitions = Map::new();
    let mut bytes = 0;
    while let Some(target) = rewriter.targets.get(definitions.len()) {
        let definition = rewriter.schema(target)?;
        bytes += definition.to_string().len();
        if bytes > 2 * MAX_BYTES {
            return Err(refusal("The schema's references overlap too much.", "Refer only to entries of `$defs`."));
        }
        definitions.insert(format!("d{}", definitions.len()), definition);
    }
    if !definitions.is_empty() {
        normal["$defs"] = definitions.into();
    }
    Ok(normal)
}

struct Rewriter<'s> {
    root: &'s Value,
    /// The schema is draft-07 or older, where the keywords beside a `$ref` do not affect validation.
    is_old: bool,
    targets: Vec<&'s Value>,
    numbers: HashMap<String, usize>,
    /// The total size of the patterns seen so far.
    weight: usize,
}

impl<'s> Rewriter<'s> {
    fn schema(&mut self, schema: &Value) -> Result<Value, Diagnostic> {
        let Value::Object(written) = schema else { return Ok(schema.clone()) };
        let only_describes = self.is_old && written.contains_key("$ref");
        let mut normal = Map::new();
        for (keyword, value) in modernise(written) {
            let name = keyword.as_str();
            if name == "$ref" {
                normal.insert(keyword, self.reference(&value)?);
            } else if matches!(name, "$dynamicRef" | "$recursiveRef") {
                return Err(refusal(format!("`{name}` is not supported."), "Use `$ref`."));
            } else if listed_in(ANNOTATIONS, name) || (is_assertion(name) && !only_describes) {
                self.count_pattern_size(name, &value)?;
                let value = map_schemas(name, &value, |inner| self.schema(inner))?;
                normal.insert(keyword, value);
            }
        }
        Ok(normal.into())
    }

    fn reference(&mut self, reference: &Value) -> Result<Value, Diagnostic> {
        let text = reference.as_str().unwrap_or("?");
        let own = self.root["$id"].as_str().and_then(|id| text.strip_prefix(id.trim_end_matches('#')));
        let text = own.filter(|rest| rest.is_empty() || rest.starts_with('#')).unwrap_or(text);
        if !self.numbers.contains_key(text) {
            let target = self.find(text).ok_or_else(|| {
                let hint = "Put the definition under `$defs`, and refer to it as \"#/$defs/name\".";
                refusal(format!("The `$ref` {reference} does not lead to a place in this schema."), hint)
            })?;
            self.numbers.insert(text.to_owned(), self.targets.len());
            self.targets.push(target);
        }
        Ok(format!("#/$defs/d{}", self.numbers[text]).into())
    }

    fn find(&self, reference: &str) -> Option<&'s Value> {
        let found = match reference.strip_prefix('#') {
            _ if reference.is_empty() => Some(self.root),
            Some(pointer) if pointer.is_empty() || pointer.starts_with('/') => {
                self.root.pointer(&percent_decode_str(pointer).decode_utf8().ok()?)
            }
            anchor => named(self.root, reference, anchor),
        };
        found.filter(|schema| schema.is_object() || schema.is_boolean())
    }

    fn count_pattern_size(&mut self, keyword: &str, value: &Value) -> Result<(), Diagnostic> {
        let weight = match (keyword, value) {
            ("pattern", Value::String(pattern)) => cost::weight(pattern),
            ("patternProperties", Value::Object(map)) => map.keys().map(|pattern| cost::weight(pattern)).sum(),
            _ => 0,
        };
        self.weight += weight;
        if self.weight > MAX_PATTERN_WEIGHT {
            return Err(refusal("The schema's patterns are too large.", "Use `maxLength` in place of long repeats."));
        }
        Ok(())
    }
}

/// The schema that has this `$id` or `$anchor`.
fn named<'s>(value: &'s Value, id: &str, anchor: Option<&str>) -> Option<&'s Value> {
    match value {
        Value::Object(_) if value["$id"] == id || anchor.is_some_and(|name| value["$anchor"] == name) => Some(value),
        Value::Object(fields) => fields.values().find_map(|inner| named(inner, id, anchor)),
        Value::Array(items) => items.iter().find_map(|inner| named(inner, id, anchor)),
        _ => None,
    }
}

/// One schema's keywords under their 2020-12 names. OpenAPI's `nullable` is read too.
fn modernise(written: &Map<String, Value>) -> Map<String, Value> {
    let mut schema = written.clone();
    schema.retain(|keyword, value| !value.is_null() || matches!(keyword.as_str(), "const" | "default"));
    if let Some(tuple) = schema.get("items").filter(|items| items.is_array()).cloned() {
        schema.insert("prefixItems".into(), tuple);
        schema.insert("items".into(), written.get("additionalItems").cloned().unwrap_or(json!({})));
    }
    for (name, dependency) in written.get("dependencies").and_then(Value::as_object).into_iter().flatten() {
        let keyword = if dependency.is_array() { "dependentRequired" } else { "dependentSchemas" };
        if let Value::Object(map) = schema.entry(keyword).or_insert(json!({})) {
            map.insert(name.clone(), dependency.clone());
        }
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = written.get(exclusive).and_then(Value::as_bool) {
            schema.shift_remove(exclusive);
            let limit = is_exclusive.then(|| schema.shift_remove(bound)).flatten();
            schema.extend(limit.map(|limit| (exclusive.to_owned(), limit)));
        }
    }
    // Gemini's models write types in capitals.
    if let Some(kind) = written.get("type").and_then(Value::as_str).map(|kind| kind.trim().to_ascii_lowercase()) {
        let is_nullable = kind != "null" && written.get("nullable") == Some(&Value::Bool(true));
        schema.insert("type".into(), if is_nullable { json!([kind, "null"]) } else { kind.into() });
    }
    for kind in schema.get_mut("type").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Value::String(kind) = kind {
            kind.make_ascii_lowercase();
        }
    }
    if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
        *pattern = escape_hyphens(pattern);
    }
    schema
}

/// JavaScript reads the `-` in `[\w-.]` as itself, where stricter engines see a broken range.
fn escape_hyphens(pattern: &str) -> String {
    let mut escaped = String::new();
    let mut characters = pattern.chars().peekable();
    let mut in_class = false;
    let mut after_set = false;
    while let Some(character) = characters.next() {
        if character == '-' && in_class && after_set && characters.peek() != Some(&']') {
            escaped.push('\\');
        }
        escaped.push(character);
        let quoted = if character == '\\' { characters.next() } else { None };
        escaped.extend(quoted);
        after_set = quoted.is_some_and(|letter| "dDsSwW".contains(letter));
        in_class = character == '[' || (in_class && character != ']');
    }
    escaped
}

fn is_assertion(keyword: &str) -> bool {
    listed_in(ASSERTIONS, keyword) || [&ONE_SCHEMA[..], &SCHEMA_LIST, &SCHEMA_MAP].concat().contains(&keyword)
}

fn listed_in(words: &str, keyword: &str) -> bool {
    words.split(' ').any(|word| word == keyword)
}

const ANNOTATIONS: &str = "title description default examples deprecated format contentEncoding contentMediaType";
const ASSERTIONS: &str = "type enum const required dependentRequired minimum maximum exclusiveMinimum exclusiveMaximum \
    multipleOf minLength maxLength pattern minItems maxItems uniqueItems minContains maxContains minProperties \
    maxProperties";
const AN_OBJECT: &str = r#"Send one such as {"type": "object", "properties": {"id": {"type": "string"}}}."#;
const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 64;
const MAX_PATTERN_WEIGHT: usize = 50_000;
