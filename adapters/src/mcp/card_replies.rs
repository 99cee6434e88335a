//! Handles a client's reply to a card, and a client that resumes a card's stream.

use std::sync::Arc;

use axum::response::sse::Event;
use graft_actors::Stop;
use graft_domain::{Ask, AskState, Failure, Reason};
use graft_storage::StoreError;
use serde_json::{Value, json};

use super::call_stream::CallStream;
use super::cap::Cap;
use super::cards::{Card, Resumption, dismissal, withdrawal};
use super::client::Client;
use super::refusal::HttpRefusal;
use super::results::{Output, Results};
use super::sse;

/// Takes a client's reply to a card. A reply that is not an answer ends the call's wait, on whichever node it waits.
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

/// Returns the result of a call whose stream was cut after its card, if `last_event` names such a card.
pub(super) async fn resume(client: &Client, last_event: &str) -> Result<Option<Event>, StoreError> {
    let Some(Resumption { ask, call, script }) = client.door().unseal(client.agent_id(), "resume", last_event) else {
        return Ok(None);
    };
    // The old request is ended, in case Graft missed the cut. It must not collect a result that nobody reads.
    if let Some(session) = &client.session {
        client.endpoint.signals.send(session.drop_signal(&call)).await;
    }
    let Some(ask) = client.handle.ask(ask).await? else { return Ok(None) };
    let is_one_call = ask.run().is_some() && script.is_none();
    let account = client.handle.account_among_several(&ask).await.ok().flatten().filter(|_| is_one_call);
    let client_name = client.session.as_ref().map_or("", |session| &session.client_name);
    let results = Results { caller: &client.handle, cap: Cap::of(client.handle.agent(), client_name) };
    let outcome = match (ask.state, script) {
        (_, Some(script)) => results.after_card(script, client.door().now()).await,
        (AskState::Open, _) => Err(client.handle.awaiting(Arc::new(ask)).await),
        _ if is_one_call => client.handle.collect(ask.id).await.map(Output::from),
        (AskState::Declined, _) => Err(declined(&ask)),
        (AskState::Approved | AskState::Expired | AskState::Closed, _) => {
            Err(Failure::new(Reason::Cancelled, INTERRUPTED).into())
        }
    };
    let mut result = results.make(outcome, account.as_ref()).await;
    result.result_type = None;
    Ok(Some(sse::message(json!({"jsonrpc": "2.0", "id": call, "result": result}).to_string())))
}

/// Words the no to an ask of any kind but `run`, for a request that was not waiting when the no was given.
pub(super) fn declined(ask: &Ask) -> Stop {
    let note = ask.settlement.as_ref().and_then(|settlement| settlement.note.clone());
    Stop::Declined { message: "The owner declined this request, and nothing ran.".to_owned(), note, url: None }
}

const INTERRUPTED: &str = "The call was interrupted while it waited for an answer. Call again.";
