//! Checking an answer, and storing it with all that it grants.

use std::sync::Arc;

use graft_proxy::Proposal;
use graft_storage::{Agent, Ask, AskFilter, AskId, AskState, Given, PersonId, Question, Secrets, Timestamp, Tx};

use super::{Message, rows};
use crate::connection::{self, Grant};
use crate::{Answer, Error, Graft};
use graft_domain::ask_life::Ending;
use graft_domain::rule::{self, RunAnswer};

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

/// An answer whose slow checks are done, so that the actor has only to store it.
pub(crate) struct Prepared {
    answer: Answer,
    ask_every_time: Option<bool>,
    approve_build: bool,
    grant: Option<Grant>,
    pub(super) call_follows: bool,
}

impl Graft {
    /// Records an answer from an adapter, which can answer only `run` and `acquire` asks.
    pub async fn answer(&self, answer: Answer) -> Result<Ask, Error> {
        self.answer_from_adapter(answer, false).await
    }

    /// The same, for an answer that came with the call that is about to use it.
    pub async fn answer_with_call(&self, answer: Answer) -> Result<Ask, Error> {
        self.answer_from_adapter(answer, true).await
    }

    async fn answer_from_adapter(&self, answer: Answer, call_follows: bool) -> Result<Ask, Error> {
        if !self.answerable(answer.person, answer.ask).await?.question.travels() {
            return Err(Error::Conflict("This kind of ask is answered only in the console.".to_owned()));
        }
        self.submit(Prepared { answer, ask_every_time: None, approve_build: false, grant: None, call_follows }).await
    }

    /// Records the signed-in owner's answer to any kind of ask.
    pub async fn answer_as_owner(&self, answer: Answer, choices: Choices) -> Result<Ask, Error> {
        let ask = self.answerable(answer.person, answer.ask).await?;
        let (ask_every_time, approve_build) = (choices.ask_every_time, choices.approve_build);
        let grant = if answer.allow { self.grant_for(&ask, choices).await? } else { None };
        self.submit(Prepared { answer, ask_every_time, approve_build, grant, call_follows: false }).await
    }

    /// Leaves an ask open, with the reason that a sign-in at the vendor failed. An empty one clears it.
    pub async fn note_attempt(&self, person: PersonId, ask: AskId, reason: &str) -> Result<(), Error> {
        self.answerable(person, ask).await?;
        self.asks.call((person, ask), |reply| Message::NoteAttempt(reason.to_owned(), reply)).await
    }

    /// The ask, if it is open. Storing an answer checks again.
    pub async fn answerable(&self, person: PersonId, ask: AskId) -> Result<Ask, Error> {
        let ask = self.store().read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
        if ask.is_open(self.now()) { Ok(ask) } else { Err(too_late(ask)) }
    }

    async fn submit(&self, mut prepared: Prepared) -> Result<Ask, Error> {
        let answer = &mut prepared.answer;
        let note = answer.note.take().filter(|_| !answer.allow);
        answer.note = note.map(|note| note.trim().replace("\r\n", "\n")).filter(|note| !note.is_empty());
        if answer.note.as_ref().is_some_and(|note| note.chars().count() > NOTE_CHARS) {
            return Err(Error::invalid("note", format!("A note has at most {NOTE_CHARS} characters.")));
        }
        let (key, prepared) = ((answer.person, answer.ask), Arc::new(prepared));
        self.asks.call(key, |reply| Message::Answer(Arc::clone(&prepared), reply)).await
    }

    async fn grant_for(&self, ask: &Ask, choices: Choices) -> Result<Option<Grant>, Error> {
        let setup = match (&ask.question, choices.proposal) {
            (Question::Connect { .. } | Question::Credential { .. }, _) if choices.grant.is_some() => {
                return Ok(choices.grant);
            }
            (Question::Connect { .. }, edited) => {
                self.check_proposal(&edited.unwrap_or_else(|| Proposal::of(&ask.connection))).await?
            }
            (Question::Credential { added_scopes, .. }, _) => connection::with_scopes(&ask.connection, added_scopes),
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

/// One transaction: the facts are checked, the answer wins or loses, and what it grants is stored.
pub(super) async fn store(graft: &Graft, prepared: &Prepared, call_waiting: bool) -> Result<Ask, Error> {
    let Answer { person, ask, channel, allow, note } = prepared.answer.clone();
    let mut tx = graft.store().begin(person).await?;
    let now = graft.now();
    let mut ask = tx.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
    if !ask.is_open(now) {
        return Err(too_late(ask));
    }
    if let Some(why) = rows::outdated(&mut tx, &ask).await? {
        let closed = rows::settle(&mut tx, &ask, Ending::Closed { why }, now).await?;
        tx.commit().await?;
        return Err(too_late(closed.unwrap_or(ask)));
    }

    let agent = tx.read().agent(person, ask.agent_id).await?.ok_or(Error::NotFound("agent"))?;
    let mut one_call = false;
    if let (Some(run), Some(connection)) = (ask.run(), ask.connection_id) {
        let given = Given { ask_id: Some(ask.id), channel: channel.clone(), at: now };
        let verdict = RunAnswer { allow, note: note.clone(), ask_every_time: prepared.ask_every_time, given };
        let mut approvals = tx.read().approvals(agent.id, run.tool_id).await?;
        rule::answer(&mut approvals, &ask, run, connection, verdict);
        tx.put_approvals(&agent, run.tool_id, &approvals).await?;
        one_call = approvals.ask_every_time;
    } else if let (Question::Connect { .. }, Some(grant)) = (&ask.question, &prepared.grant) {
        let made = connection::rows::create(&mut tx, person, grant, now).await?;
        (ask.connection_id, ask.connection) = (Some(made.id), made.setup);
    }

    let call_waiting = call_waiting || tx.read().is_awaited_elsewhere(ask.id, now).await?;
    let ending = Ending::Answered { allow, channel, note, one_call, call_waiting };
    let Some(settled) = rows::settle(&mut tx, &ask, ending, now).await? else { return Err(too_late(ask)) };
    if allow && settled.run().is_none() {
        grant(&mut tx, &settled, agent, prepared, now).await?;
    }
    // What the answer changed may have answered the agent's other asks, or made them untrue.
    let affected =
        AskFilter { agent: Some(ask.agent_id), tool: ask.run().map(|run| run.tool_id), ..AskFilter::default() };
    rows::close_outdated(&mut tx, person, affected, now).await?;
    tx.commit().await?;
    graft.metrics().count_answer(&prepared.answer.channel, allow);
    Ok(settled)
}

/// Stores what a yes to any kind but `run` grants.
async fn grant(tx: &mut Tx, ask: &Ask, mut agent: Agent, prepared: &Prepared, now: Timestamp) -> Result<(), Error> {
    let id = ask.connection_id.ok_or(Error::NotFound("connection"))?;
    let mut connection = tx.read().connection(ask.person_id, id).await?.ok_or(Error::NotFound("connection"))?;
    match (&ask.question, &prepared.grant) {
        (Question::Credential { .. }, Some(grant)) => {
            return connection::rows::regrant(tx, &mut connection, grant, &prepared.answer.channel, now).await;
        }
        (Question::Widen { added_hosts }, _) => {
            let mut setup = connection.setup.clone();
            setup.hosts.extend(added_hosts.iter().cloned());
            setup.hosts.sort();
            connection::rows::edit(tx, &mut connection, setup, now).await?;
        }
        (Question::Connect { .. } | Question::Scope, _) => agent.scope.add(id),
        _ => {}
    }
    if prepared.approve_build || matches!(ask.question, Question::Acquire { .. }) {
        agent.build_approvals.insert(id);
    }
    Ok(tx.put_agent(&agent).await?)
}

fn too_late(ask: Ask) -> Error {
    match ask.state {
        AskState::Open | AskState::Expired => Error::Expired,
        AskState::Approved | AskState::Declined | AskState::Closed => Error::Settled(Box::new(ask)),
    }
}

const NOTE_CHARS: usize = 2000;
