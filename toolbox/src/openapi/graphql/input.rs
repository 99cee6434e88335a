//! A tool's input: the arguments of its field, and `fields`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::types::{Field, Kind, Types};
use crate::openapi::request::is_field_name;
use crate::openapi::schema::{self, Schema};
use crate::openapi::tree::Node;
use crate::openapi::{Document, Inexpressible};
use crate::text;

/// Steps between dots, each a name with optional arguments. Outside a string, arguments hold no parenthesis and no
/// comment, and no string is a block string. So a path cannot close its selection and add another operation.
const PATH_PATTERN: &str = r#"^((on )?\w+(\(([\w :,.+\[\]{}-]|"[^"\\\n\r]+")*\))?(\.|$))+$"#;
const MAX_ARGUMENTS: usize = 300;

/// An argument, with the name that it has in the input and as a variable of the query.
pub(super) struct Variable<'a> {
    pub name: String,
    /// Which of the operation's fields takes it.
    pub step: usize,
    pub argument: &'a Field,
}

/// Whether this is the input of an imported GraphQL tool, whose `fields` says what the vendor is to return.
pub fn takes_selection(input_schema: &Value) -> bool {
    input_schema["properties"]["fields"]["items"]["pattern"] == PATH_PATTERN
}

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

/// The operation's own arguments keep their names before those of the groups around it do.
pub(super) fn variables<'a>(steps: &[&'a Field]) -> Result<Vec<Variable<'a>>, Inexpressible> {
    let mut taken = HashSet::from(["fields".to_owned()]);
    let mut variables = Vec::new();
    for (step, field) in steps.iter().enumerate().rev() {
        if field.arguments.len() > MAX_ARGUMENTS {
            return Err(Inexpressible(format!("It has more than {MAX_ARGUMENTS} arguments.")));
        }
        for argument in &field.arguments {
            let mut names = [argument.name.clone(), format!("{}_of_{}", argument.name, field.name)].into_iter();
            let name = names.find(|name| is_field_name(name) && taken.insert(name.clone()));
            let unnamed = || Inexpressible(format!("Its argument `{}` cannot be a field of an input.", argument.name));
            variables.push(Variable { name: name.ok_or_else(unnamed)?, step, argument });
        }
    }
    Ok(variables)
}

/// `selection` is the schema of `fields`, for a result that has any.
pub(super) fn input_schema(
    document: &Document,
    types: &Types,
    variables: &[Variable],
    is_mutation: bool,
    selection: Option<&Value>,
) -> Result<Value, Inexpressible> {
    let nodes: Vec<_> = variables.iter().map(|variable| field_schema(types, variable.argument, is_mutation)).collect();
    let required = variables.iter().filter(|variable| variable.argument.is_required());
    let required: Vec<_> = required.map(|variable| variable.name.as_str()).collect();
    let convert = |converter: &mut _| {
        let named = variables.iter().zip(&nodes);
        let mut properties: Schema = named
            .map(|(variable, node)| (variable.name.clone(), schema::Converter::convert(converter, node).into()))
            .collect();
        properties.extend(selection.map(|schema| ("fields".to_owned(), schema.clone())));
        Ok(schema::closed_object(properties, &required))
    };
    schema::fitting(document, convert, Value::clone)
}

/// The schema of `fields`, which names what the usual selection leaves out.
pub(super) fn selection_schema(types: &Types, result: &str, usual: &[String]) -> Value {
    let (prefix, thing) = main_thing(types, result);
    let is_usual = |field: &Field| {
        let path = format!("{prefix}{}", field.name);
        usual.iter().any(|own| own.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };
    let mut others: Vec<_> =
        types.fields(thing).iter().filter(|field| !field.is_deprecated && !is_usual(field)).collect();
    others.sort_by_key(|field| !types.is_connection(field.type_name()));
    let others: Vec<_> = others.iter().map(|field| field.name.as_str()).collect();
    let mut description = "What to return in place of the usual selection, as dotted paths that end on plain values. \
        A step may have arguments or name a type: `items(first: 5).nodes.on Book.title`."
        .to_owned();
    if !others.is_empty() {
        let place = if prefix.is_empty() { String::new() } else { format!(" under `{prefix}`") };
        description += &format!(" Not usually selected{place}: {}", text::line(&others.join(", "), 700));
    }
    let path = json!({ "type": "string", "pattern": PATH_PATTERN, "maxLength": 500 });
    json!({ "type": "array", "description": description, "items": path, "maxItems": 200 })
}

/// The type of a page's items with the path to them, or else the result's own type.
fn main_thing<'a>(types: &'a Types, result: &'a str) -> (&'static str, &'a str) {
    let inner =
        |owner: &str, name: &str| types.fields(owner).iter().find(|field| field.name == name).map(Field::type_name);
    let nodes = inner(result, "nodes").map(|thing| ("nodes.", thing));
    nodes.or_else(|| Some(("edges.node.", inner(inner(result, "edges")?, "node")?))).unwrap_or(("", result))
}

/// A `null` clears a value, which only a change needs. Elsewhere it is read as a field that was left out.
fn field_schema(types: &Types, field: &Field, takes_null: bool) -> Node {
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
