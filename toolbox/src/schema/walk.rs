//! Finds the schemas inside a schema.

use serde_json::Value;

use crate::diagnostic::Diagnostic;

/// Copies one keyword's value with `change` applied to each schema in it. A plain value is copied as it is.
pub(super) fn map_schemas(
    keyword: &str,
    value: &Value,
    mut change: impl FnMut(&Value) -> Result<Value, Diagnostic>,
) -> Result<Value, Diagnostic> {
    match value {
        _ if ONE_SCHEMA.contains(&keyword) => change(value),
        Value::Array(list) if SCHEMA_LIST.contains(&keyword) => list.iter().map(change).collect(),
        Value::Object(map) if SCHEMA_MAP.contains(&keyword) => {
            map.iter().map(|(name, schema)| Ok((name.clone(), change(schema)?))).collect()
        }
        _ => Ok(value.clone()),
    }
}

/// The schemas in one keyword's value.
pub(super) fn schemas_in<'v>(keyword: &str, value: &'v Value) -> Vec<&'v Value> {
    match value {
        _ if ONE_SCHEMA.contains(&keyword) => vec![value],
        Value::Array(list) if SCHEMA_LIST.contains(&keyword) => list.iter().collect(),
        Value::Object(map) if SCHEMA_MAP.contains(&keyword) => map.values().collect(),
        _ => Vec::new(),
    }
}

/// What a `$ref` of an enforced schema points to.
pub(super) fn referred<'v>(root: &'v Value, schema: &Value) -> Option<&'v Value> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
}

pub(super) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub(super) const ONE_SCHEMA: [&str; 10] = [
    "items",
    "contains",
    "additionalProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "not",
    "if",
    "then",
    "else",
];
pub(super) const SCHEMA_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
pub(super) const SCHEMA_MAP: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];
/// Keywords whose schemas apply to the value itself, not to a part of it.
pub(super) const IN_PLACE: [&str; 8] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"];
