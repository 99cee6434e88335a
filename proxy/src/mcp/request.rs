//! Makes the checked request for each message to an MCP server.

use bytes::Bytes;
use graft_domain::rule::Permit;
use graft_domain::{Connection, Effect, Failure, Reason, Setup};
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::headers::ParamHeaders;
use crate::event_stream::{Awaited, ServerRequest};
use crate::request::{VendorRequest, headers, reaches};
use crate::{CheckedRead, CheckedRequest, CheckedWrite, FileBody, MAX_BODY_BYTES, Reach, Reply};

/// What Graft has agreed with one server.
#[derive(Clone, Debug)]
pub struct Session {
    url: Url,
    id: Option<String>,
    /// This is absent until the handshake has settled it.
    revision: Option<&'static str>,
}

/// A message that runs no tool. It needs no permit, and may be sent again.
pub enum Plain<'a> {
    Initialize,
    Initialized,
    /// The revisions without a handshake have this in place of `Initialize`.
    Discover,
    ListTools {
        cursor: Option<&'a str>,
    },
    /// Grants a ping, and refuses any other request of the server.
    Answer(&'a ServerRequest),
    /// Asks for the rest of a stream that the server has ended early.
    Resume {
        after_event: &'a str,
    },
}

impl Session {
    /// The state before the handshake.
    pub fn unopened(setup: &Setup) -> Result<Self, Failure> {
        let url = setup.mcp_url.as_deref().ok_or_else(|| Failure::internal("this connection is to no MCP server"))?;
        Ok(Self { url: url.parse().map_err(Failure::internal)?, id: None, revision: None })
    }

    /// The session that a server opened with this reply to `initialize`, in which it chose `revision`.
    pub fn opened(self, reply: &Reply, revision: &str) -> Result<Self, Failure> {
        let Some(revision) = REVISIONS.into_iter().find(|known| *known == revision) else {
            let message = format!("The MCP server speaks the revision {revision:.20}, which Graft does not.");
            return Err(Failure::new(Reason::VendorError, message));
        };
        Ok(Self { id: reply.header("mcp-session-id").map(str::to_owned), revision: Some(revision), ..self })
    }

    /// The state for a server that has no handshake, since each request says all that it needs.
    pub fn stateless(self) -> Self {
        Self { id: None, revision: Some(STATELESS), ..self }
    }

    pub fn is_stateless(&self) -> bool {
        self.revision == Some(STATELESS)
    }

    /// Whether this reply may mean that the server no longer knows the session. MCP says 404, and many answer 400.
    pub fn may_have_ended(&self, reply: &Reply) -> bool {
        self.id.is_some() && matches!(reply.status, 400 | 404)
    }

    /// Follows a redirect that only adds a final slash or takes it away, as many web frameworks send. No other is followed.
    pub fn redirected(&self, reply: &Reply) -> Option<Self> {
        let target = self.url.join(reply.header("location").filter(|_| (300..400).contains(&reply.status))?).ok()?;
        let own = self.url.path();
        let other = own.strip_suffix('/').map_or_else(|| format!("{own}/"), str::to_owned);
        let mut url = self.url.clone();
        url.set_path(&other);
        (target.path() == other).then(|| Self { url, ..self.clone() })
    }

    /// The read that sends a plain message. `awaited` gives a request its id.
    pub fn read(&self, connection: &Connection, plain: &Plain, awaited: &Awaited) -> Result<CheckedRead, Failure> {
        let message = self.plain(plain, awaited.id)?;
        self.checked(connection, message, Effect::Read, awaited).map(CheckedRead)
    }

    /// The call of the permit's own tool. It is a write, unless the owner trusts the tool's mark on this connection.
    pub fn call(
        &self,
        permit: &Permit,
        arguments: &Value,
        param_headers: &ParamHeaders,
        awaited: &Awaited,
    ) -> Result<CheckedRequest, Failure> {
        let served = permit.tool().current.served.as_ref();
        let name = &served.ok_or_else(|| Failure::internal("this tool is no MCP server's"))?.name;
        let mut message = self.request(awaited.id, "tools/call", json!({"name": name, "arguments": arguments}));
        if self.is_stateless() {
            message.headers.extend(param_headers.for_call(name, arguments));
        }
        let request = self.checked(permit.connection(), message, permit.served_effect(), awaited)?;
        Ok(match request.is_write() {
            true => CheckedRequest::Write(CheckedWrite(request)),
            false => CheckedRequest::Read(CheckedRead(request)),
        })
    }

    pub(super) fn plain(&self, plain: &Plain, id: u64) -> Result<HttpMessage, Failure> {
        Ok(match plain {
            Plain::Initialize => {
                let params =
                    json!({"protocolVersion": NEWEST_WITH_HANDSHAKE, "capabilities": {}, "clientInfo": client()});
                self.request(id, "initialize", params)
            }
            Plain::Initialized => self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})),
            Plain::Discover => self.request(id, "server/discover", json!({})),
            Plain::ListTools { cursor: None } => self.request(id, "tools/list", json!({})),
            Plain::ListTools { cursor } => self.request(id, "tools/list", json!({"cursor": cursor})),
            Plain::Answer(ServerRequest { id, wants }) => {
                let id: Value = serde_json::from_str(id.get()).map_err(|_| unreadable_id())?;
                self.post(&match wants {
                    None => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
                    Some(_) => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": REFUSAL}}),
                })
            }
            Plain::Resume { after_event } => {
                let headers = self.headers(&[("accept", "text/event-stream"), ("last-event-id", after_event)]);
                HttpMessage { method: Method::GET, headers, body: Bytes::new() }
            }
        })
    }

    fn request(&self, id: u64, method: &str, mut params: Value) -> HttpMessage {
        if self.is_stateless() {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": client(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let mut request = json!({"jsonrpc": "2.0", "id": id, "method": method});
        request["params"] = params;
        let mut message = self.post(&request);
        message.headers.extend(self.is_stateless().then(|| ("mcp-method".to_owned(), method.to_owned())));
        message
    }

    fn post(&self, message: &Value) -> HttpMessage {
        let kinds = [("content-type", "application/json"), ("accept", "application/json, text/event-stream")];
        HttpMessage { method: Method::POST, headers: self.headers(&kinds), body: message.to_string().into() }
    }

    fn headers(&self, own: &[(&str, &str)]) -> Vec<(String, String)> {
        let id = self.id.as_deref().map(|id| ("mcp-session-id", id));
        let revision = self.revision.map(|revision| ("mcp-protocol-version", revision));
        own.iter().copied().chain(id).chain(revision).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    fn checked(
        &self,
        connection: &Connection,
        HttpMessage { method, headers, body }: HttpMessage,
        effect: Effect,
        awaited: &Awaited,
    ) -> Result<VendorRequest, Failure> {
        if !reaches(&connection.setup, &self.url) {
            return Err(Failure::new(Reason::HostNotAllowed, "The MCP server is not on the connection's host."));
        }
        if body.len() > MAX_BODY_BYTES {
            return Err(Failure::new(Reason::TooLarge, "A call to an MCP server is limited to 10 MiB."));
        }
        Ok(VendorRequest {
            reach: Reach::for_reads(connection),
            method,
            url: self.url.clone(),
            headers: headers::forwarded(&headers, &connection.setup.scheme, "")?,
            body,
            files: FileBody::default(),
            manual_redirect: true,
            effect,
            awaited: Some(awaited.clone()),
        })
    }
}

pub(super) struct HttpMessage {
    pub method: Method,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
}

fn client() -> Value {
    json!({"name": "graft", "version": env!("CARGO_PKG_VERSION")})
}

fn unreadable_id() -> Failure {
    Failure::new(Reason::VendorError, "The MCP server made a request whose id cannot be read.")
}

const STATELESS: &str = "2026-07-28";
const NEWEST_WITH_HANDSHAKE: &str = "2025-11-25";
/// Some servers name the oldest revision although they speak Streamable HTTP, which came after it.
const REVISIONS: [&str; 5] = [STATELESS, NEWEST_WITH_HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05"];
const REFUSAL: &str = "Graft passes no request of a server on to an agent or a person.";
