//! Takes each of the client's messages to the server, and sees it through an outage.
//!
//! A tool call is sent again only if it is certain that the server never saw it. Any other message can be repeated.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt as _;
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::endpoint::{Endpoint, Events, Fault};
use super::message::{self, INTERNAL_ERROR, Message, PARSE_ERROR};
use crate::output::remark;

pub(super) struct Relay {
    endpoint: Endpoint,
    output: mpsc::UnboundedSender<String>,
    /// Each request in flight, by its id, has a token that is cancelled when the client gives it up.
    requests: Mutex<HashMap<String, CancellationToken>>,
    tasks: TaskTracker,
    /// This is cancelled at the end of the input, to end the streams that never end by themselves.
    closing: CancellationToken,
}

impl Relay {
    pub(super) fn new(endpoint: Endpoint, output: mpsc::UnboundedSender<String>) -> Self {
        Self {
            endpoint,
            output,
            requests: Mutex::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }

    /// Takes one line of the input. Only the opening of a session holds the next line up.
    pub(super) async fn take(self: &Arc<Self>, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let Some(message) = str::from_utf8(line).ok().and_then(Message::parse) else {
            return self.write(message::error(&Value::Null, PARSE_ERROR, "Send one JSON-RPC message on each line."));
        };
        let given_up = CancellationToken::new();
        if message.is("initialize") {
            return self.open_session(&message).await;
        } else if message.is("notifications/cancelled") {
            let id = message.params.as_ref().and_then(|params| params.request_id.as_ref());
            id.and_then(|id| self.requests().remove(&id.to_string())).inspect(|request| request.cancel());
            // Without a session, dropping the request's connection is the only way to cancel it.
            if !self.endpoint.has_session() {
                return;
            }
        } else if let Some(id) = message.request_id() {
            self.requests().insert(id.to_string(), given_up.clone());
        }
        let relay = Arc::clone(self);
        self.tasks.spawn(async move {
            let work = async {
                if message.is("subscriptions/listen") {
                    relay.closing.run_until_cancelled(relay.subscribe(&message)).await;
                } else {
                    relay.deliver(&message, &given_up).await;
                }
            };
            // In a session the connection is kept for a moment, because the server closes a call's ask only if the
            // cancel reaches it while the call still waits.
            let dropped = async {
                given_up.cancelled().await;
                sleep(if relay.endpoint.has_session() { CANCEL_WAIT } else { Duration::ZERO }).await;
            };
            tokio::select! { () = work => {}, () = dropped => {} }
            message.request_id().map(|id| relay.requests().remove(&id.to_string()));
        });
    }

    /// Lets the requests in flight end, and then ends the session.
    pub(super) async fn finish(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.endpoint.end_session().await;
    }

    async fn open_session(self: &Arc<Self>, initialize: &Message) {
        let had_session = self.endpoint.has_session();
        self.deliver(initialize, &CancellationToken::new()).await;
        if !had_session && self.endpoint.has_session() {
            // The stream is opened before the client can list the tools, so that no change falls between the two.
            let first = timeout(CANCEL_WAIT, self.endpoint.get(None)).await.ok().and_then(Result::ok);
            let relay = Arc::clone(self);
            self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(async move { relay.listen(first).await }));
        }
    }

    /// Sends a message, and passes on all that comes back. A request always gets a response, unless it was given up.
    async fn deliver(&self, message: &Message, given_up: &CancellationToken) {
        let is_call = message.is("tools/call");
        let deadline = Instant::now() + OUTAGE;
        while !given_up.is_cancelled() {
            let cause = match self.endpoint.post(message).await {
                Ok(_) if message.request_id().is_none() => return,
                Ok(events) => match self.pass_on(events, given_up).await {
                    Ok(()) => return,
                    Err(last_event) if is_call => return self.resume(message, last_event, given_up).await,
                    Err(_) => NO_REPLY.to_owned(),
                },
                Err(Fault::NoReply) if is_call => return self.resume(message, None, given_up).await,
                Err(Fault::NoReply) => NO_REPLY.to_owned(),
                Err(Fault::NotSent(cause)) => cause,
                Err(Fault::Refused(status, error)) => return self.refuse(message, status, error),
            };
            if Instant::now() >= deadline {
                // Some clients repeat a call whose error has certain words of the system's, so the cause is only logged.
                remark(&format!("graft: cannot reach {}: {cause}", self.endpoint.url()));
                return self
                    .fail(message, &format!("Graft cannot be reached at {}. Nothing ran.", self.endpoint.url()));
            }
            sleep(PAUSE).await;
        }
    }

    /// Passes events on until a response. If the stream is cut before one, the error is the id to resume it by.
    async fn pass_on(&self, mut events: Events, given_up: &CancellationToken) -> Result<(), Option<String>> {
        let mut last_event = None;
        while let Some(event) = events.next().await {
            last_event = event.id.or(last_event);
            let Some(message) = event.message else { continue };
            let is_response = message.is_response();
            if !(is_response && given_up.is_cancelled()) {
                self.write(message.text);
            }
            if is_response {
                return Ok(());
            }
        }
        Err(last_event)
    }

    /// Asks the server how a call ended whose stream was cut after a card. Of any other, the outcome is unknown.
    async fn resume(&self, call: &Message, last_event: Option<String>, given_up: &CancellationToken) {
        let deadline = Instant::now() + OUTAGE;
        let mut response = None;
        while last_event.is_some() && Instant::now() < deadline {
            match self.endpoint.get(last_event.as_deref()).await {
                Ok(mut events) => {
                    response = events.next().await.and_then(|event| event.message).filter(Message::is_response);
                    break;
                }
                Err(Fault::Refused(..)) => break,
                Err(Fault::NotSent(_) | Fault::NoReply) => sleep(PAUSE).await,
            }
        }
        if !given_up.is_cancelled() {
            self.write(response.map_or_else(|| message::outcome_unknown(call), |response| response.text));
        }
    }

    /// Keeps a session's stream of notifications open, however long the server is away.
    async fn listen(&self, mut stream: Option<Events>) {
        let mut last_event = None;
        let mut pause = PAUSE;
        loop {
            if let Some(mut events) = stream {
                pause = PAUSE;
                while let Some(event) = events.next().await {
                    last_event = event.id.or(last_event);
                    event.message.into_iter().for_each(|message| self.write(message.text));
                }
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            stream = self.endpoint.get(last_event.as_deref()).await.ok();
            // The server can tell what was missed only from an event's id.
            if stream.is_some() && last_event.is_none() {
                self.write(message::tools_changed(None));
            }
        }
    }

    /// Does as [`Self::listen`] for a revision without sessions. The client sees one subscription that never ends.
    async fn subscribe(&self, request: &Message) {
        let wants_tools = request.text.contains("toolsListChanged");
        let mut is_acknowledged = false;
        let mut pause = PAUSE;
        loop {
            match self.endpoint.post(request).await {
                Err(Fault::Refused(status, error)) if !(is_acknowledged && is_passing(status)) => {
                    return self.refuse(request, status, error);
                }
                Err(_) => pause = (pause * 2).min(LONGEST_PAUSE),
                Ok(mut events) => {
                    pause = PAUSE;
                    while let Some(event) = events.next().await {
                        match event.message {
                            Some(message) if message.error.is_some() => return self.write(message.text),
                            Some(message) if message.is(ACKNOWLEDGED) && is_acknowledged && wants_tools => {
                                self.write(message::tools_changed(message.meta()));
                            }
                            Some(message) if message.is(ACKNOWLEDGED) && is_acknowledged => {}
                            Some(message) if !message.is_response() => {
                                is_acknowledged = true;
                                self.write(message.text);
                            }
                            _ => {}
                        }
                    }
                }
            }
            sleep(pause).await;
        }
    }

    /// An HTTP refusal names no request, so it is given this one's id.
    fn refuse(&self, message: &Message, status: StatusCode, error: Option<Value>) {
        let url = self.endpoint.url();
        match (error, message.request_id()) {
            _ if status == StatusCode::UNAUTHORIZED => {
                self.fail(message, &format!("{url} does not know GRAFT_AGENT_TOKEN: it is wrong, rotated or revoked."));
            }
            (Some(error), Some(id)) => self.write(json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()),
            (Some(error), None) => remark(&format!("graft: {url} refused a message: {}", error["message"])),
            (None, _) => self.fail(message, &format!("{url} answered {status}. Check GRAFT_URL.")),
        }
    }

    fn fail(&self, message: &Message, words: &str) {
        remark(&format!("graft: {words}"));
        if let Some(id) = message.request_id() {
            self.write(message::error(id, INTERNAL_ERROR, words));
        }
    }

    fn write(&self, line: String) {
        self.output.send(line).ok();
    }

    fn requests(&self) -> MutexGuard<'_, HashMap<String, CancellationToken>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const NO_REPLY: &str = "no reply came";
/// A message waits this long for a server that is away. That outlasts a restart, and most clients wait longer.
const OUTAGE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const CANCEL_WAIT: Duration = Duration::from_secs(5);
