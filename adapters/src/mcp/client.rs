//! Who sent a request, and what all requests share.

use std::sync::Arc;

use axum::response::sse::Event;
use graft_actors::{AgentDoor, AgentHandle};
use graft_domain::AgentId;
use http::HeaderMap;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::list_changes::ListChanges;
use super::refusal::HttpRefusal;
use super::sessions::{Session, Sessions};
use super::signals::Signals;
use crate::headers::{bearer, header};
use crate::hosts::AllowedHosts;
use crate::oauth::challenge;

/// The state of the endpoint.
pub(super) struct Endpoint {
    pub(super) door: AgentDoor,
    pub(super) allowed_hosts: AllowedHosts,
    pub(super) signals: Signals,
    pub(super) sessions: Sessions,
    pub(super) lists: ListChanges,
}

/// Who sent a request: the proof that its host, its token and its session were checked.
#[derive(Clone)]
pub(super) struct Client {
    pub(super) endpoint: Arc<Endpoint>,
    pub(super) handle: AgentHandle,
    pub(super) session: Option<Session>,
}

impl Client {
    pub(super) async fn admit(endpoint: Arc<Endpoint>, headers: &HeaderMap) -> Result<Self, HttpRefusal> {
        endpoint.allowed_hosts.check(headers).map_err(HttpRefusal::Host)?;
        let refuse =
            |had_token| HttpRefusal::Token(challenge(&endpoint.door.issuer(header(headers, "host")), had_token));
        let token = bearer(headers).ok_or_else(|| refuse(false))?;
        let handle = endpoint.door.authenticate(token).await?.ok_or_else(|| refuse(true))?;
        Ok(Self { endpoint, handle, session: None })
    }

    /// Attaches the session that the request names. A request without one is served too, but without cards or cancels.
    pub(super) async fn in_session(mut self, headers: &HeaderMap) -> Result<Self, HttpRefusal> {
        let stateless = header(headers, VERSION).is_some_and(|version| version >= FIRST_STATELESS);
        if let Some(id) = header(headers, SESSION).filter(|_| !stateless) {
            self.session =
                Some(self.endpoint.sessions.find(self.agent_id(), id).await?.ok_or(HttpRefusal::SessionGone)?);
        }
        Ok(self)
    }

    pub(super) fn agent_id(&self) -> AgentId {
        self.handle.agent().id
    }

    pub(super) fn door(&self) -> &AgentDoor {
        &self.endpoint.door
    }
}

/// What the handler knows of the request beyond its message.
#[derive(Clone)]
pub(super) struct Context {
    pub(super) client: Client,
    /// This is cancelled when the client cancels the call or drops its connection, and when the response is complete.
    pub(super) over: CancellationToken,
    /// This is cancelled only by the client's `notifications/cancelled`.
    pub(super) cancelled: CancellationToken,
    /// This takes the messages that are sent before the result. It is absent if the client accepts no stream.
    pub(super) outbox: Option<mpsc::UnboundedSender<Event>>,
    /// This is the request's tracing span. It is passed along because rmcp runs the handler in a task of its own.
    pub(super) span: tracing::Span,
}

pub(super) const SESSION: &str = "mcp-session-id";
pub(super) const VERSION: &str = "mcp-protocol-version";
/// This is the first MCP revision without sessions. Revisions are dates, so they compare as text.
pub(super) const FIRST_STATELESS: &str = "2026-07-28";
