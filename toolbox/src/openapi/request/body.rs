//! A request's body: JSON, a form, text or a file.

use graft_domain::{KeyPlace, Setup};
use serde_json::{Value, json};

use super::field::{Field, is_field_name};
use super::parameter::{MAX_PARAMETERS, Parameter, Place, Shape, Style};
use crate::openapi::schema::{self, Converter, Schema};
use crate::openapi::tree::Node;
use crate::openapi::{Document, Inexpressible, Operation, examples};
use crate::text;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

pub enum Body {
    None,
    /// A JSON object whose properties stand in the input beside the parameters.
    Fields {
        media_type: String,
        fields: Vec<Field>,
    },
    /// Any other JSON, as the input's `body`.
    Json {
        media_type: String,
        field: Field,
    },
    Text {
        media_type: String,
        field: Field,
    },
    File {
        media_type: String,
        field: Field,
    },
    /// Its fields are among the parameters.
    Form,
    Multipart,
}

impl Body {
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Fields { fields, .. } => fields,
            Self::Json { field, .. } | Self::Text { field, .. } | Self::File { field, .. } => {
                std::slice::from_ref(field)
            }
            Self::None | Self::Form | Self::Multipart => &[],
        }
    }
}

/// The body in the format that suits a tool best, of those that the operation takes.
struct BodyFormat<'a> {
    media_type: String,
    schema: &'a Node,
    encoding: &'a Node,
    examples: Vec<Node>,
    /// The request body, or 2.0's body parameter.
    owner: &'a Node,
}

/// Plans the body, and adds a form's fields to `parameters`.
pub(super) fn plan<'a>(
    converter: &mut Converter<'a>,
    document: &'a Document,
    operation: &'a Operation,
    declared: &[&'a Node],
    parameters: &mut Vec<Parameter>,
    connection: &Setup,
) -> Result<Body, Inexpressible> {
    let consumes = media_types(document, operation, "consumes");
    let body_format = preferred_format(document, operation, declared, &consumes)?;
    let in_form = |parameter: &&Parameter| parameter.place == Place::Form;
    if !graft_domain::takes_body(operation.method) {
        if body_format.is_some_and(|body_format| body_format.owner.get("required").is_true())
            || parameters.iter().filter(in_form).any(|parameter| parameter.field.required)
        {
            return Err(Inexpressible(format!("It needs a body on a {}, which a tool cannot send.", operation.method)));
        }
        parameters.retain(|parameter| parameter.place != Place::Form);
        return Ok(Body::None);
    }
    if parameters.iter().any(|parameter| in_form(&parameter)) {
        let has_file = parameters.iter().filter(in_form).any(|parameter| file_shape(&parameter.field.schema).is_some());
        let is_multipart = has_file || (consumes.contains(&MULTIPART) && !consumes.contains(&FORM));
        return Ok(if is_multipart { multipart(parameters) } else { Body::Form });
    }
    let Some(body_format) = body_format else { return Ok(Body::None) };
    let mut schema = converter.convert(body_format.schema);
    if let Some((with_files, its_schema)) = multipart_instead(converter, &body_format, &schema) {
        return form(&with_files, &its_schema, parameters, connection);
    }
    if matches!(body_format.media_type.as_str(), FORM | MULTIPART) {
        return form(&body_format, &schema, parameters, connection);
    }
    schema::describe(&mut schema, body_format.owner);
    single(body_format, schema, connection)
}

fn preferred_format<'a>(
    document: &'a Document,
    operation: &'a Operation,
    declared: &[&'a Node],
    consumes: &[&str],
) -> Result<Option<BodyFormat<'a>>, Inexpressible> {
    if let Some(owner) = declared.iter().find(|node| node.get("in").text() == Some("body")) {
        let media_type = consumes.iter().map(|listed| essence(listed)).min_by_key(|listed| preference(listed));
        let media_type = media_type.unwrap_or_else(|| JSON.into());
        let examples = examples::of(document, owner);
        return Ok(Some(BodyFormat {
            media_type,
            schema: owner.get("schema"),
            encoding: &Node::Null,
            examples,
            owner,
        }));
    }
    let owner = document.resolve(operation.node.get("requestBody"))?;
    let formats = owner.get("content").entries().iter().take(50).map(|(media_type, media)| BodyFormat {
        media_type: essence(media_type),
        schema: media.get("schema"),
        encoding: media.get("encoding"),
        examples: examples::of(document, media),
        owner,
    });
    Ok(formats.min_by_key(|body_format| preference(&body_format.media_type)))
}

/// The operation's multipart form, if that takes a file beside all that the preferred format takes. A structure has no
/// sure spelling in a form, so a body that holds one stays as it is.
fn multipart_instead<'a>(
    converter: &mut Converter<'a>,
    preferred: &BodyFormat<'a>,
    schema: &Schema,
) -> Option<(BodyFormat<'a>, Schema)> {
    let mut offered = preferred.owner.get("content").entries().iter().take(50);
    let (_, media) = offered.find(|(name, _)| essence(name) == MULTIPART && preferred.media_type != MULTIPART)?;
    let its_schema = converter.convert(media.get("schema"));
    let its_fields = object_fields(&its_schema)?;
    let is_kept = |field: &Field| {
        matches!(schema::types(&field.schema)[..], ["string" | "integer" | "number" | "boolean"])
            && its_fields.iter().any(|other| other.name == field.name)
    };
    let is_better = its_fields.iter().any(|field| file_shape(&field.schema).is_some())
        && !is_open(schema)
        && object_fields(schema)?.iter().all(is_kept);
    let format = BodyFormat {
        media_type: MULTIPART.into(),
        schema: media.get("schema"),
        encoding: media.get("encoding"),
        examples: preferred.examples.clone(),
        owner: preferred.owner,
    };
    is_better.then_some((format, its_schema))
}

/// OpenAPI 2.0's `consumes` or `produces`.
pub(super) fn media_types<'a>(document: &'a Document, operation: &'a Operation, key: &str) -> Vec<&'a str> {
    let own = operation.node.get(key).items();
    let listed = if own.is_empty() { document.root.get(key).items() } else { own };
    listed.iter().take(50).filter_map(Node::text).collect()
}

/// A media type without its parameters.
fn essence(media_type: &str) -> String {
    let essence = media_type.chars().take(120).take_while(|&c| c != ';').filter(char::is_ascii_graphic);
    essence.collect::<String>().to_ascii_lowercase()
}

fn preference(media_type: &str) -> u8 {
    match media_type {
        JSON => 0,
        _ if is_json(media_type) => 1,
        FORM => 2,
        MULTIPART => 3,
        _ => 4,
    }
}

fn is_json(media_type: &str) -> bool {
    media_type.ends_with("/json") || media_type.ends_with("+json")
}

fn single(body_format: BodyFormat<'_>, mut schema: Schema, connection: &Setup) -> Result<Body, Inexpressible> {
    let BodyFormat { mut media_type, owner, examples, .. } = body_format;
    let required = owner.get("required").is_true();
    let field = |schema| Field { name: "body".into(), schema, required };
    let is_file = file_shape(&schema) == Some(Shape::File);
    if media_type.contains('*') {
        media_type = if is_file || media_type.starts_with("image/") { "application/octet-stream" } else { JSON }.into();
    }
    if is_json(&media_type) {
        // A JSON Patch is often described as one of its steps, and only the example shows the list.
        let may_be_list = examples::structures(&examples).any(|example| !example.is_map());
        return Ok(
            match object_fields(&schema).filter(|fields| fields.iter().all(|field| is_field_name(&field.name))) {
                Some(fields) if !fields.is_empty() && !is_open(&schema) && !may_be_list => {
                    let mut fields = asked_for(fields, &examples, connection);
                    fields.retain(|field| is_field_name(&field.name));
                    Body::Fields { media_type, fields }
                }
                _ => Body::Json { media_type, field: field(whole_asked_for(schema, &examples, connection)) },
            },
        );
    }
    if media_type.starts_with("multipart/") || (!is_file && schema::types(&schema).contains(&"object")) {
        let media_type = text::line(&media_type, 80);
        return Err(Inexpressible(format!("Its body is a structure in {media_type}, which an import cannot write.")));
    }
    if media_type.starts_with("text/") || media_type.ends_with("xml") || (!is_file && schema.contains_key("type")) {
        schema.retain(|keyword, _| keyword == "description");
        schema.insert("type".into(), "string".into());
        return Ok(Body::Text { media_type, field: field(schema) });
    }
    Ok(Body::File { media_type, field: Field { required: true, ..field(file_schema(&schema, false)) } })
}

fn form(
    body_format: &BodyFormat<'_>,
    schema: &Schema,
    parameters: &mut Vec<Parameter>,
    connection: &Setup,
) -> Result<Body, Inexpressible> {
    let fields = object_fields(schema).filter(|fields| !(fields.is_empty() && is_open(schema)));
    let fields = fields.ok_or_else(|| Inexpressible("Its body is a form whose fields are not named.".into()))?;
    let fields = asked_for(fields, &body_format.examples, connection);
    if fields.len() > MAX_PARAMETERS {
        return Err(Inexpressible(format!("Its form has more than {MAX_PARAMETERS} fields.")));
    }
    if fields.is_empty() {
        return Ok(Body::None);
    }
    for Field { name, schema, required } in fields.into_iter().filter(|field| field.name != "_method") {
        parameters.push(Parameter::new(&name, Place::Form, schema, required, body_format.encoding.get(&name)));
    }
    Ok(if body_format.media_type == MULTIPART { multipart(parameters) } else { Body::Form })
}

/// The fields that the agent is asked for: they take the document's examples, and leave out what the connection adds.
fn asked_for(mut fields: Vec<Field>, examples: &[Node], connection: &Setup) -> Vec<Field> {
    for example in examples::structures(examples).filter(Node::is_map) {
        for (name, value) in example.entries().iter().take(MAX_PARAMETERS).filter(|(name, _)| name.len() <= 200) {
            match fields.iter_mut().find(|field| *field.name == **name) {
                Some(field) if file_shape(&field.schema).is_some() => {}
                Some(field) => examples::admit(&mut field.schema, value),
                None => {
                    fields.push(Field { name: name.to_string(), schema: examples::undeclared(value), required: false })
                }
            }
        }
        fields
            .iter_mut()
            .for_each(|field| field.required &= example.has(&field.name) || file_shape(&field.schema).is_some());
    }
    fields.retain(|field| !connection.scheme.sets(KeyPlace::Body, &field.name));
    fields
}

/// Works like [`asked_for`], on a body that is one field of the input.
fn whole_asked_for(mut schema: Schema, examples: &[Node], connection: &Setup) -> Schema {
    for example in examples::structures(examples) {
        examples::admit(&mut schema, &example);
    }
    let is_asked = |name: &str| !connection.scheme.sets(KeyPlace::Body, name);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| is_asked(name));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(is_asked));
    }
    schema
}

/// In a multipart form a binary field is a file, and a structure goes as JSON.
fn multipart(parameters: &mut [Parameter]) -> Body {
    for parameter in parameters.iter_mut().filter(|parameter| parameter.place == Place::Form) {
        let schema = &mut parameter.field.schema;
        let holds_objects = items(schema).is_some_and(|items| schema::types(items).contains(&"object"));
        match file_shape(schema) {
            Some(Shape::File) => {
                parameter.shape = Shape::File;
                *schema = file_schema(schema, true);
            }
            Some(shape) => {
                parameter.shape = shape;
                schema.insert("items".into(), file_schema(&Schema::new(), true).into());
            }
            None if parameter.style != Style::Deep && (parameter.shape == Shape::Object || holds_objects) => {
                parameter.style = Style::Json;
            }
            None => {}
        }
    }
    Body::Multipart
}

fn items(schema: &Schema) -> Option<&Schema> {
    schema.get("items").and_then(Value::as_object)
}

fn file_shape(schema: &Schema) -> Option<Shape> {
    let is_binary = |schema: &Schema| schema.get("format").is_some_and(|format| format == "binary");
    if is_binary(schema) { Some(Shape::File) } else { items(schema).is_some_and(is_binary).then_some(Shape::Files) }
}

fn file_schema(original: &Schema, named: bool) -> Schema {
    let mut properties = json!({
        "text": { "type": "string", "description": "The content, if it is text." },
        "base64": { "type": "string", "description": "The content in base64, if it is not text." },
        "contentType": { "type": "string" },
    });
    let mut schema = Schema::from_iter([("type".into(), "object".into())]);
    schema.extend(original.get("description").map(|text| ("description".into(), text.clone())));
    if named {
        properties["filename"] = json!({ "type": "string" });
        schema.insert("required".into(), json!(["filename"]));
    }
    schema.extend([("properties".into(), properties), ("additionalProperties".into(), false.into())]);
    schema
}

/// Whether an object takes properties that it does not name.
fn is_open(schema: &Schema) -> bool {
    schema.contains_key("additionalProperties") || schema::alternatives(schema).any(is_open)
}

/// An object's properties. Model APIs take no alternatives at a schema's root, so those of every alternative are
/// offered side by side, and only what all of them require is required.
fn object_fields(schema: &Schema) -> Option<Vec<Field>> {
    if schema::types(schema).iter().any(|name| *name != "object") {
        return None;
    }
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let mut fields: Vec<Field> = properties
        .filter_map(|(name, property)| {
            Some(Field { name: name.clone(), schema: property.as_object()?.clone(), required: false })
        })
        .collect();
    let own = fields.len();
    let is_null = |alternative: &&Schema| alternative.get("type").is_some_and(|name| name == "null");
    let alternatives = schema::alternatives(schema).filter(|alternative| !is_null(alternative));
    let alternatives: Vec<Vec<Field>> = alternatives.map(object_fields).collect::<Option<_>>()?;
    for theirs in alternatives.iter().flatten() {
        match fields.iter().position(|field| field.name == theirs.name) {
            Some(at) if at < own => {}
            Some(at) => widen(&mut fields[at].schema, &theirs.schema),
            None => fields.push(Field { name: theirs.name.clone(), schema: theirs.schema.clone(), required: false }),
        }
    }
    for name in schema::required(schema) {
        if fields.iter().all(|field| field.name != name) {
            fields.push(Field { name: name.into(), schema: Schema::new(), required: true });
        }
    }
    for field in &mut fields {
        let requires = |theirs: &Vec<Field>| theirs.iter().any(|other| other.required && other.name == field.name);
        field.required = schema::required(schema).any(|name| name == field.name)
            || (!alternatives.is_empty() && alternatives.iter().all(requires));
    }
    Some(fields)
}

/// Makes `schema` also take what `other` takes.
fn widen(schema: &mut Schema, other: &Schema) {
    if other.is_empty() || schema == other {
        return;
    }
    if schema.is_empty() {
        schema.clone_from(other);
        return;
    }
    if schema.len() > 1 || !schema.contains_key("anyOf") {
        *schema = Schema::from_iter([("anyOf".into(), json!([schema]))]);
    }
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        schema::push_new(alternatives, other.clone().into());
    }
}
