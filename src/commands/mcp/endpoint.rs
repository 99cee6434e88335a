//! One HTTP exchange with `/mcp`, and the session that it is made in.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt as _};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use sse_stream::SseStream;
use url::Url;

use super::message::Message;
use crate::commands::client::{http_client, root_cause};
use crate::error::Result;

pub(super) struct Endpoint {
    url: Url,
    bearer: HeaderValue,
    http: reqwest::Client,
    session: Mutex<Option<Session>>,
    /// Requests that find the session gone take this lock, so that only one begins the next.
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Session {
    id: HeaderValue,
    revision: String,
    /// The client's `initialize`, with which another session can be begun.
    opening: Message,
}

/// What the server sends in reply to one request. It ends early if the connection is cut.
pub(super) type Events = BoxStream<'static, Event>;

pub(super) struct Event {
    /// A stream can be resumed after an event that has an id.
    pub(super) id: Option<String>,
    pub(super) message: Option<Message>,
}

/// Why an exchange brought no events.
pub(super) enum Fault {
    /// There was no connection, so the server has seen nothing.
    NotSent(String),
    /// The server may have acted on the request.
    NoReply,
    /// The server said no, with this JSON-RPC error if it gave one.
    Refused(StatusCode, Option<Value>),
}

impl Endpoint {
    pub(super) fn new(server: &Url, token: &str) -> Result<Self> {
        let bearer = HeaderValue::from_str(&format!("Bearer {}", token.trim_start_matches("Bearer ")));
        let mut bearer = bearer.map_err(|_| "GRAFT_AGENT_TOKEN holds a character that no token has")?;
        bearer.set_sensitive(true);
        let url = server.join("/mcp")?;
        Ok(Self { http: http_client(&url)?, url, bearer, session: Mutex::default(), renewing: Default::default() })
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn has_session(&self) -> bool {
        self.session().is_some()
    }

    pub(super) async fn post(&self, message: &Message) -> std::result::Result<Events, Fault> {
        if message.is("initialize") {
            return self.initialize(message).await;
        }
        self.in_session(|| self.posting(message)).await
    }

    /// Opens the stream of the server's own messages, or resumes the stream that had this event.
    pub(super) async fn get(&self, last_event: Option<&str>) -> std::result::Result<Events, Fault> {
        let request = || match last_event {
            Some(id) => self.request(Method::GET).header("last-event-id", id),
            None => self.request(Method::GET),
        };
        self.in_session(request).await
    }

    pub(super) async fn end_session(&self) {
        let session = self.session().take();
        if session.is_some() {
            send(with(self.request(Method::DELETE), session.as_ref()).timeout(Duration::from_secs(2))).await.ok();
        }
    }

    /// A session outlives a restart, but not a new key. The server then answers 404 before it does anything, so the
    /// request can be sent again in a new session.
    async fn in_session(&self, request: impl Fn() -> RequestBuilder) -> std::result::Result<Events, Fault> {
        let session = self.session().clone();
        let sent = send(with(request(), session.as_ref())).await;
        let (Err(Fault::Refused(StatusCode::NOT_FOUND, Some(_))), Some(gone)) = (&sent, session) else {
            return sent.map(events);
        };
        let renewed = {
            let _turn = self.renewing.lock().await;
            let is_still_gone = self.session().as_ref().is_some_and(|session| session.id == gone.id);
            if is_still_gone && self.initialize(&gone.opening).await.is_err() {
                return Err(Fault::NotSent("it gave no new session".to_owned()));
            }
            self.session().clone()
        };
        send(with(request(), renewed.as_ref())).await.map(events)
    }

    async fn initialize(&self, opening: &Message) -> std::result::Result<Events, Fault> {
        let response = send(self.posting(opening)).await?;
        let id = response.headers().get(SESSION).cloned();
        let reply = events(response).next().await.and_then(|event| event.message).ok_or(Fault::NoReply)?;
        let parsed: Value = serde_json::from_str(&reply.text).unwrap_or_default();
        if let Some((id, revision)) = id.zip(parsed["result"]["protocolVersion"].as_str()) {
            *self.session() = Some(Session { id, revision: revision.to_owned(), opening: opening.clone() });
        }
        Ok(stream::iter([Event { id: None, message: Some(reply) }]).boxed())
    }

    fn posting(&self, message: &Message) -> RequestBuilder {
        let mut request = self.request(Method::POST).header(CONTENT_TYPE, "application/json");
        if let Some(revision) = message.own_revision() {
            let name = message.params.as_ref().and_then(|params| params.name.as_ref()?.as_str());
            for (header, value) in
                [(VERSION, Some(revision)), ("mcp-method", message.method.as_deref()), ("mcp-name", name)]
            {
                if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
                    request = request.header(header, value);
                }
            }
        }
        request.body(message.text.clone())
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, self.url.clone()).header(AUTHORIZATION, self.bearer.clone());
        request.header(ACCEPT, "application/json, text/event-stream")
    }

    fn session(&self) -> MutexGuard<'_, Option<Session>> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn with(request: RequestBuilder, session: Option<&Session>) -> RequestBuilder {
    match session {
        Some(session) => request.header(SESSION, session.id.clone()).header(VERSION, session.revision.as_str()),
        None => request,
    }
}

async fn send(request: RequestBuilder) -> std::result::Result<Response, Fault> {
    let response = match request.send().await {
        Ok(response) => response,
        Err(error) if error.is_connect() => return Err(Fault::NotSent(root_cause(&error))),
        Err(_) => return Err(Fault::NoReply),
    };
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    match response.text().await.ok().as_deref().and_then(Message::parse).and_then(|reply| reply.error) {
        // A proxy in front of Graft answers so whether or not it had passed the request on.
        None if status.is_server_error() => Err(Fault::NoReply),
        error => Err(Fault::Refused(status, error.filter(Value::is_object))),
    }
}

fn events(response: Response) -> Events {
    if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        let whole =
            async { Event { id: None, message: response.text().await.ok().as_deref().and_then(Message::parse) } };
        return stream::once(whole).boxed();
    }
    SseStream::from_bytes_stream(response.bytes_stream())
        .scan((), |(), event| std::future::ready(event.ok()))
        .map(|event| Event { id: event.id, message: event.data.as_deref().and_then(Message::parse) })
        .boxed()
}

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
