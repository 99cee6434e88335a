//! Sends server-sent events in a way that works through nginx with its default settings.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};

/// A response that streams `events`, with a comment whenever it has been quiet for 15 s.
pub(super) fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let stream = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    ([UNBUFFERED], stream).into_response()
}

/// The event that carries one JSON-RPC message.
pub(super) fn message(json: impl AsRef<str>) -> Event {
    Event::default().event("message").data(json)
}

pub(super) fn notification(method: &str, params: Value) -> Event {
    message(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string())
}

pub(super) fn tools_changed() -> Event {
    notification("notifications/tools/list_changed", json!({}))
}

pub(super) const UNBUFFERED: (&str, &str) = ("x-accel-buffering", "no");
const KEEP_ALIVE: Duration = Duration::from_secs(15);
