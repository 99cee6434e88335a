//! Tools from an OpenAPI document (2.0, 3.0 or 3.1; JSON or YAML), with no model.
//!
//! A document is a stranger's input. Its size and depth are bounded as it is read, no `$ref` leaves it, and the work
//! on one operation has a budget. All of it is blocking work: keep it off the runtime's threads.

mod module;
mod request;
mod route;
mod schema;
mod search;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod tree;
mod yaml;

use std::collections::HashMap;
use std::sync::Arc;

use graft_domain::{Digest, Label, Methods, Setup};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use utoipa::ToSchema;

use self::request::Request;
use self::tree::Node;
use crate::{Draft, SourceFile};

/// The largest document.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const MAX_OPERATIONS: usize = 50_000;
const MAX_PATH_BYTES: usize = 1_000;
const MAX_WIRE_NAME: usize = 52;
const METHODS: [(&str, &str); 8] = [
    ("get", "GET"),
    ("head", "HEAD"),
    ("post", "POST"),
    ("put", "PUT"),
    ("patch", "PATCH"),
    ("delete", "DELETE"),
    ("options", "OPTIONS"),
    ("trace", "TRACE"),
];

/// An OpenAPI document.
pub struct Document {
    root: Node,
    operations: Vec<Operation>,
}

/// One method on one path.
pub struct Operation {
    /// Its id where that is unique, else `METHOD /path`.
    key: String,
    /// Its tool's name before it is cut to length.
    name: String,
    method: &'static str,
    path: Arc<str>,
    node: Node,
    path_item: Node,
}

/// An operation as a search lists it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Listing {
    /// What picks it for an import.
    pub operation: String,
    pub method: &'static str,
    pub path: String,
    /// The document's words.
    pub summary: String,
    pub label: Label,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deprecated: bool,
}

/// Why some bytes cannot be used as an OpenAPI document.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DocumentError {
    #[error("The document is larger than the limit of 64 MiB.")]
    TooLarge,
    #[error("The document holds more than the limit of 3,000,000 values, with any YAML aliases written out.")]
    TooManyValues,
    #[error("The document has more than the limit of 50,000 operations.")]
    TooManyOperations,
    #[error("The document is nested deeper than the limit of 128 levels.")]
    TooDeep,
    #[error("The document is neither JSON nor YAML: {0}.")]
    Syntax(String),
    #[error("This is a web page, not an OpenAPI document. Look on it for a link to a .json or .yaml file.")]
    WebPage,
    #[error("This is not an OpenAPI document: it has no `openapi` or `swagger` version.")]
    NotOpenApi,
}

/// Why an operation cannot become a module.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Inexpressible(String);

impl Document {
    /// Reads JSON or YAML, in UTF-8 or, with a byte order mark, UTF-16.
    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(DocumentError::TooLarge);
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let root = match text.trim_start().chars().next() {
            Some('<') => return Err(DocumentError::WebPage),
            // YAML in flow style also starts so, and forgives a trailing comma.
            Some('{' | '[') => Node::from_json(&text).or_else(|error| match error {
                DocumentError::Syntax(_) => yaml::parse(&text).map_err(|_| error),
                _ => Err(error),
            })?,
            _ => yaml::parse(&text)?,
        };
        if root.get("openapi").is_null() && root.get("swagger").is_null() {
            return Err(DocumentError::NotOpenApi);
        }
        let mut document = Self { root, operations: Vec::new() };
        document.operations = document.list_operations()?;
        Ok(document)
    }

    /// Every operation, in the document's order.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// The operations that match some words, the best first. No words match all.
    pub fn search(&self, query: &str) -> Vec<&Operation> {
        self.find(query).map_or_else(|| search::rank(&self.operations, query), |exact| vec![exact])
    }

    /// The operation with this id, or this `METHOD /path`.
    pub fn find(&self, wanted: &str) -> Option<&Operation> {
        let wanted = wanted.trim();
        let by_route = || {
            let (method, path) = wanted.split_once(char::is_whitespace)?;
            let path = path.trim();
            self.operations.iter().find(|found| found.method.eq_ignore_ascii_case(method) && *found.path == *path)
        };
        let by_key = |same: fn(&str, &str) -> bool| self.operations.iter().find(|found| same(&found.key, wanted));
        by_key(str::eq).or_else(by_route).or_else(|| by_key(str::eq_ignore_ascii_case))
    }

    /// The tool that makes this operation's request through a connection.
    pub fn draft(&self, operation: &Operation, connection: &Setup) -> Result<Draft, Inexpressible> {
        let request = Request::plan(self, operation, connection)?;
        Ok(Draft {
            vendor: connection.vendor.clone(),
            name: operation.tool_name(&connection.vendor),
            description: operation.description(),
            input_schema: request.input_schema(),
            files: vec![SourceFile { path: "index.ts".into(), content: module::write(&request) }],
        })
    }

    fn list_operations(&self) -> Result<Vec<Operation>, DocumentError> {
        let mut operations = Vec::new();
        for (path, item) in self.root.get("paths").entries() {
            if path.starts_with("x-") || path.len() > MAX_PATH_BYTES {
                continue;
            }
            let item = self.resolve(item).unwrap_or(item);
            for (key, method) in METHODS.into_iter().filter(|(key, _)| item.get(key).is_map()) {
                operations.push(Operation::new(method, path, item.get(key), item));
            }
            if operations.len() > MAX_OPERATIONS {
                return Err(DocumentError::TooManyOperations);
            }
        }
        let mut uses: HashMap<String, usize> = HashMap::new();
        for operation in &operations {
            *uses.entry(operation.name.clone()).or_default() += 1;
        }
        for operation in operations.iter_mut().filter(|operation| uses[&operation.name] > 1) {
            operation.key = operation.route();
            operation.name = format!("{}_{}", operation.name, operation.fingerprint());
        }
        Ok(operations)
    }

    /// What a chain of `$ref`s ends on.
    fn resolve<'a>(&'a self, mut node: &'a Node) -> Result<&'a Node, Inexpressible> {
        for _ in 0..8 {
            let Some(reference) = node.get("$ref").text() else { return Ok(node) };
            node = self.target(reference).ok_or_else(|| {
                Inexpressible(format!("It refers to `{}`, which is not in the document.", text::line(reference, 120)))
            })?;
        }
        Err(Inexpressible("Its references go round in a circle.".into()))
    }

    fn target(&self, reference: &str) -> Option<&Node> {
        let pointer = reference.strip_prefix("#/").filter(|pointer| pointer.len() <= MAX_PATH_BYTES)?;
        pointer.split('/').try_fold(&self.root, |node, step| {
            let step = percent_decode_str(step).decode_utf8_lossy().replace("~1", "/").replace("~0", "~");
            match node {
                Node::List(items) => items.get(step.parse::<usize>().ok()?),
                _ => Some(node.get(&step)).filter(|found| !found.is_null()),
            }
        })
    }
}

impl Operation {
    fn new(method: &'static str, path: &Arc<str>, node: &Node, path_item: &Node) -> Self {
        let id = node.get("operationId").text().filter(|id| id.len() <= 300).map(|id| text::line(id, 300));
        let (key, name) = match id.map(|id| (snake_case(&id), id)) {
            Some((name, id)) if !name.is_empty() => (id, name),
            _ => (format!("{method} {path}"), snake_case(&format!("{method} {}", path.replace('{', " by ")))),
        };
        Self { key, name, method, path: path.clone(), node: node.clone(), path_item: path_item.clone() }
    }

    /// What picks it for an import: its id, or `METHOD /path`.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The operation as a search lists it.
    pub fn listing(&self) -> Listing {
        Listing {
            operation: self.key.clone(),
            method: self.method,
            path: self.path.to_string(),
            summary: self.summary(),
            label: Methods::of([self.method]).label(),
            deprecated: self.is_deprecated(),
        }
    }

    fn route(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn is_deprecated(&self) -> bool {
        self.node.get("deprecated").is_true()
    }

    fn prose(&self, key: &str, limit: usize) -> String {
        text::line(self.node.get(key).text().unwrap_or_default(), limit)
    }

    fn summary(&self) -> String {
        Some(self.prose("summary", 160))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| self.prose("description", 160))
    }

    fn description(&self) -> String {
        let (summary, detail) = (self.prose("summary", 160), self.prose("description", 300));
        let summary = if detail.starts_with(summary.trim_end_matches('.')) { String::new() } else { summary };
        let deprecated = if self.is_deprecated() { "Deprecated" } else { "" };
        let sentences = [deprecated, &summary, &detail].into_iter().filter(|text| !text.is_empty());
        let sentences =
            sentences.map(|text| format!("{text}{} ", if text.ends_with(['.', '…', '!', '?']) { "" } else { "." }));
        format!("{}({})", sentences.collect::<String>(), text::line(&self.route(), 200))
    }

    /// The same for every import of this operation, so that importing again makes a new version of one tool.
    fn tool_name(&self, vendor: &str) -> String {
        let room = MAX_WIRE_NAME.saturating_sub(vendor.len() + 2);
        if self.name.len() <= room {
            return self.name.clone();
        }
        let fingerprint = self.fingerprint();
        let start = &self.name[..room.saturating_sub(fingerprint.len())];
        let start = start.rsplit_once('_').map_or(&start[..start.len().saturating_sub(1)], |(words, _)| words);
        format!("{start}_{fingerprint}").trim_start_matches('_').to_owned()
    }

    fn fingerprint(&self) -> String {
        Digest::of_parts([self.route()]).as_str().chars().take(6).collect()
    }
}

fn snake_case(text: &str) -> String {
    text::split_words(&text.replace(|c: char| !c.is_ascii(), " ")).join("_")
}
