//! The extractors with which a handler reads a request. Each rejects bad input with a [`Problem`].

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use encoding_rs::Encoding;
use graft_actors::AgentChange;
use graft_actors::accounts::AuthenticatedPerson;
use graft_storage::{Agent, AgentId, Connection, ConnectionId, PersonId, Reader, Tool};
use http::StatusCode;
use http::header::AUTHORIZATION;
use http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Problem;
use crate::App;

/// The person who sent a valid operator token. Its lookups find only that person's records.
pub struct Operator {
    pub app: App,
    pub caller: AuthenticatedPerson,
}

impl Operator {
    pub fn person(&self) -> PersonId {
        self.caller.person.id
    }

    /// Returns a reader for one query of the store.
    pub fn read(&self) -> Reader<'_> {
        self.app.graft.read()
    }

    pub async fn agent(&self, id: AgentId) -> Result<Agent, Problem> {
        self.read().agent(self.person(), id).await?.ok_or_else(|| Problem::not_found("agent"))
    }

    pub async fn change_agent(&self, id: AgentId, change: AgentChange) -> Result<Agent, Problem> {
        Ok(self.app.graft.change_agent(self.person(), id, change).await?)
    }

    pub async fn connection(&self, id: ConnectionId) -> Result<Connection, Problem> {
        self.read().connection(self.person(), id).await?.ok_or_else(|| Problem::not_found("connection"))
    }

    /// The tool with this id or wire name.
    pub async fn tool(&self, name: &str) -> Result<Tool, Problem> {
        let tool = match name.parse() {
            Ok(id) => self.read().tool(self.person(), id).await?,
            Err(_) => self.read().tool_named(self.person(), name).await?,
        };
        tool.ok_or_else(|| Problem::not_found("tool"))
    }
}

impl FromRequestParts<App> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let rejection = || {
            let detail =
                "This needs an operator token: send `Authorization: Bearer` with one from POST /api/v1/tokens.";
            Problem::new(StatusCode::UNAUTHORIZED, detail)
        };
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(rejection)?;
        Ok(Self { caller: app.accounts.operator(token).await?.ok_or_else(rejection)?, app: app.clone() })
    }
}

/// The path's parameters. A malformed id gives 404, like an id that no record has.
pub struct PathParams<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for PathParams<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let rejection = |_| Problem::new(StatusCode::NOT_FOUND, "There is no such record. An id is 32 hex digits.");
        Path::from_request_parts(parts, app).await.map(|Path(value)| Self(value)).map_err(rejection)
    }
}

/// The query string. A parameter with an empty value counts as absent.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let pairs = parts.uri.query().unwrap_or_default().split('&').filter(|pair| !pair.ends_with('='));
        let uri = format!("/?{}", pairs.collect::<Vec<_>>().join("&")).parse().unwrap_or_default();
        let query = axum::extract::Query::try_from_uri(&uri).map_err(|error| error.body_text());
        let rejection =
            |text: String| Problem::invalid(text.replace("Failed to deserialize query string", "In the query"));
        query.map(|query| Self(query.0)).map_err(rejection)
    }
}

/// A JSON body. An empty body counts as `{}`.
///
/// Any content type is accepted: a browser never adds a bearer token by itself, so a cross-site form cannot use it.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let bytes = Bytes::from_request(request, app).await.map_err(|error| match error.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Problem::new(status, "The body is past this route's limit, mostly 4 MiB.")
            }
            status => Problem::new(status, "The body did not arrive whole."),
        })?;
        let bytes = without_bom(&bytes);
        let value: Value = serde_json::from_slice(if bytes.trim_ascii().is_empty() { b"{}" } else { bytes })
            .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("The body is not JSON: {error}.")))?;
        if depth(&value) > MAX_BODY_DEPTH {
            return Err(Problem::invalid(format!("The body is nested more than {MAX_BODY_DEPTH} deep.")));
        }
        if !value.is_object() {
            return Err(Problem::invalid("The body must be a JSON object."));
        }
        from_json(value).map(Self)
    }
}

/// Deserialises a body or a part of one. The error names the field, and never repeats a value, which may be a secret.
pub(super) fn from_json<T: DeserializeOwned>(value: Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let field = error.path().to_string();
        let cause = error.inner().to_string();
        let cause = match cause.rsplit_once(", expected ") {
            Some((_, expected)) if cause.starts_with("invalid ") => format!("expected {expected}"),
            _ => cause,
        };
        match field.as_str() {
            "." => Problem::invalid(format!("In the body: {cause}.")),
            _ => Problem::invalid(format!("`{field}`: {cause}.")).with("field", field),
        }
    })
}

/// Skips the byte order mark that some editors write, as [RFC 8259](https://www.rfc-editor.org/rfc/rfc8259#section-8.1) allows.
pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    Encoding::for_bom(bytes).map_or(bytes, |(_, length)| &bytes[length..])
}

/// Returns how deeply a value is nested. The JSON parser's own depth limit bounds this recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub(super) const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_BODY_DEPTH: usize = 64;
