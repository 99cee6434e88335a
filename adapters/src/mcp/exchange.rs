//! One POST, from its body to its response: plain JSON, or a stream once something must go out before the result.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Request, StatusCode};
use rmcp::transport::streamable_http_server::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::card_replies::take_reply;
use super::client::{Client, Context, SESSION};
use super::envelope::Envelope;
use super::handler::Handler;
use super::intake::{ReservedBytes, read_body};
use super::listen::Baseline;
use super::refusal::HttpRefusal;
use super::sessions::declares_forms;
use super::signals::Listening;
use super::sse;

/// The service that speaks the protocol.
pub(super) type Rmcp = Arc<StreamableHttpService<Handler, NeverSessionManager>>;

pub(super) async fn post(rmcp: Rmcp, client: Client, mut parts: Parts, body: Body) -> Result<Response, HttpRefusal> {
    let (body, room) = read_body(&client.handle, body).await?;
    let envelope = Envelope::read(&body);
    if envelope.method.as_deref() == Some("initialize") {
        let capabilities = envelope.params.as_ref().and_then(|params| params.capabilities.as_ref());
        let client_name = envelope.params.as_ref().and_then(|params| params.client_info.as_ref()?["name"].as_str());
        let shows_forms = capabilities.is_some_and(declares_forms);
        let session = client.endpoint.sessions.begin(client.agent_id(), shows_forms, client_name.unwrap_or_default());
        let response = Exchange::begin(rmcp, client, parts, body.clone(), None).finish().await;
        return Ok(if response.status().is_success() {
            ([(SESSION, session)], response).into_response()
        } else {
            response
        });
    }
    let client = client.in_session(&parts.headers).await?;
    match (envelope.method.as_deref(), &envelope.id) {
        (None, Some(id)) if envelope.is_reply() => take_reply(&client, id, envelope.result.as_ref()).await?,
        (Some("notifications/cancelled"), None) => cancel(&client, &envelope).await,
        (Some("tools/call"), Some(id)) => {
            let body = envelope.mended(&body).map_err(|limit| HttpRefusal::Arguments { request: id.clone(), limit })?;
            let exchange = Exchange { _room: Some(room), ..Exchange::begin(rmcp, client, parts, body, Some(id)) };
            return Ok(exchange.respond().await);
        }
        (Some("subscriptions/listen"), Some(_)) => {
            parts.extensions.insert(Baseline::of(&client).await?);
            return Ok(Exchange::begin(rmcp, client, parts, body.clone(), None).finish().await);
        }
        _ => return Ok(Exchange::begin(rmcp, client, parts, body.clone(), None).finish().await),
    }
    Ok(StatusCode::ACCEPTED.into_response())
}

async fn cancel(client: &Client, envelope: &Envelope<'_>) {
    let request = envelope.params.as_ref().and_then(|params| params.request_id.as_ref());
    if let (Some(session), Some(request)) = (&client.session, request) {
        client.endpoint.signals.send(session.cancel_signal(request)).await;
    }
}

/// A request that rmcp is working on. Dropping it cancels the call.
struct Exchange {
    reply: BoxFuture<'static, Response>,
    outbox: mpsc::UnboundedReceiver<Event>,
    streams: bool,
    _cancel: (DropGuard, Option<[Listening; 2]>),
    /// The body's memory stays reserved here, because a streamed call keeps its body after [`post`] returns.
    _room: Option<ReservedBytes>,
}

impl Exchange {
    fn begin(rmcp: Rmcp, client: Client, mut parts: Parts, body: Bytes, call: Option<&Value>) -> Self {
        let endpoint = client.endpoint.clone();
        let listening = client.session.as_ref().zip(call).map(|(session, id)| {
            [session.cancel_signal(id), session.drop_signal(id)].map(|signal| endpoint.signals.listen(signal))
        });
        let [cancelled, dropped] = [0, 1]
            .map(|which| listening.as_ref().map_or_else(CancellationToken::new, |both| both[which].child_token()));
        let over = cancelled.child_token();
        let streams = accepts_streams(&parts);
        let (sender, outbox) = mpsc::unbounded_channel();
        parts.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let span = tracing::Span::current();
        parts.extensions.insert(Context {
            client,
            over: over.clone(),
            cancelled,
            outbox: streams.then_some(sender),
            span,
        });
        let request = Request::from_parts(parts, Body::from(body));
        let end_if_dropped = over.clone();
        let reply = async move {
            let mut handling = std::pin::pin!(rmcp.handle(request));
            if let Some(response) = dropped.run_until_cancelled(&mut handling).await {
                return response.map(Body::new);
            }
            end_if_dropped.cancel();
            handling.await.map(Body::new)
        }
        .boxed();
        Self { reply, outbox, streams, _cancel: (over.drop_guard(), listening), _room: None }
    }

    /// Awaits rmcp's response. If that is a stream, it adds the header that turns off a proxy's buffering.
    async fn finish(self) -> Response {
        let response = self.reply.await;
        match response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
            true => ([sse::UNBUFFERED], response).into_response(),
            false => response,
        }
    }

    async fn respond(mut self) -> Response {
        let first = tokio::select! {
            biased;
            Some(event) = self.outbox.recv() => event,
            response = &mut self.reply => return response,
            () = tokio::time::sleep(LONGEST_SILENCE), if self.streams => Event::default().comment("waiting"),
        };
        sse::respond(stream::iter([first]).chain(stream::unfold(Some(self), Self::next_event)))
    }

    async fn next_event(exchange: Option<Self>) -> Option<(Event, Option<Self>)> {
        let mut exchange = exchange?;
        let response = tokio::select! {
            biased;
            Some(event) = exchange.outbox.recv() => return Some((event, Some(exchange))),
            response = &mut exchange.reply => response,
        };
        let result = to_bytes(response.into_body(), usize::MAX).await.ok()?;
        Some((sse::message(String::from_utf8_lossy(&result)), None))
    }
}

fn accepts_streams(parts: &Parts) -> bool {
    let mut accepted = parts.headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    accepted.any(|value| value.to_ascii_lowercase().contains("text/event-stream"))
}

/// nginx gives up on a response after 60 s of silence. A call that may reach that becomes a stream with keep-alives.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
