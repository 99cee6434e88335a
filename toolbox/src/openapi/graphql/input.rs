//! A tool's input: the arguments of its field, and for a query `fields`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::json_schema::field_schema;
use super::types::{Field, Types};
use crate::openapi::request::is_field_name;
use crate::openapi::schema::{self, Schema};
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

/// Whether this is the input of an imported GraphQL query, whose `fields` says what the vendor is to return.
pub fn takes_selection(input_schema: &Value) -> bool {
    input_schema["properties"]["fields"]["items"]["pattern"] == PATH_PATTERN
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

/// `selection` is the schema of `fields`, for a query whose result has any.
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
