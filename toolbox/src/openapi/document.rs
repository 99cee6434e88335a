//! Reads a document, lists its operations and follows its references.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::error::{DocumentError, Inexpressible};
use super::operation::Operation;
use super::tree::{MAX_DOCUMENT_BYTES, Node};
use super::yaml;
use crate::text;

const MAX_OPERATIONS: usize = 50_000;
pub(super) const MAX_PATH_BYTES: usize = 1_000;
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
    pub(super) root: Node,
    pub(super) operations: Vec<Operation>,
}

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

    fn list_operations(&self) -> Result<Vec<Operation>, DocumentError> {
        let mut operations = Vec::new();
        for (path, item) in self.root.get("paths").entries() {
            if path.starts_with("x-") || path.len() > MAX_PATH_BYTES {
                continue;
            }
            let item = self.resolve(item).unwrap_or(item);
            for (key, method) in METHODS.into_iter().filter(|(key, _)| item.get(key).is_map()) {
                let node = self.resolve(item.get(key)).unwrap_or(item.get(key));
                operations.push(Operation::new(method, path, node, item));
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
    pub(super) fn resolve<'a>(&'a self, mut node: &'a Node) -> Result<&'a Node, Inexpressible> {
        for _ in 0..8 {
            let Some(reference) = node.get("$ref").text() else { return Ok(node) };
            node = self.target(reference).ok_or_else(|| {
                Inexpressible(format!("It refers to `{}`, which is not in the document.", text::line(reference, 120)))
            })?;
        }
        Err(Inexpressible("Its references go round in a circle.".into()))
    }

    pub(super) fn target(&self, reference: &str) -> Option<&Node> {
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
