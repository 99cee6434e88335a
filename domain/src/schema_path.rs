//! Whether a dotted path can name a field of a tool's input.

use serde_json::Value;

use crate::name_pattern::only_name_of;
use crate::schema_parts::schema_parts;

/// Whether the schema describes the path, or says nothing of the fields at some step of it. The schema must have its
/// references written out, as a version's has.
pub(crate) fn may_name_field(schema: &Value, path: &str) -> bool {
    may_describe(vec![schema], path)
}

fn may_describe(schemas: Vec<&Value>, path: &str) -> bool {
    let parts = schema_parts(schemas, |_| None);
    let mut types = parts.iter().filter_map(|part| part.get("type")).peekable();
    let may_be_object = types.peek().is_none() || types.any(includes_object);
    if parts.iter().any(|part| is_map(part)) || (may_be_object && !parts.iter().any(|part| lists_fields(part))) {
        return true;
    }
    // A field's own name may hold a dot, so the path may be split at any of its dots.
    let splits = path.match_indices('.').map(|(at, _)| (&path[..at], Some(&path[at + 1..])));
    splits.chain([(path, None)]).any(|(name, rest)| {
        let inner: Vec<_> = parts.iter().filter_map(|part| schema_of_field(part, name)).collect();
        !inner.is_empty() && rest.is_none_or(|rest| may_describe(inner, rest))
    })
}

/// A map's keys are free, and the whole rest of a path could be one of them.
fn is_map(schema: &Value) -> bool {
    schema["additionalProperties"].as_object().is_some_and(|values| !values.is_empty())
        || patterns(schema).any(|(pattern, _)| only_name_of(pattern).is_none())
}

fn lists_fields(schema: &Value) -> bool {
    schema["properties"].as_object().is_some_and(|fields| !fields.is_empty())
        || patterns(schema).next().is_some()
        || schema["additionalProperties"] == false
}

fn includes_object(kind: &Value) -> bool {
    kind == "object" || kind.as_array().is_some_and(|kinds| kinds.iter().any(includes_object))
}

fn schema_of_field<'s>(schema: &'s Value, name: &str) -> Option<&'s Value> {
    let item = name.parse::<usize>().ok().and_then(|index| schema["prefixItems"].get(index).or(schema.get("items")));
    let patterned = patterns(schema).find(|(pattern, _)| only_name_of(pattern).is_some_and(|only| only == name));
    schema["properties"].get(name).or(item).or(patterned.map(|(_, field)| field))
}

fn patterns(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["patternProperties"].as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_is_refused_only_where_the_schema_rules_it_out() {
        let text = json!({ "type": "string" });
        let person = json!({ "type": "object", "properties": { "email": text } });
        let schema = json!({ "type": "object", "additionalProperties": true, "properties": {
            "bcc": text,
            "a.b": person,
            "to": { "type": "array", "items": person },
            "from": { "anyOf": [{ "type": "null" }, person] },
            "labels": { "type": "object", "additionalProperties": text },
            "body": { "type": ["object", "null"] },
            "any": {},
            "either": { "type": ["object", "array"], "items": {} },
            "headers": { "type": "object", "patternProperties": { r"^x-\w$": text } },
        }, "patternProperties": { r"^\$filter$": text }});
        for path in ["$filter", "either.owner", "either.0.owner", "headers.x-a"] {
            assert!(may_name_field(&schema, path), "{path}");
        }
        for path in ["bcc", "a.b.email", "to.0.email", "from.email", "labels.team.x", "body.x.y", "any.0"] {
            assert!(may_name_field(&schema, path), "{path}");
        }
        for path in ["bbc", "Bcc", "bcc.0", "a", "email", "to.email", "to.0.mail", "from.name", "filter"] {
            assert!(!may_name_field(&schema, path), "{path}");
        }
        assert!(may_name_field(&json!({ "type": "object", "properties": {} }), "repo"));
        assert!(!may_name_field(&json!({ "type": "object", "additionalProperties": false }), "repo"));
    }
}
