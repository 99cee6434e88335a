//! What comes back for a card: its reply, or a client that resumes the card's stream.

use std::sync::Arc;

use axum::response::sse::Event;
use graft_actors::Stop;
use graft_domain::{Ask, AskId, AskState, Failure, Reason};
use graft_storage::StoreError;
use serde_json::{Value, json};

use super::call_stream::CallStream;
use super::cards::{Card, dismissal, withdrawal};
use super::client::Client;
use super::refusal::HttpRefusal;
use super::{results, sse};

/// Takes a client's reply to a card. One that is no answer ends the call's wait, wherever that is.
pub(super) async fn take_reply(client: &Client, id: &Value, result: Option<&Value>) -> Result<(), HttpRefusal> {
    let id = id.as_str().unwrap_or_default();
    let Some(card) = Card::open(client, id, "") else { return Ok(()) };
    let ask = card.reply(client, result.unwrap_or(&Value::Null), false).await;
    if !ask.as_ref().is_ok_and(|ask| ask.state != AskState::Open) {
        client.endpoint.signals.send(dismissal(id)).await;
    }
    Ok(ask.map(drop)?)
}

/// Tells the client to take down the cards whose asks were settled elsewhere.
pub(super) async fn withdraw(client: &Client, stream: &CallStream) {
    for card in stream.take_shown() {
        let ask = client.handle.ask(card.ask).await;
        let Ok(Some(Ask { settlement: Some(settlement), state, .. })) = ask else { continue };
        if settlement.channel.as_deref() != Some(card.channel) {
            stream.send(withdrawal(&card, &format!("The ask is {state}.")));
        }
    }
}

/// The result of a call whose stream was cut after its card, if that is what `last_event` names. It starts no run.
pub(super) async fn resume(client: &Client, last_event: &str) -> Result<Option<Event>, StoreError> {
    let Some((ask, call, other_input)) =
        client.door().unseal::<(AskId, Value, bool)>(client.agent_id(), "resume", last_event)
    else {
        return Ok(None);
    };
    // Graft may not have seen the cut. A call left waiting would run on a later yes, and its retry would run too.
    if let Some(session) = &client.session {
        client.endpoint.signals.send(session.cancel_signal(&call)).await;
    }

    let Some(ask) = client.handle.ask(ask).await? else { return Ok(None) };
    // An ask knows only whether its own input has run. One that closed may have let the call through as well.
    let may_have_run = other_input || client.handle.has_run(&ask).await?;
    let stop = match ask.state {
        AskState::Declined => declined(client, &ask),
        AskState::Approved | AskState::Closed if may_have_run => Failure::new(Reason::OutcomeUnknown, RAN).into(),
        AskState::Expired | AskState::Closed => Failure::new(Reason::Cancelled, LAPSED).into(),
        AskState::Open | AskState::Approved => client.handle.awaiting(Arc::new(ask), false).await,
    };
    let mut result = results::result(Err(stop));
    result.result_type = None;
    Ok(Some(sse::message(json!({"jsonrpc": "2.0", "id": call, "result": result}).to_string())))
}

/// A no, for a call that was not waiting when it was given.
pub(super) fn declined(client: &Client, ask: &Ask) -> Stop {
    let standing = ask.run().is_some() && ask.settlement.as_ref().is_some_and(|settlement| !settlement.one_call);
    let url = standing.then(|| client.door().url(&format!("/agents/{}", ask.agent_id)));
    let note = ask.settlement.as_ref().and_then(|settlement| settlement.note.clone());
    Stop::Declined { message: "The owner declined this request, and nothing ran.".to_owned(), note, url }
}

const RAN: &str = "The call may have been approved and run, but its result was lost on the way. \
    Check at the vendor before calling again.";

const LAPSED: &str = "The call was interrupted and its ask has lapsed. Nothing ran; call again.";
