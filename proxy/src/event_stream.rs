//! Follows the event stream in which an MCP server answers a request, while it arrives.
//!
//! A server may wait for the answer to a request of its own before it replies, and need not end the stream afterwards
//! ([MCP](https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#sending-messages-to-the-server)).

use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

/// The response that one JSON-RPC request waits for.
#[derive(Clone, Debug)]
pub struct Awaited {
    pub(crate) id: u64,
    requests: mpsc::Sender<ServerRequest>,
}

/// A request that the server made of Graft. It is read before masking, so it keeps no text that can be shown.
#[derive(Debug)]
pub struct ServerRequest {
    pub(crate) id: Box<RawValue>,
    /// What the server wants, in Graft's words. This is absent for a ping, which is the one request that Graft grants.
    pub wants: Option<&'static str>,
}

impl Awaited {
    /// Takes a new request id. The receiver gets the requests that the server makes before it responds.
    pub fn new() -> (Self, mpsc::Receiver<ServerRequest>) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (requests, receiver) = mpsc::channel(MOST_WAITING_REQUESTS);
        (Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), requests }, receiver)
    }

    /// Makes a function that is given the growing body, and says whether it holds the response.
    pub(crate) fn watcher(&self) -> impl FnMut(&[u8]) -> bool + Send + use<> {
        let awaited = self.clone();
        let mut events = Events::default();
        move |body| std::iter::from_fn(|| events.next_in(body)).any(|event| awaited.is_answered_by(&event.data))
    }

    fn is_answered_by(&self, data: &[u8]) -> bool {
        for message in Message::all_in(data) {
            if message.responds_to(self.id) {
                return true;
            }
            if let (Some(id), Some(method)) = (message.id, &message.method) {
                let wants = (method != "ping").then(|| wanted_by(method));
                self.requests.try_send(ServerRequest { id: id.to_owned(), wants }).ok();
            }
        }
        false
    }
}

pub(crate) fn is_event_stream(content_type: &[u8]) -> bool {
    content_type.to_ascii_lowercase().starts_with(b"text/event-stream")
}

/// Says what a server wants with a request of this method.
pub(crate) fn wanted_by(method: &str) -> &'static str {
    match method {
        "sampling/createMessage" => "a model's reply (sampling)",
        "elicitation/create" => "an answer from the user (elicitation)",
        "roots/list" => "the client's folders (roots)",
        _ => "something of the client",
    }
}

/// A JSON-RPC message, whose parts are left as text so that no number in them is rounded.
#[derive(Deserialize)]
pub(crate) struct Message<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    pub method: Option<String>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

impl<'a> Message<'a> {
    /// Reads one message, or the batch that the revision 2025-03-26 allows.
    pub fn all_in(json: &'a [u8]) -> Vec<Self> {
        let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
        // A batch is counted first, which takes no memory, since a message takes far more than its shortest text.
        match serde_json::from_slice::<Vec<IgnoredAny>>(json) {
            Ok(batch) if batch.len() > MOST_IN_A_BATCH => Vec::new(),
            Ok(_) => serde_json::from_slice(json).unwrap_or_default(),
            Err(_) => serde_json::from_slice::<Self>(json).into_iter().collect(),
        }
    }

    pub fn responds_to(&self, id: u64) -> bool {
        self.method.is_none() && self.id.is_some_and(|own| own.get().trim_matches('"').parse() == Ok(id))
    }
}

/// One [server-sent event](https://html.spec.whatwg.org/multipage/server-sent-events.html#event-stream-interpretation).
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Event {
    pub data: Vec<u8>,
    pub id: Option<String>,
    pub retry_ms: Option<u64>,
}

/// Reads the events of a body that may still grow. Each byte is looked at once, however the body is cut.
#[derive(Default)]
pub(crate) struct Events {
    line_start: usize,
    scanned: usize,
    event: Event,
}

impl Events {
    /// The next whole event. `body` must begin with what the earlier calls were given.
    pub fn next_in(&mut self, body: &[u8]) -> Option<Event> {
        while let Some(length) = body[self.scanned..].iter().position(|byte| matches!(byte, b'\n' | b'\r')) {
            let end = self.scanned + length;
            let line = &body[self.line_start..end];
            self.scanned = end + 1;
            self.line_start = end + 1;
            match line {
                [] if body[..=end].ends_with(b"\r\n") => {}
                [] => return Some(std::mem::take(&mut self.event)),
                _ => self.event.add(line),
            }
        }
        self.scanned = body.len();
        None
    }

    /// The event that a whole body ends with, if a server left out its blank line.
    pub fn finish(mut self, body: &[u8]) -> Event {
        self.event.add(&body[self.line_start..]);
        self.event
    }
}

impl Event {
    fn add(&mut self, line: &[u8]) {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let text = |value: &[u8]| String::from_utf8_lossy(value.trim_ascii()).into_owned();
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(id) = line.strip_prefix(b"id:") {
            self.id = Some(text(id));
        } else if let Some(retry) = line.strip_prefix(b"retry:") {
            self.retry_ms = text(retry).parse().ok();
        }
    }
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MOST_WAITING_REQUESTS: usize = 8;
const MOST_IN_A_BATCH: usize = 1000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_response_is_found_wherever_the_stream_is_cut_and_whatever_ends_its_lines() {
        for line_end in ["\n", "\r\n", "\r"] {
            let (awaited, mut requests) = Awaited::new();
            let id = awaited.id;
            let stream = format!(
                "\u{feff}id: 1\ndata:\n\n: a comment\ndata: {{\"id\":{id},\"method\":\"roots/list\"}}\n\n\
                 data: {{\"id\":0,\"result\":{{}}}}\n\nevent: message\ndata: {{\"id\":{id},\ndata: \"result\":{{}}}}\n\n"
            );
            let stream = stream.replace('\n', line_end).into_bytes();
            for cut in 0..=stream.len() - line_end.len() {
                let mut has_response = awaited.watcher();
                assert!(!has_response(&stream[..cut]), "{line_end:?} at {cut}");
                assert!(has_response(&stream), "{line_end:?} at {cut}");
                assert_eq!(requests.try_recv().unwrap().wants, Some(wanted_by("roots/list")));
                assert!(requests.try_recv().is_err());
            }
        }
    }
}
