//! Reads the reply to an [introspection query](https://spec.graphql.org/October2021/#sec-Introspection).

use super::types::{Field, Kind, Type, Types, is_name};
use crate::openapi::error::DocumentError;
use crate::openapi::tree::Node;
use crate::text;

/// Asks a server for its schema, in words that servers of every age know.
pub const INTROSPECTION_QUERY: &str = "query IntrospectionQuery { __schema { queryType { name } mutationType { name } \
    types { kind name fields(includeDeprecated: true) { name description isDeprecated type { ...Ref } args { ...Input } } \
    inputFields { ...Input } enumValues(includeDeprecated: true) { name } possibleTypes { name } } } } \
    fragment Input on __InputValue { name description defaultValue type { ...Ref } } \
    fragment Ref on __Type { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name \
    ofType { kind name ofType { kind name ofType { kind name } } } } } } } }";

/// The types of a whole reply or of its `data`. It gives nothing for any other JSON.
pub fn from_introspection(root: &Node) -> Option<Result<Types, DocumentError>> {
    let schema = [root.get("data"), root].into_iter().map(|data| data.get("__schema")).find(|found| found.is_map())?;
    let named = schema.get("types").items().iter().map(|described| Some((name(described)?, read_type(described)?)));
    let types = named.collect::<Option<_>>().map(|named| Types {
        named,
        query: name(schema.get("queryType")).unwrap_or_default(),
        mutation: name(schema.get("mutationType")).unwrap_or_default(),
    });
    Some(types.ok_or_else(|| DocumentError::Graphql("a type or a field lacks a valid name or type".into())))
}

fn read_type(described: &Node) -> Option<Type> {
    let (kind, fields, members) = match described.get("kind").text()? {
        "OBJECT" => (Kind::Object, "fields", ""),
        "INTERFACE" => (Kind::Interface, "fields", ""),
        "INPUT_OBJECT" => (Kind::Input, "inputFields", ""),
        "UNION" => (Kind::Union, "", "possibleTypes"),
        "ENUM" => (Kind::Enum, "", "enumValues"),
        _ => return Some(Type::default()),
    };
    let members = described.get(members).items().iter().map(name).collect::<Option<_>>()?;
    Some(Type { kind, fields: read_fields(described.get(fields))?, members })
}

fn read_fields(listed: &Node) -> Option<Vec<Field>> {
    let read = |field: &Node| {
        Some(Field {
            name: name(field)?,
            description: text::line(field.get("description").text().unwrap_or_default(), 300),
            type_text: type_text(field.get("type"))?,
            arguments: read_fields(field.get("args"))?,
            default: field.get("defaultValue").text().map(|default| text::shorten(default, 200)),
            is_deprecated: field.get("isDeprecated").is_true(),
        })
    };
    listed.items().iter().map(read).collect()
}

fn type_text(reference: &Node) -> Option<String> {
    match reference.get("kind").text() {
        Some("NON_NULL") => Some(format!("{}!", type_text(reference.get("ofType"))?)),
        Some("LIST") => Some(format!("[{}]", type_text(reference.get("ofType"))?)),
        _ => name(reference),
    }
}

fn name(described: &Node) -> Option<String> {
    described.get("name").text().filter(|name| is_name(name)).map(str::to_owned)
}
