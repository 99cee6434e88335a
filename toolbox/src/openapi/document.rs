//! Reads a document, lists its operations and follows its references.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use url::Url;

use super::error::{DocumentError, Inexpressible};
use super::graphql::{self, Types};
use super::operation::Operation;
use super::tree::{MAX_DOCUMENT_BYTES, MAX_OPERATIONS, MAX_PATH_BYTES, Node};
use super::{discovery, yaml};
use crate::text;

/// The most references that lead from one to the next.
const MAX_HOPS: usize = 8;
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

/// The description of an API, of any kind.
pub struct Document {
    pub(super) kind: Kind,
    /// In OpenAPI's form. For GraphQL it has only the schemas of inputs.
    pub(super) root: Node,
    pub(super) operations: Vec<Operation>,
    /// Where its first file is.
    pub(super) url: Option<Url>,
    /// Where a GraphQL schema is served.
    pub(super) endpoint: Option<Url>,
    /// Each file that was fetched, or the reason why it could not be read.
    pub(super) files: HashMap<Url, Result<Node, String>>,
    pub(super) warning: Option<String>,
}

pub(super) enum Kind {
    OpenApi,
    Discovery,
    Graphql(Types),
}

/// Why a reference leads nowhere.
pub(super) enum Unresolved {
    /// Its file has nothing at that place.
    Absent,
    /// Its file was not fetched. It has no URL if the reference is relative and the document came as a text.
    NotFetched(Option<Url>),
    Unreadable(String),
}

impl Unresolved {
    pub fn reason(&self, reference: &str) -> String {
        let why = match self {
            Self::Absent => "which is not in the document.".to_owned(),
            Self::NotFetched(_) => "another file, which is followed only in an import by URL.".to_owned(),
            Self::Unreadable(reason) => format!("which could not be read. {reason}"),
        };
        format!("It refers to `{}`, {why}", text::line(reference, 200))
    }
}

impl Document {
    /// Reads a document without its other files, which a [`Loader`](super::Loader) gathers.
    pub fn parse(bytes: &[u8]) -> Result<Self, DocumentError> {
        Self::read(bytes)?.with_operations()
    }

    /// Reads the first file, and lists no operations yet.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, DocumentError> {
        let of_types = |types| (graphql::input_types(&types), Kind::Graphql(types));
        let (root, kind) = match read_tree(bytes) {
            Ok(root) if !root.get("openapi").is_null() || !root.get("swagger").is_null() => (root, Kind::OpenApi),
            Ok(root) if discovery::is_discovery(&root) => (discovery::as_openapi(&root)?, Kind::Discovery),
            Err(DocumentError::TooLarge) => return Err(DocumentError::TooLarge),
            other => match other.as_ref().ok().and_then(graphql::from_introspection) {
                Some(types) => of_types(types?),
                None => {
                    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
                    if !graphql::looks_like_sdl(&text) {
                        return Err(other.err().unwrap_or(DocumentError::NotOpenApi));
                    }
                    of_types(graphql::from_sdl(&text)?)
                }
            },
        };
        Ok(Self { kind, root, operations: Vec::new(), url: None, endpoint: None, files: HashMap::new(), warning: None })
    }

    pub fn is_graphql(&self) -> bool {
        matches!(self.kind, Kind::Graphql(_))
    }

    /// Says where a GraphQL schema is served, which the schema itself does not.
    pub fn serve_at(&mut self, endpoint: Url) {
        self.endpoint = Some(endpoint);
    }

    /// Names a file that the document refers to and lacks, if there is one.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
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

    pub(super) fn with_operations(mut self) -> Result<Self, DocumentError> {
        let mut operations = match &self.kind {
            Kind::Graphql(types) => graphql::list_operations(types)?,
            Kind::OpenApi | Kind::Discovery => self.list_routes()?,
        };
        if matches!(self.kind, Kind::Discovery) {
            operations.iter_mut().for_each(Operation::drop_service_from_name);
        }
        let mut uses: HashMap<String, usize> = HashMap::new();
        for operation in &operations {
            *uses.entry(operation.name.clone()).or_default() += 1;
        }
        for operation in operations.iter_mut().filter(|operation| uses[&operation.name] > 1) {
            operation.key = operation.route();
            operation.name = format!("{}_{}", operation.name, operation.fingerprint());
        }
        self.operations = operations;
        Ok(self)
    }

    fn list_routes(&self) -> Result<Vec<Operation>, DocumentError> {
        let mut operations = Vec::new();
        for (path, item) in self.resolve(self.root.get("paths")).map_or(&[][..], Node::entries) {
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
        Ok(operations)
    }

    /// What a chain of `$ref`s ends on.
    pub(super) fn resolve<'a>(&'a self, mut node: &'a Node) -> Result<&'a Node, Inexpressible> {
        for _ in 0..MAX_HOPS {
            let Some(reference) = node.get("$ref").text() else { return Ok(node) };
            node = self.locate(reference).map_err(|lacking| Inexpressible(lacking.reason(reference)))?;
        }
        Err(Inexpressible("Its references go round in a circle.".into()))
    }

    /// What one reference points at.
    pub(super) fn locate(&self, reference: &str) -> Result<&Node, Unresolved> {
        self.locate_within(reference, &mut { MAX_HOPS })
    }

    fn locate_within(&self, reference: &str, hops: &mut usize) -> Result<&Node, Unresolved> {
        *hops = hops.checked_sub(1).filter(|_| reference.len() <= 2 * MAX_PATH_BYTES).ok_or(Unresolved::Absent)?;
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let mut node = if file.is_empty() { &self.root } else { self.file(file)? };
        if pointer.is_empty() && !file.is_empty() {
            return Ok(node);
        }
        for step in pointer.strip_prefix('/').ok_or(Unresolved::Absent)?.split('/') {
            let step = percent_decode_str(step).decode_utf8_lossy().replace("~1", "/").replace("~0", "~");
            // Documents that are split into files point through their own references.
            while let Some(inner) = node.get("$ref").text().filter(|_| !node.has(&step)) {
                node = self.locate_within(inner, hops)?;
            }
            let next = match node {
                Node::List(items) => step.parse().ok().and_then(|at: usize| items.get(at)),
                _ => Some(node.get(&step)).filter(|found| !found.is_null()),
            };
            node = next.ok_or(Unresolved::Absent)?;
        }
        Ok(node)
    }

    /// The references of every file but the first were made full URLs when it was added.
    fn file(&self, name: &str) -> Result<&Node, Unresolved> {
        let url = Url::options().base_url(self.url.as_ref()).parse(name).map_err(|_| Unresolved::NotFetched(None))?;
        match self.files.get(&url) {
            Some(read) => read.as_ref().map_err(|reason| Unresolved::Unreadable(reason.clone())),
            None if matches!(url.scheme(), "http" | "https") => Err(Unresolved::NotFetched(Some(url))),
            None => Err(Unresolved::Absent),
        }
    }
}

/// Reads JSON or YAML, in UTF-8 or, with a byte order mark, UTF-16.
pub(super) fn read_tree(bytes: &[u8]) -> Result<Node, DocumentError> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match text.trim_start().chars().next() {
        Some('<') => Err(DocumentError::WebPage),
        // YAML in flow style also starts so, and forgives a trailing comma.
        Some('{' | '[') => Node::from_json(&text).or_else(|error| match error {
            DocumentError::Syntax(_) => yaml::parse(&text).map_err(|_| error),
            _ => Err(error),
        }),
        _ => yaml::parse(&text),
    }
}
