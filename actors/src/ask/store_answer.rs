//! Stores an answer with all that it grants, in one transaction. `run_answer` does the part that is special to calls.

use graft_domain::ask_life::Ending;
use graft_domain::{Agent, Ask, AskState, Question, Timestamp};
use graft_storage::{AskFilter, Tx};

use super::message::{ConnectionAnswer, Prepared};
use super::rows;
use super::run_answer::answer_calls;
use crate::adapter::message::Answer;
use crate::connection::route::is_like;
use crate::connection::rows::{create_connection, edit_connection, replace_credential};
use crate::error::Error;
use crate::system::System;

/// Stores an answer and what it grants. It fails if the ask has already ended, or its facts are no longer true.
pub(super) async fn store_answer(system: &System, prepared: &Prepared, call_waiting: bool) -> Result<Ask, Error> {
    let Answer { person, ask, channel, allow, note } = prepared.answer.clone();
    let mut tx = system.store.begin(person).await?;
    let now = system.now();
    let mut ask = tx.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
    if !ask.is_open(now) {
        return Err(too_late(ask));
    }
    if let Some(ending) = rows::outdated(&mut tx, &ask, now).await? {
        let closed = rows::settle(&mut tx, &ask, ending, now).await?;
        tx.commit().await?;
        return Err(too_late(closed.unwrap_or(ask)));
    }

    let agent = tx.read().agent(person, ask.agent_id).await?.ok_or(Error::NotFound("agent"))?;
    let call_waiting = call_waiting || tx.read().is_awaited_elsewhere(ask.id, now).await?;
    if ask.run().is_some() {
        let settled = answer_calls(&mut tx, &agent, &ask, prepared, call_waiting, now).await?;
        tx.commit().await?;
        settled.iter().for_each(|_| system.metrics.count_answer(&channel, allow));
        return settled.into_iter().next().ok_or_else(|| too_late(ask));
    }
    if allow && matches!(ask.question, Question::Connect { .. }) {
        connect(&mut tx, &mut ask, &prepared.connection, now).await?;
    }

    let ending = Ending::Answered { allow, channel, note, one_call: false, call_waiting, yes: None };
    let Some(settled) = rows::settle(&mut tx, &ask, ending, now).await? else { return Err(too_late(ask)) };
    if allow {
        grant(&mut tx, &settled, agent, prepared, now).await?;
    }
    // What the answer changed may have answered the agent's other asks, or made them untrue.
    let affected = AskFilter { agent: Some(ask.agent_id), ..AskFilter::default() };
    rows::close_outdated(&mut tx, person, affected, now).await?;
    tx.commit().await?;
    system.metrics.count_answer(&prepared.answer.channel, allow);
    Ok(settled)
}

/// Makes or finds the connection that answers a `connect` ask, and settles which of the other agents get it.
async fn connect(tx: &mut Tx, ask: &mut Ask, answer: &ConnectionAnswer, now: Timestamp) -> Result<(), Error> {
    let person = ask.person_id;
    let connection = match (&answer.grant, answer.existing) {
        (Some(grant), _) => create_connection(tx, person, grant, now).await?,
        (None, existing) => {
            let mut offered =
                tx.read().connections(person).await?.into_iter().filter(|it| is_like(it, &ask.connection));
            let message = "That connection cannot answer this ask: it is revoked, deleted or for another vendor.";
            offered.find(|it| Some(it.id) == existing).ok_or_else(|| Error::invalid("connectionId", message))?
        }
    };
    let is_new = answer.grant.is_some();
    for mut other in tx.read().agents(person).await? {
        let before = other.scope.clone();
        if answer.share_with.contains(&other.id) {
            other.scope.add(connection.id);
        } else if is_new && other.id != ask.agent_id {
            other.scope.withhold(connection.id);
        }
        if other.scope != before && other.revoked_at.is_none() {
            tx.put_agent(&other).await?;
        }
    }
    rows::close_outdated(tx, person, AskFilter { connection: Some(connection.id), ..AskFilter::default() }, now)
        .await?;
    if let Question::Connect { reused, .. } = &mut ask.question {
        *reused = !is_new;
    }
    ask.connection_id = Some(connection.id);
    ask.connection_revision = connection.revision;
    ask.connection = connection.setup;
    Ok(())
}

/// Stores what a yes to any kind but `run` grants.
async fn grant(tx: &mut Tx, ask: &Ask, mut agent: Agent, prepared: &Prepared, now: Timestamp) -> Result<(), Error> {
    let id = ask.connection_id.ok_or(Error::NotFound("connection"))?;
    let mut connection = tx.read().connection(ask.person_id, id).await?.ok_or(Error::NotFound("connection"))?;
    match (&ask.question, &prepared.connection.grant) {
        (Question::Credential { .. }, Some(grant)) => {
            return replace_credential(tx, &mut connection, grant, &prepared.answer.channel, now).await;
        }
        (Question::Widen { added_hosts }, _) => {
            let mut setup = connection.setup.clone();
            setup.hosts.extend(added_hosts.iter().cloned());
            setup.hosts.sort();
            edit_connection(tx, &mut connection, setup, now).await?;
        }
        (Question::Connect { .. } | Question::Scope, _) => agent.scope.add(id),
        (Question::Replace(_), _) => return Ok(()),
        _ => {}
    }
    if prepared.approve_build || matches!(ask.question, Question::Acquire { .. }) {
        agent.build_approvals.insert(id);
    }
    Ok(tx.put_agent(&agent).await?)
}

pub(super) fn too_late(ask: Ask) -> Error {
    match ask.state {
        AskState::Open | AskState::Expired => Error::Expired,
        AskState::Approved | AskState::Declined | AskState::Closed => Error::Settled(Box::new(ask)),
    }
}
