//! Checks an answer, and sends it to its ask's actor.

use std::sync::Arc;

use graft_domain::{AgentId, Ask, AskId, ConnectionId, PersonId, Question, Secrets, Timestamp, YesLimits};
use graft_proxy::Proposal;

use super::checks::{check_limits, checked_note};
use super::message::{AskMessage, ConnectionAnswer, Prepared};
use super::store_answer::too_late;
use crate::adapter::message::Answer;
use crate::connection::grant::Grant;
use crate::error::Error;
use crate::handles::channel::ChannelHandle;
use crate::handles::owner::OwnerHandle;
use crate::services::starter_tools;
use crate::system::System;
use crate::upstream::refresh::refresh_briefly;

/// What only the console and the operator API can add to an answer.
#[derive(Clone, Default)]
pub struct Choices {
    /// This sets Ask every time for the tool. `None` leaves it as it is.
    pub ask_every_time: Option<bool>,
    /// A run ask's answer is only for the calls shown.
    pub once: bool,
    /// The owner says that the requests of these calls only read. They become reads on the connection, the tool is
    /// labelled read-only, and no standing yes is recorded.
    pub only_reads: bool,
    /// These limit which later calls a run ask's answer covers. A no can have only `until`.
    pub limits: YesLimits,
    /// These other open calls of the same agent, and of its tool or script, get the same answer: all of them, or none.
    pub also: Vec<AskId>,
    pub approve_build: bool,
    /// This is the proposal of a `connect` ask, as the owner edited it.
    pub proposal: Option<Proposal>,
    pub secrets: Secrets,
    /// This is the result of a finished sign-in at the vendor. It replaces `proposal` and `secrets`.
    pub grant: Option<Grant>,
    /// These agents get the connection of a `connect` ask too. No other agent gets a new one, whatever its scope.
    pub share_with: Vec<AgentId>,
    /// This answers a `connect` ask with a connection that exists, instead of a new one.
    pub use_connection: Option<ConnectionId>,
}

/// What a channel can add to an answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChannelChoices {
    /// A run ask's answer is only for the call shown.
    pub once: bool,
    /// The answer came together with a new try of its call.
    pub with_call: bool,
}

impl OwnerHandle {
    /// Records the signed-in owner's answer to any kind of ask.
    pub async fn answer_as_owner(&self, answer: Answer, choices: Choices) -> Result<Ask, Error> {
        let ask = self.answerable(answer.person, answer.ask).await?;
        check_choices(&ask, answer.allow, &choices, self.system.now())?;
        let mut prepared = Prepared {
            answer,
            ask_every_time: choices.ask_every_time,
            once: choices.once || choices.only_reads,
            only_reads: choices.only_reads,
            is_owners_own: true,
            limits: choices.limits.clone(),
            also: choices.also.clone(),
            approve_build: choices.approve_build,
            connection: ConnectionAnswer::default(),
            call_follows: false,
        };
        if prepared.answer.allow {
            prepared.connection = self.connection_answer(&ask, choices).await?;
        }
        let settled = submit(&self.system, prepared).await?;
        if let (Question::Connect { .. }, Some(id)) = (&settled.question, settled.connection_id)
            && let Some(connection) = self.system.store.read().connection(settled.person_id, id).await?
        {
            starter_tools::publish(&self.system, &connection, &[settled.agent_id]).await;
            refresh_briefly(&self.system, &connection).await;
        }
        Ok(settled)
    }

    /// Notes on an open ask why a sign-in at the vendor failed. An empty reason clears the note.
    pub async fn note_attempt(&self, person: PersonId, ask: AskId, reason: &str) -> Result<(), Error> {
        self.answerable(person, ask).await?;
        self.system.asks.call((person, ask), |reply| AskMessage::NoteAttempt(reason.to_owned(), reply)).await
    }

    /// Returns the ask if it is open. That is checked again when the answer is stored.
    pub async fn answerable(&self, person: PersonId, ask: AskId) -> Result<Ask, Error> {
        open_ask(&self.system, person, ask).await
    }
}

impl ChannelHandle {
    /// Records an answer from an adapter, which can answer only `run` and `acquire` asks.
    pub async fn answer(&self, answer: Answer) -> Result<Ask, Error> {
        self.answer_with(answer, ChannelChoices::default()).await
    }

    /// Works like [`Self::answer`], and also takes the choices that a channel can add.
    pub async fn answer_with(&self, answer: Answer, choices: ChannelChoices) -> Result<Ask, Error> {
        self.answer_together(answer, choices, Vec::new()).await
    }

    /// Works like [`Self::answer_with`], and gives the calls of `also` the same answer. Either all get it or none does.
    pub async fn answer_together(
        &self,
        answer: Answer,
        choices: ChannelChoices,
        also: Vec<AskId>,
    ) -> Result<Ask, Error> {
        if !open_ask(&self.system, answer.person, answer.ask).await?.question.is_answerable_by_channel() {
            return Err(Error::Conflict("This kind of ask is answered only in the console.".to_owned()));
        }
        submit(
            &self.system,
            Prepared {
                answer,
                ask_every_time: None,
                once: choices.once,
                only_reads: false,
                is_owners_own: false,
                limits: YesLimits::default(),
                also,
                approve_build: false,
                connection: ConnectionAnswer::default(),
                call_follows: choices.with_call,
            },
        )
        .await
    }
}

/// Returns the ask if it is open. That is checked again when the answer is stored.
async fn open_ask(system: &System, person: PersonId, ask: AskId) -> Result<Ask, Error> {
    let ask = system.store.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
    if ask.is_open(system.now()) { Ok(ask) } else { Err(too_late(ask)) }
}

async fn submit(system: &System, mut prepared: Prepared) -> Result<Ask, Error> {
    let answer = &mut prepared.answer;
    answer.note = checked_note(answer.note.take().filter(|_| !answer.allow))?;
    let key = (answer.person, answer.ask);
    let prepared = Arc::new(prepared);
    system.asks.call(key, |reply| AskMessage::Answer(Arc::clone(&prepared), reply)).await
}

/// Refuses choices that contradict each other, since dropping one in silence could widen the answer.
fn check_choices(ask: &Ask, allow: bool, choices: &Choices, now: Timestamp) -> Result<(), Error> {
    let Choices { once, limits, also, .. } = choices;
    if choices.only_reads && (!allow || ask.run().is_none() || !limits.is_unlimited()) {
        Err(Error::invalid("onlyReads", "`onlyReads` goes with a yes to a tool's call, and with no limits."))
    } else if ask.run().is_none() && (*once || !limits.is_unlimited() || !also.is_empty()) {
        Err(Error::invalid("allow", "`once`, `only`, `until`, `uses` and `also` are for the ask of a tool's call."))
    } else if *once && !limits.is_unlimited() {
        Err(Error::invalid("once", "`once` covers no later call, so it cannot go with `only`, `until` or `uses`."))
    } else if !allow && (!limits.only.is_empty() || limits.uses.is_some()) {
        Err(Error::invalid(
            "allow",
            "A no cannot have `only` or `uses`: an agent could spell its way around them. Use `once` or `until`.",
        ))
    } else {
        check_limits(limits, now)
    }
}
