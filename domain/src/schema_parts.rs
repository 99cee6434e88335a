//! The schemas that describe one value together.

use serde_json::Value;

/// The schemas and all that describe the same value with them: what they refer to, their parts and alternatives.
/// `referred` gives the schema that one's `$ref` points to.
pub fn schema_parts<'s>(
    mut parts: Vec<&'s Value>,
    referred: impl Fn(&'s Value) -> Option<&'s Value>,
) -> Vec<&'s Value> {
    let mut next = 0;
    while let Some(&schema) = parts.get(next) {
        let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array());
        parts.extend(lists.flatten().chain(referred(schema)));
        next += 1;
    }
    parts
}
