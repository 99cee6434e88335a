//! GraphQL's input types as JSON Schemas.

use serde_json::Value;

use super::types::{Field, Kind, Types};
use crate::openapi::tree::Node;

/// The schema's enums and input objects as JSON Schemas, under `types`.
pub fn input_types(types: &Types) -> Node {
    let schemas = types.named.iter().filter_map(|(name, found)| {
        let schema = match found.kind {
            Kind::Enum => {
                let values = Node::list(found.members.iter().map(|value| value.as_str().into()));
                Node::object([("type", "string".into()), ("enum", values)])
            }
            Kind::Input => {
                let properties = found.fields.iter().map(|field| (&*field.name, field_schema(types, field, true)));
                let required = found.fields.iter().filter(|field| field.is_required());
                let required = Node::list(required.map(|field| field.name.as_str().into()));
                Node::object([("properties", Node::object(properties)), ("required", required)])
            }
            _ => return None,
        };
        Some((name.as_str(), schema))
    });
    Node::object([("types", Node::object(schemas))])
}

/// A `null` clears a value, which only a change needs. Elsewhere it is read as a field that was left out.
pub(super) fn field_schema(types: &Types, field: &Field, takes_null: bool) -> Node {
    let default = match field.plain_default() {
        Some(Value::String(text)) => text.as_str().into(),
        Some(Value::Number(number)) => Node::Number(number),
        Some(Value::Bool(flag)) => Node::Bool(flag),
        _ => Node::Null,
    };
    Node::object([
        ("description", field.description.as_str().into()),
        ("default", default),
        ("nullable", Node::Bool(takes_null && !field.type_text.ends_with('!'))),
        ("allOf", Node::list([type_schema(types, &field.type_text)])),
    ])
}

fn type_schema(types: &Types, written: &str) -> Node {
    let written = written.trim_end_matches('!');
    if let Some(item) = written.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return Node::object([("type", "array".into()), ("items", type_schema(types, item))]);
    }
    let json_type = match written {
        _ if types.kind(written) != Kind::Scalar => {
            return Node::object([("$ref", (*format!("#/types/{written}")).into())]);
        }
        "Int" => "integer".into(),
        "Float" => "number".into(),
        "Boolean" => "boolean".into(),
        "ID" => Node::list(["string".into(), "integer".into()]),
        "String" | "URI" | "URL" | "UUID" | "Date" | "DateTime" => "string".into(),
        // Only the server knows how a scalar of its own is written.
        _ => return Node::object([("description", (*format!("A {written}.")).into())]),
    };
    Node::object([("type", json_type)])
}
