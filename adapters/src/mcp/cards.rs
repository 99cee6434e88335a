//! Encodes cards as MCP elicitation requests.
//!
//! A card's id holds its channel, its ask and the time it was sent, sealed for its agent. So a reply is judged the same
//! on any node and after a restart, and can never be taken for the reply to another card.

use std::time::Duration;

use axum::response::sse::Event;
use graft_actors::Error;
use graft_domain::{Ask, AskId, AskState, ScriptId, Timestamp};
use graft_storage::{Signal, StoreError};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::sse;

/// A card that a channel has put before this call's client.
pub(super) struct ShownCard {
    pub(super) channel: &'static str,
    pub(super) ask: AskId,
    /// The card shows all the open calls of this script.
    pub(super) script: Option<ScriptId>,
    pub(super) id: String,
    pub(super) text: String,
}

/// What a card's id holds.
#[derive(Deserialize)]
pub(super) struct Card {
    channel: String,
    ask: AskId,
    left_at_millis: i64,
    #[serde(default)]
    pub(super) script: Option<ScriptId>,
}

/// What the id of a card's event holds.
#[derive(Deserialize)]
pub(super) struct Resumption {
    pub(super) ask: AskId,
    /// The id of the request that waited.
    pub(super) call: Value,
    #[serde(default)]
    pub(super) script: Option<ScriptId>,
}

/// Makes a new card's id. If the reply will come with a retry of the call, `call` binds the id to that call.
pub(super) fn issue(
    client: &Client,
    channel: &str,
    (ask, script): (AskId, Option<ScriptId>),
    call: &str,
) -> Result<String, StoreError> {
    client.door().seal(
        client.agent_id(),
        &format!("card {call}"),
        &(channel, ask, client.door().now().millis(), script),
    )
}

impl Card {
    pub(super) fn open(client: &Client, id: &str, call: &str) -> Option<Self> {
        client.door().unseal(client.agent_id(), &format!("card {call}"), id)
    }

    /// Passes the reply to the card's channel, which judges it, and gives the ask as it then stands.
    pub(super) async fn reply(&self, client: &Client, reply: &Value, with_call: bool) -> Result<Ask, Error> {
        let left_at = Timestamp::from_millis(self.left_at_millis);
        let ask = client.handle.pass_reply(&self.channel, (self.ask, self.script), reply, left_at, with_call).await?;
        let is_overdue = ask.state == AskState::Open && !ask.is_open(client.door().now());
        Ok(if is_overdue { Ask { state: AskState::Expired, ..ask } } else { ask })
    }
}

/// Builds a card's elicitation. Its form has no fields, since not every client shows them.
pub(super) fn elicitation(text: &str) -> Value {
    json!({
        "method": "elicitation/create",
        "params": {"mode": "form", "message": text, "requestedSchema": {"type": "object", "properties": {}}},
    })
}

/// Makes the event that sends a card on its call's stream. The event's id is all that is needed to resume that stream.
pub(super) fn request(client: &Client, card: &ShownCard, call: &Value) -> Result<Event, StoreError> {
    let mut request = elicitation(&card.text);
    request["jsonrpc"] = json!("2.0");
    request["id"] = json!(card.id);
    Ok(sse::message(request.to_string())
        .id(client.door().seal(client.agent_id(), "resume", &(card.ask, call, card.script))?)
        .retry(RESUME_AFTER))
}

pub(super) fn dismissal(card: &str) -> Signal {
    Signal::of(&["card dismissed", card])
}

pub(super) fn withdrawal(card: &ShownCard, reason: &str) -> Event {
    sse::notification("notifications/cancelled", json!({"requestId": card.id, "reason": reason}))
}

/// A client waits this long before it resumes a stream. It tries twice, so it survives a restart of up to 10 s.
const RESUME_AFTER: Duration = Duration::from_secs(5);
