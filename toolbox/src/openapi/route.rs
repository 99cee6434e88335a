//! Where an operation's request goes: the document's servers, matched to the connection's hosts.

use graft_domain::Setup;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::{Position, Url};

use super::discovery::TEMPLATE;
use super::document::Kind;
use super::tree::{MAX_PATH_BYTES, Node};
use super::{Document, Inexpressible, Operation};
use crate::text;

/// What a path cannot hold as it is, in a URL or in a template literal.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'{').add(b'}').add(b'^').add(b'|');

/// A path for `ctx.fetch`.
pub(super) struct Route {
    /// Absent for the connection's primary host with its base path.
    pub host: Option<String>,
    pub parts: Vec<Part>,
}

pub(super) enum Part {
    /// Percent-encoded.
    Fixed(String),
    Parameter(String),
}

struct Server {
    /// With its port; absent when the server's URL is relative.
    host: Option<String>,
    /// Empty, or from a slash and without one at its end.
    base: String,
}

impl Route {
    /// Where the operation's requests go.
    pub fn find(document: &Document, operation: &Operation, connection: &Setup) -> Result<Self, Inexpressible> {
        let template = operation.node.get(TEMPLATE).text().filter(|_| matches!(document.kind, Kind::Discovery));
        Self::of_path(document, operation, template.unwrap_or(&operation.path), connection)
    }

    /// Where a GraphQL endpoint is. One that is not known is taken to be at the usual path.
    pub fn of_endpoint(endpoint: Option<&Url>, connection: &Setup) -> Self {
        let Some(url) = endpoint else { return Self { host: None, parts: split_template("/graphql") } };
        match url[..Position::AfterPath].strip_prefix(&connection.primary_host).filter(|rest| rest.starts_with('/')) {
            Some(rest) => Self { host: None, parts: split_template(rest) },
            None => Self { host: Server::at(url.as_str()).host, parts: split_template(url.path()) },
        }
    }

    /// Where this spelling of the operation's path leads.
    pub fn of_path(
        document: &Document,
        operation: &Operation,
        path: &str,
        connection: &Setup,
    ) -> Result<Self, Inexpressible> {
        let primary = Server::at(&connection.primary_host);
        let (host, base) = choose_server(document, operation, connection, &primary)?;
        // Some documents tell operations on one path apart by a fragment.
        let own = format!("/{}", path.split('#').next().unwrap_or_default().trim_start_matches('/'));
        let whole = format!("{base}{own}");
        let is_outside = !primary.holds(&whole) && has_operations_under(document, &primary);
        let host = host.or_else(|| primary.host.clone().filter(|_| is_outside));
        let path = match whole.strip_prefix(&primary.base) {
            _ if host.is_some() => &whole,
            Some(rest) if rest.starts_with('/') => rest,
            // The connection's base path stands in for the document's.
            _ => &own,
        };
        let is_dots = |segment: &str| matches!(segment.to_ascii_lowercase().replace("%2e", ".").as_str(), "." | "..");
        if path.starts_with("//") || path.split(['/', '?']).any(is_dots) {
            return Err(Inexpressible("Its path has an empty, `.` or `..` segment.".into()));
        }
        Ok(Self { host, parts: split_template(path) })
    }

    /// The path as a rule spells it, with each parameter between braces.
    pub fn template(&self) -> String {
        let parts = self.parts.iter().map(|part| match part {
            Part::Fixed(text) => text.replace('*', "%2A"),
            Part::Parameter(name) => format!("{{{}}}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")),
        });
        parts.collect()
    }

    /// The names between braces.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Parameter(name) => Some(name.as_str()),
            Part::Fixed(_) => None,
        })
    }
}

/// The host, unless it is the primary one, and the base path.
fn choose_server(
    document: &Document,
    operation: &Operation,
    connection: &Setup,
    primary: &Server,
) -> Result<(Option<String>, String), Inexpressible> {
    let general = general_servers(&document.root);
    let own = [&operation.node, &operation.path_item].into_iter().map(listed_servers).find(|own| !own.is_empty());
    let servers = own.as_ref().unwrap_or(&general);
    let at_primary = || servers.iter().filter(|server| server.host == primary.host);
    if let Some(server) = at_primary().find(|server| server.base == primary.base).or_else(|| at_primary().next()) {
        return Ok((None, server.base.clone()));
    }
    let others: Vec<_> = connection.hosts.iter().filter_map(|origin| Server::at(origin).host).collect();
    if let Some(server) = servers.iter().find(|server| server.host.as_ref().is_some_and(|host| others.contains(host))) {
        return Ok((server.host.clone(), server.base.clone()));
    }
    // The connection's host replaces the document's general one, as a self-hosted copy needs. It does not replace a
    // host that only this operation names.
    match servers.first() {
        Some(Server { host: Some(host), .. }) if !general.iter().any(|usual| usual.host.as_ref() == Some(host)) => {
            Err(Inexpressible(format!("It is served by {host}, which is not one of the connection's hosts.")))
        }
        first => Ok((None, first.map(|server| server.base.clone()).unwrap_or_default())),
    }
}

/// Whether the document itself puts operations at the connection's host and base path. Then that path stands in for
/// no other, and an operation beside it is reached from the host's root. Google's services share hosts, so their paths
/// always are.
fn has_operations_under(document: &Document, primary: &Server) -> bool {
    general_servers(&document.root).iter().filter(|server| server.host == primary.host).any(|server| {
        matches!(document.kind, Kind::Discovery)
            || document.operations.iter().any(|operation| primary.holds(&format!("{}{}", server.base, operation.path)))
    })
}

fn general_servers(root: &Node) -> Vec<Server> {
    if root.get("swagger").is_null() {
        return listed_servers(root);
    }
    let [host, base] = ["host", "basePath"].map(|key| short_text(root.get(key)).unwrap_or_default());
    vec![Server { host: Server::at(&format!("//{host}")).host, base: base_path(base) }]
}

fn listed_servers(owner: &Node) -> Vec<Server> {
    let server = |server: &Node| {
        let filled = split_braces(short_text(server.get("url"))?).into_iter().map(|part| match part {
            Part::Fixed(text) => text,
            Part::Parameter(name) => match server.get("variables").get(&name).get("default").scalar() {
                Some(serde_json::Value::String(text)) => text,
                Some(serde_json::Value::Number(number)) => number.to_string(),
                _ => name,
            },
        });
        Some(Server::at(&filled.collect::<String>()))
    };
    owner.get("servers").items().iter().take(50).filter_map(server).collect()
}

impl Server {
    fn holds(&self, path: &str) -> bool {
        path.strip_prefix(self.base.as_str()).is_some_and(|rest| rest.starts_with('/'))
    }

    fn at(url: &str) -> Self {
        let url = url.trim();
        let url = if url.starts_with("//") { format!("https:{url}") } else { url.to_owned() };
        match Url::parse(&url) {
            Ok(url) if url.has_host() => Self {
                host: Some(text::line(&url[Position::BeforeHost..Position::AfterPort], 260)),
                base: base_path(url.path()),
            },
            _ if url.starts_with('/') => Self { host: None, base: base_path(&url) },
            // A host without its scheme, a placeholder for one, or `./v1`: the path starts at the next slash.
            _ => {
                let rest = url.split_once("://").map_or(&*url, |(_, rest)| rest);
                Self { host: None, base: base_path(rest.split_once('/').map_or("", |(_, path)| path)) }
            }
        }
    }
}

fn short_text(node: &Node) -> Option<&str> {
    node.text().filter(|text| text.len() <= MAX_PATH_BYTES)
}

fn base_path(path: &str) -> String {
    let path = path.split(['?', '#']).next().unwrap_or_default();
    path.trim().split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}

fn split_template(path: &str) -> Vec<Part> {
    let encode = |part| match part {
        Part::Fixed(text) => Part::Fixed(utf8_percent_encode(&text, ESCAPED).to_string()),
        parameter => parameter,
    };
    split_braces(path).into_iter().map(encode).collect()
}

fn split_braces(mut template: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = template.split_once('{')
        && let Some((name, after)) = rest.split_once('}')
    {
        parts.extend([Part::Fixed(before.into()), Part::Parameter(name.into())]);
        template = after;
    }
    parts.push(Part::Fixed(template.into()));
    parts
}
