//! Path, query and header parameters, and the fields of a form.

use graft_domain::{KeyPlace, Scheme, Setup};
use serde_json::{Value, json};

use super::field::Field;
use crate::openapi::route::Route;
use crate::openapi::schema::{self, Converter, Schema};
use crate::openapi::tree::Node;
use crate::openapi::{Document, Inexpressible, Operation, examples};
use crate::text;

pub(super) const MAX_PARAMETERS: usize = 300;
/// Set by the module itself or by the proxy, or able to turn the request into another operation.
const RESERVED_HEADERS: [&str; 9] = [
    "accept",
    "authorization",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

pub struct Parameter {
    /// Its name at the vendor.
    pub name: String,
    pub place: Place,
    pub shape: Shape,
    pub style: Style,
    /// A list or an object goes as several values.
    pub explode: bool,
    /// Sent when the input has none: the vendor demands a value, and the document says which.
    pub fallback: Option<Value>,
    pub field: Field,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Path,
    Query,
    Header,
    Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Text,
    /// A number, a boolean, or of no one type.
    Scalar,
    List,
    /// One value or a list of them.
    OneOrList,
    Object,
    File,
    Files,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// A list's items go between this separator.
    Delimited(&'static str),
    Label,
    Matrix,
    /// `{+name}`, whose value keeps its slashes (<https://www.rfc-editor.org/rfc/rfc6570#section-3.2.3>).
    Reserved,
    /// `filter[owner][name]=x`.
    Deep,
    Json,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Form => "form",
        }
    }
}

impl Parameter {
    /// `encoding` holds the style: a parameter, or an entry of a form's `encoding`.
    pub(super) fn new(name: &str, place: Place, schema: Schema, required: bool, encoding: &Node) -> Self {
        let collection_format = encoding.get("collectionFormat").text();
        let named = encoding.get("style").text().or(collection_format);
        let items = schema.get("items").and_then(Value::as_object);
        let lists_objects = items.is_some_and(|items| schema::types(items).contains(&"object"));
        let style = match named {
            Some("label") if place == Place::Path => Style::Label,
            Some("matrix") if place == Place::Path => Style::Matrix,
            Some("deepObject") if matches!(place, Place::Query | Place::Form) => Style::Deep,
            // No delimited style can express a list of objects.
            _ if lists_objects => Style::Json,
            Some("spaceDelimited" | "ssv") => Style::Delimited(" "),
            Some("pipeDelimited" | "pipes") => Style::Delimited("|"),
            Some("tsv") => Style::Delimited("\t"),
            _ => Style::Delimited(","),
        };
        // Only in 2.0 does a parameter have a type of its own, and there a list is one value unless it says `multi`.
        let usually = match named {
            Some("multi") => true,
            None | Some("form") => matches!(place, Place::Query | Place::Form) && encoding.get("type").is_null(),
            Some(_) => false,
        };
        let explode = encoding.get("explode").flag().unwrap_or(usually);
        let field = Field { name: String::new(), schema, required };
        Self { name: name.into(), place, shape: shape_of(&field.schema), style, explode, fallback: None, field }
    }

    pub fn may_hold_space(&self) -> bool {
        let schema = &self.field.schema;
        let listed = schema.get("enum").and_then(Value::as_array);
        match listed {
            Some(values) => values.iter().filter_map(Value::as_str).any(|value| value.contains(' ')),
            None => !matches!(schema::types(schema)[..], ["integer" | "number" | "boolean"]),
        }
    }

    /// An empty, `.` or `..` value would take the request to another operation's path.
    fn keep_within_its_segment(&mut self) {
        let schema = &mut self.field.schema;
        if let Some(Value::Array(types)) = schema.get_mut("type") {
            types.retain(|name| name != "null");
        }
        if schema::types(schema).is_empty() {
            schema.insert("type".into(), json!(["string", "number"]));
        }
        if matches!(self.shape, Shape::List | Shape::OneOrList) {
            schema.insert("minItems".into(), 1.into());
            if let Value::Object(items) = schema.entry("items").or_insert_with(|| json!({})) {
                forbid_dots(items);
            }
        }
        if self.shape == Shape::Object {
            schema.insert("minProperties".into(), 1.into());
        }
        forbid_dots(schema);
    }

    /// A value with slashes could spell the path of another kind of resource, which only the document's pattern prevents.
    /// That is kept if it is plain enough to mean the same in every dialect.
    fn keep_slashes(&mut self, node: &Node) {
        let is_plain = |pattern: &&str| {
            let rest = ["[^/]+", ".*", ".+"].iter().fold((*pattern).to_owned(), |rest, any| rest.replace(any, ""));
            let rest = rest.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
            rest.is_some_and(|rest| {
                !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c))
            })
        };
        let pattern = node.get("schema").get("pattern").text().filter(|pattern| pattern.len() <= 300).filter(is_plain);
        self.field.schema.insert("type".into(), "string".into());
        self.field.schema.insert("pattern".into(), pattern.unwrap_or("^[^/]+(/[^/]+)*$").into());
        self.shape = Shape::Text;
        self.style = Style::Reserved;
    }

    fn fall_back_on_its_only_value(&mut self) {
        let schema = &self.field.schema;
        let only = schema.get("enum").and_then(Value::as_array).filter(|values| values.len() == 1);
        // Without the version that the document describes, a vendor refuses the request or serves another API.
        let is_version = self.place == Place::Header && self.name.to_ascii_lowercase().ends_with("version");
        if (self.field.required || is_version) && matches!(self.shape, Shape::Text | Shape::Scalar) {
            self.fallback = only.and_then(|values| values.first()).or(schema.get("default")).cloned();
            self.field.required &= self.fallback.is_none();
        }
    }
}

/// The operation's parameters and those of its path that it does not replace, with references followed.
pub(super) fn declared<'a>(document: &'a Document, operation: &'a Operation) -> Result<Vec<&'a Node>, Inexpressible> {
    let [shared, own] = [&operation.path_item, &operation.node].map(|owner| owner.get("parameters").items());
    if shared.len() + own.len() > MAX_PARAMETERS {
        return Err(Inexpressible(format!("It has more than {MAX_PARAMETERS} parameters.")));
    }
    let mut declared: Vec<&Node> = Vec::new();
    for parameter in shared.iter().chain(own) {
        let parameter = document.resolve(parameter)?;
        if ["name", "in"].iter().any(|key| parameter.get(key).text().is_none_or(|text| text.len() > 200)) {
            return Err(Inexpressible("One of its parameters has no usable `name` or `in`.".into()));
        }
        declared.retain(|other| ["name", "in"].iter().any(|key| other.get(key).text() != parameter.get(key).text()));
        declared.push(parameter);
    }
    Ok(declared)
}

/// The path's parameters in the path's order, then the others. OpenAPI 2.0's body parameter is left to the body.
pub(super) fn plan<'a>(
    converter: &mut Converter<'a>,
    document: &Document,
    declared: &[&'a Node],
    route: &Route,
    connection: &Setup,
) -> Result<Vec<Parameter>, Inexpressible> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for name in route.parameters() {
        if parameters.iter().all(|known| known.name != name) {
            let bare = name.trim_start_matches('+');
            let is_it = |node: &&&Node| node.get("in").text() == Some("path") && node.get("name").text() == Some(bare);
            let node = *declared.iter().find(is_it).unwrap_or(&&Node::Null);
            let mut parameter = read(converter, document, name, Place::Path, node);
            parameter.keep_within_its_segment();
            if bare != name {
                parameter.keep_slashes(node);
            }
            parameters.push(parameter);
        }
    }
    for node in declared {
        let name = node.get("name").text().unwrap_or_default();
        let place = match node.get("in").text().unwrap_or_default() {
            "path" | "body" => continue,
            place if is_supplied(document, connection, name, place) || is_credential(connection, node) => continue,
            "query" => Place::Query,
            "formData" => Place::Form,
            "header" if http::HeaderName::try_from(name).is_ok() => Place::Header,
            place if node.get("required").is_true() => {
                let place = text::line(place, 20);
                let name = text::line(name, 60);
                return Err(Inexpressible(format!(
                    "It needs the {place} parameter `{name}`, which a tool cannot send."
                )));
            }
            _ => continue,
        };
        let mut parameter = read(converter, document, name, place, node);
        parameter.fall_back_on_its_only_value();
        parameters.push(parameter);
    }
    Ok(parameters)
}

fn read<'a>(converter: &mut Converter<'a>, document: &Document, name: &str, place: Place, node: &'a Node) -> Parameter {
    let content = node.get("content").entries().first();
    let described = content.map_or(node, |(_, media)| media).get("schema");
    let mut schema = converter.convert(if described.is_null() { node } else { described });
    schema::describe(&mut schema, node);
    for example in examples::of(document, node) {
        // Another type would change how a structure is sent, and an example may show the text that is sent.
        let is_plain = |name: &&str| !matches!(*name, "array" | "object");
        let are_plain = example.scalar().is_some() && schema::types(&schema).iter().all(is_plain);
        if are_plain || examples::has_type_of(&schema, &example) {
            examples::admit(&mut schema, &example);
        }
    }
    let required = place == Place::Path || node.get("required").is_true();
    let mut parameter = Parameter::new(name, place, schema, required, node);
    if content.is_some_and(|(media_type, _)| media_type.contains("json")) {
        parameter.style = Style::Json;
    }
    parameter
}

/// Whether Graft sets or forbids this parameter, such as the credential, so that the input must leave it out.
fn is_supplied(document: &Document, connection: &Setup, name: &str, place: &str) -> bool {
    let is_key = |key: &str, key_place: &str| key_place == place && key.eq_ignore_ascii_case(name);
    let schemes = [document.root.get("securityDefinitions"), document.root.get("components").get("securitySchemes")];
    let mut schemes =
        schemes.into_iter().flat_map(Node::entries).take(50).filter_map(|(_, scheme)| document.resolve(scheme).ok());
    let added_by_proxy = match place {
        "header" => connection.scheme.sets(KeyPlace::Header, name),
        "query" => connection.scheme.sets(KeyPlace::Query, name),
        _ => place == "formData" && connection.scheme.sets(KeyPlace::Body, name),
    };
    added_by_proxy
        || name == "_method"
        || RESERVED_HEADERS.iter().any(|reserved| is_key(reserved, "header"))
        || schemes.any(|key| key.get("name").text().zip(key.get("in").text()).is_some_and(|(a, b)| is_key(a, b)))
}

/// Whether the document asks for the credential as a plain parameter, as Slack's does. Other parameters are named
/// `token` too, such as a page's or an invitation's, so the description must say so.
fn is_credential(connection: &Setup, node: &Node) -> bool {
    let name = node.get("name").text().unwrap_or_default().replace(['_', '-'], "").to_ascii_lowercase();
    let words = text::line(node.get("description").text().unwrap_or_default(), 40).to_ascii_lowercase();
    connection.scheme != Scheme::None
        && matches!(name.as_str(), "token" | "accesstoken" | "authtoken" | "apitoken" | "apikey")
        && ["authentication", "authorization", "your api"].iter().any(|start| words.starts_with(start))
}

/// The value that the operation requires of a header that no input sets. Some vendors choose their API's version by
/// `Accept`, and some demand a `Content-Type` even without a body.
pub(super) fn required_header(document: &Document, declared: &[&Node], header: &str) -> Option<String> {
    let is_it = |node: &&&Node| {
        node.get("in").text() == Some("header")
            && node.get("name").text().is_some_and(|name| name.eq_ignore_ascii_case(header))
            && node.get("required").is_true()
    };
    let node = declared.iter().find(is_it)?;
    let schema = Some(document.resolve(node.get("schema")).ok()?).filter(|schema| schema.is_map()).unwrap_or(node);
    let listed = schema.get("enum").items().first().unwrap_or(&Node::Null);
    let value = [schema.get("default"), schema.get("const"), listed, node.get("example"), schema.get("example")];
    let value = value.into_iter().find_map(Node::text)?;
    Some(value.to_owned()).filter(|value| value.len() <= 200 && http::HeaderValue::try_from(value).is_ok())
}

fn shape_of(schema: &Schema) -> Shape {
    match schema::types(schema).as_slice() {
        ["string"] => Shape::Text,
        ["array"] => Shape::List,
        ["object"] => Shape::Object,
        several if several.contains(&"array") => Shape::OneOrList,
        _ => Shape::Scalar,
    }
}

fn forbid_dots(schema: &mut Schema) {
    let types = schema::types(schema);
    if (types.is_empty() || types.contains(&"string")) && !schema.contains_key("enum") {
        schema.insert("pattern".into(), "[^.]".into());
    }
}
