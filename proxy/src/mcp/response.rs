//! Finds the response to a request in a server's masked reply.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Reply;
use crate::event_stream::{Awaited, Event, Events, Message, is_event_stream, wanted_by};

/// What one reply holds for the request that it answers.
#[derive(Debug, Default)]
pub struct Heard {
    /// This is absent if the reply has no response to the request.
    pub response: Option<Result<Box<RawValue>, RpcError>>,
    /// The id of the stream's last event, after which it can be resumed.
    pub last_event: Option<String>,
    /// How long the server wants Graft to wait before that.
    pub retry: Option<Duration>,
    /// The server said that its list of tools has changed.
    pub tools_changed: bool,
}

/// A JSON-RPC error, in the server's words.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
}

impl Heard {
    pub fn of(reply: &Reply, awaited: &Awaited) -> Self {
        let mut heard = Self::default();
        if reply.header("content-type").is_some_and(|kind| is_event_stream(kind.as_bytes())) {
            let mut events = Events::default();
            while let Some(event) = events.next_in(&reply.body) {
                heard.add_event(event, awaited);
            }
            // An event that was cut short has not been received, so its id must not be the one to resume after.
            heard.add_messages(&events.finish(&reply.body).data, awaited);
        } else {
            heard.add_messages(&reply.body, awaited);
        }
        heard
    }

    fn add_event(&mut self, event: Event, awaited: &Awaited) {
        self.add_messages(&event.data, awaited);
        self.last_event = event.id.or(self.last_event.take());
        self.retry = event.retry_ms.map(Duration::from_millis).or(self.retry);
    }

    fn add_messages(&mut self, json: &[u8], awaited: &Awaited) {
        for message in Message::all_in(json) {
            self.tools_changed |= message.method.as_deref() == Some("notifications/tools/list_changed");
            let is_response = message.responds_to(awaited.id);
            let response = match (message.result, message.error) {
                // A server that turns a request down before reading it gives no id.
                (_, Some(error)) if is_response || message.id.is_none() => Err(RpcError::of(error)),
                (Some(result), None) if is_response => Ok(result.to_owned()),
                _ => continue,
            };
            if is_response || self.response.is_none() {
                self.response = Some(response);
            }
        }
    }
}

impl RpcError {
    fn of(error: &RawValue) -> Self {
        serde_json::from_str(error.get()).unwrap_or_else(|_| Self { code: 0, message: error.get().to_owned() })
    }
}

/// Says what the `inputRequests` of an unfinished result want, which is how a server asks since the revision 2026-07-28.
pub fn wanted_input(input_requests: &Value) -> BTreeSet<&'static str> {
    let requests = input_requests.as_object().into_iter().flat_map(|requests| requests.values());
    requests.map(|request| wanted_by(request["method"].as_str().unwrap_or_default())).collect()
}
