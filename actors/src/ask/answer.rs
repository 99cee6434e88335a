//! Checks an answer, and sends it to its ask's actor.

use std::sync::Arc;

use graft_domain::{Ask, AskId, PersonId, Question, Secrets};
use graft_proxy::Proposal;

use super::message::{AskMessage, Prepared};
use super::store_answer::too_late;
use crate::adapter::message::Answer;
use crate::connection::change::check_proposal;
use crate::connection::grant::Grant;
use crate::connection::route::with_scopes;
use crate::error::Error;
use crate::handles::channel::ChannelHandle;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// What only the console and the operator API can add to an answer.
#[derive(Clone, Default)]
pub struct Choices {
    /// The run card's switch. `None` leaves it as it is.
    pub ask_every_time: Option<bool>,
    pub approve_build: bool,
    /// The `connect` form as edited.
    pub proposal: Option<Proposal>,
    pub secrets: Secrets,
    /// What a finished sign-in at the vendor gave. It stands in for `proposal` and `secrets`.
    pub grant: Option<Grant>,
}

impl OwnerHandle {
    /// Records the signed-in owner's answer to any kind of ask.
    pub async fn answer_as_owner(&self, answer: Answer, choices: Choices) -> Result<Ask, Error> {
        let ask = self.answerable(answer.person, answer.ask).await?;
        let ask_every_time = choices.ask_every_time;
        let approve_build = choices.approve_build;
        let grant = if answer.allow { self.grant_for(&ask, choices).await? } else { None };
        submit(&self.system, Prepared { answer, ask_every_time, approve_build, grant, call_follows: false }).await
    }

    /// Leaves an ask open, with the reason that a sign-in at the vendor failed. An empty one clears it.
    pub async fn note_attempt(&self, person: PersonId, ask: AskId, reason: &str) -> Result<(), Error> {
        self.answerable(person, ask).await?;
        self.system.asks.call((person, ask), |reply| AskMessage::NoteAttempt(reason.to_owned(), reply)).await
    }

    /// The ask, if it is open. Storing an answer checks again.
    pub async fn answerable(&self, person: PersonId, ask: AskId) -> Result<Ask, Error> {
        open_ask(&self.system, person, ask).await
    }

    async fn grant_for(&self, ask: &Ask, choices: Choices) -> Result<Option<Grant>, Error> {
        let setup = match (&ask.question, choices.proposal) {
            (Question::Connect { .. } | Question::Credential { .. }, _) if choices.grant.is_some() => {
                return Ok(choices.grant);
            }
            (Question::Connect { .. }, edited) => {
                check_proposal(&self.system, &edited.unwrap_or_else(|| Proposal::of(&ask.connection))).await?
            }
            (Question::Credential { added_scopes, .. }, _) => with_scopes(&ask.connection, added_scopes),
            _ => return Ok(None),
        };
        if setup.scheme.signs_in() {
            return Err(Error::invalid(
                "allow",
                "This connection needs a sign-in at the vendor: start it from the ask's card, or by POST /api/v1/asks/{id}/consent.",
            ));
        }
        Ok(Some(Grant::of_secrets(setup, choices.secrets)?))
    }
}

impl ChannelHandle {
    /// Records an answer from an adapter, which can answer only `run` and `acquire` asks.
    pub async fn answer(&self, answer: Answer) -> Result<Ask, Error> {
        self.answer_from_adapter(answer, false).await
    }

    /// The same, for an answer that came with the call that is about to use it.
    pub async fn answer_with_call(&self, answer: Answer) -> Result<Ask, Error> {
        self.answer_from_adapter(answer, true).await
    }

    async fn answer_from_adapter(&self, answer: Answer, call_follows: bool) -> Result<Ask, Error> {
        if !open_ask(&self.system, answer.person, answer.ask).await?.question.is_answerable_by_channel() {
            return Err(Error::Conflict("This kind of ask is answered only in the console.".to_owned()));
        }
        submit(&self.system, Prepared { answer, ask_every_time: None, approve_build: false, grant: None, call_follows })
            .await
    }
}

/// The ask, if it is open. Storing an answer checks again.
async fn open_ask(system: &System, person: PersonId, ask: AskId) -> Result<Ask, Error> {
    let ask = system.store.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
    if ask.is_open(system.now()) { Ok(ask) } else { Err(too_late(ask)) }
}

async fn submit(system: &System, mut prepared: Prepared) -> Result<Ask, Error> {
    let answer = &mut prepared.answer;
    let note = answer.note.take().filter(|_| !answer.allow);
    answer.note = note.map(|note| note.trim().replace("\r\n", "\n")).filter(|note| !note.is_empty());
    if answer.note.as_ref().is_some_and(|note| note.chars().count() > NOTE_CHARS) {
        return Err(Error::invalid("note", format!("A note has at most {NOTE_CHARS} characters.")));
    }
    let key = (answer.person, answer.ask);
    let prepared = Arc::new(prepared);
    system.asks.call(key, |reply| AskMessage::Answer(Arc::clone(&prepared), reply)).await
}

const NOTE_CHARS: usize = 2000;
