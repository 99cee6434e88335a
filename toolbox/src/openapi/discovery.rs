//! Rewrites a [Google Discovery document](https://developers.google.com/discovery/v1/reference/apis) as OpenAPI.

use std::sync::Arc;

use super::error::DocumentError;
use super::tree::{MAX_OPERATIONS, MAX_PATH_BYTES, Node};

/// The key under which an operation keeps the template of its requests, such as `/v1/{+name}`. Many methods share one
/// template, so an operation is listed under its flat path, such as `/v1/spaces/{spacesId}`.
pub(super) const TEMPLATE: &str = "x-template";

pub(super) fn is_discovery(root: &Node) -> bool {
    root.get("kind").text() == Some("discovery#restDescription")
}

pub(super) fn as_openapi(root: &Node) -> Result<Node, DocumentError> {
    let mut paths = Vec::new();
    add_resource(root, "", root, &mut paths)?;
    Ok(Node::object([
        ("servers", Node::list([Node::object([("url", root.get("rootUrl").clone())])])),
        ("paths", Node::map(paths)),
        ("schemas", each_schema(root.get("schemas"))),
    ]))
}

type Paths = Vec<(Arc<str>, Node)>;

fn add_resource(root: &Node, name: &str, resource: &Node, paths: &mut Paths) -> Result<(), DocumentError> {
    for (_, method) in resource.get("methods").entries() {
        add_method(root, name, method, paths);
        if paths.len() > MAX_OPERATIONS {
            return Err(DocumentError::TooManyOperations);
        }
    }
    resource.get("resources").entries().iter().try_for_each(|(name, inner)| add_resource(root, name, inner, paths))
}

/// A method that takes a file is two operations, since the file goes to another path.
fn add_method(root: &Node, resource: &str, method: &Node, paths: &mut Paths) {
    let id = short(method.get("id")).unwrap_or_default();
    let verb = short(method.get("httpMethod")).unwrap_or_default().to_ascii_lowercase();
    let tags = Node::list([resource[..resource.floor_char_boundary(100)].into()]);
    let mut add = |path: &str, own: Vec<(&str, Node)>| {
        let shared =
            [("description", method.get("description").clone()), ("deprecated", method.get("deprecated").clone())];
        let operation = Node::object(own.into_iter().chain(shared).chain([("tags", tags.clone())]));
        paths.push((path.into(), Node::object([(&*verb, operation)])));
    };
    let service = short(root.get("servicePath")).unwrap_or_default();
    let from_root = |path: &str| if path.starts_with('/') { path.to_owned() } else { format!("/{service}{path}") };
    let Some(template) = short(method.get("path")).map(from_root) else { return };
    let mut parameters = parameters(root, method);
    add(
        &short(method.get("flatPath")).map_or_else(|| template.clone(), from_root),
        vec![
            ("operationId", id.into()),
            (TEMPLATE, (*template).into()),
            ("parameters", Node::list(parameters.clone())),
            ("requestBody", json_body(root, method, id)),
        ],
    );

    let upload = method.get("mediaUpload");
    let Some(path) = short(upload.get("protocols").get("simple").get("path")).map(from_root) else { return };
    let only_media =
        [("type", "string".into()), ("enum", Node::list(["media".into()])), ("required", Node::Bool(true))];
    parameters.push(parameter("uploadType", &Node::object(only_media)));
    let media_type = match upload.get("accept").items().first().and_then(short) {
        Some("message/*") => "message/rfc822",
        _ => "application/octet-stream",
    };
    add(
        &path,
        vec![
            ("operationId", (*format!("{id}.media")).into()),
            (
                "summary",
                (*format!("Upload the content alone, as {media_type} unless contentType says otherwise")).into(),
            ),
            ("parameters", Node::list(parameters)),
            ("requestBody", body(media_type, Node::object([("format", "binary".into())]))),
        ],
    );
}

/// The method's own parameters, and those of the whole API that change its reply. The others carry credentials.
fn parameters(root: &Node, method: &Node) -> Vec<Node> {
    let mut parameters = Vec::new();
    let fields = root.get("parameters").get("fields");
    if fields.is_map() && method.get("response").is_map() {
        let description = "The parts of the reply to return, such as `items(id,name)`, or `*` for all.";
        parameters
            .push(parameter("fields", &Node::object([("type", "string".into()), ("description", description.into())])));
    }
    if method.get("supportsMediaDownload").is_true() {
        let description = ("description", "`media` returns the content itself.".into());
        let formats = ("enum", Node::list(["json".into(), "media".into()]));
        parameters.push(parameter("alt", &Node::object([("type", "string".into()), description, formats])));
    }
    let own = method.get("parameters").entries().iter().map(|(name, described)| parameter(name, described));
    own.chain(parameters).collect()
}

fn parameter(name: &str, described: &Node) -> Node {
    let one = schema(described);
    let is_repeated = described.get("repeated").is_true();
    Node::object([
        ("name", name.into()),
        ("in", short(described.get("location")).unwrap_or("query").into()),
        ("required", described.get("required").clone()),
        ("description", described.get("description").clone()),
        ("schema", if is_repeated { list_of(one) } else { one }),
    ])
}

fn list_of(item: Node) -> Node {
    let unworded = item.entries().iter().filter(|(key, _)| &**key != "description").cloned();
    Node::object([("type", "array".into()), ("items", Node::map(unworded.collect()))])
}

/// A property's annotations name the methods that require it.
fn json_body(root: &Node, method: &Node, id: &str) -> Node {
    let Some(name) = short(method.get("request").get("$ref")) else { return Node::Null };
    let properties = root.get("schemas").get(name).get("properties").entries().iter().take(500);
    let requires = |property: &Node| {
        property.get("annotations").get("required").items().iter().take(50).any(|method| method.text() == Some(id))
    };
    let required = properties.filter(|(_, property)| requires(property)).map(|(name, _)| Node::Text(name.clone()));
    body("application/json", Node::object([("$ref", reference(name)), ("required", Node::list(required))]))
}

fn body(media_type: &str, schema: Node) -> Node {
    Node::object([("content", Node::object([(media_type, Node::object([("schema", schema)]))]))])
}

fn each_schema(named: &Node) -> Node {
    Node::map(named.entries().iter().map(|(name, described)| (name.clone(), schema(described))).collect())
}

/// Discovery refers to a schema by its bare name, and writes numbers as text.
fn schema(described: &Node) -> Node {
    let keyword = |(key, value): &(Arc<str>, Node)| {
        let value = match &**key {
            "$ref" => reference(short(value).unwrap_or_default()),
            "properties" => each_schema(value),
            "items" | "additionalProperties" => schema(value),
            "minimum" | "maximum" => short(value).and_then(|text| text.parse().ok()).map_or(Node::Null, Node::Number),
            _ => value.clone(),
        };
        (key.clone(), value)
    };
    Node::map(described.entries().iter().map(keyword).collect())
}

fn reference(name: &str) -> Node {
    (*format!("#/schemas/{name}")).into()
}

fn short(node: &Node) -> Option<&str> {
    node.text().filter(|text| text.len() <= MAX_PATH_BYTES)
}
