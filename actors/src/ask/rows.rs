//! Opening, settling and closing asks, inside the transaction of whatever causes it.

use std::collections::HashMap;
use std::time::Duration;

use graft_domain::ask_life::Ending;
use graft_domain::{
    Activity, ActivityKind, Agent, AgentId, Ask, AskId, AskState, Connection, ConnectionId, Digest, Failure, Health,
    JobId, JobState, Label, PersonId, Question, Reason, Setup, Timestamp, ToolId, ask_life,
};
use graft_storage::{AskFilter, Tx};

use crate::error::Error;

/// An ask that is not stored yet.
#[derive(Clone)]
pub(crate) struct NewAsk {
    pub(crate) key: Digest,
    pub(crate) about: About,
    pub(crate) question: Question,
}

#[derive(Clone)]
pub(crate) enum About {
    Connection(Connection),
    Proposal(Setup),
}

impl NewAsk {
    pub(crate) fn asked_by(self, agent: &Agent, now: Timestamp, ttl: Duration) -> Ask {
        let (connection_id, connection_revision, connection) = match self.about {
            About::Connection(connection) => (Some(connection.id), connection.revision, connection.setup),
            About::Proposal(setup) => (None, 0, setup),
        };
        Ask {
            id: AskId::generate(),
            person_id: agent.person_id,
            agent_id: agent.id,
            agent_name: agent.name.clone(),
            connection_id,
            connection_revision,
            connection,
            question: self.question,
            key: self.key,
            state: AskState::Open,
            asked_at: now,
            expires_at: now + ttl,
            settlement: None,
            last_attempt: None,
        }
    }
}

/// Returns the open ask that a call with this key joins. If there is none, it checks that the agent may open one more.
pub(crate) async fn shared(tx: &mut Tx, agent: &Agent, key: &Digest, now: Timestamp) -> Result<Option<Ask>, Error> {
    if let Some(ask) = tx.read().open_ask(agent.id, key).await? {
        // The ask may be past its deadline and still stored as open, because its actor's timer can be late.
        if settle(tx, &ask, Ending::Expired, now).await?.is_none() {
            return Ok(Some(ask));
        }
    }
    check_room(tx, agent).await?;
    Ok(None)
}

/// Refuses an agent that has as many open asks as it may.
pub(crate) async fn check_room(tx: &mut Tx, agent: &Agent) -> Result<(), Error> {
    check_count(tx.read().count_open_asks_of_agent(agent.id).await?)
}

/// Refuses one more ask to an agent that has this many open.
pub(crate) fn check_count(open: usize) -> Result<(), Error> {
    if open >= OPEN_ASKS {
        let message =
            format!("This agent has {OPEN_ASKS} open asks, which is the limit. Its owner must answer some first.");
        return Err(Failure::new(Reason::RateLimited, message).into());
    }
    Ok(())
}

pub(crate) async fn open(tx: &mut Tx, ask: &Ask) -> Result<(), Error> {
    tx.insert_ask(ask).await?;
    tx.hold_files(ask).await?;
    Ok(tx.put_activity(&activity(ask, ActivityKind::Ask, ask.question.kind(), ask.asked_at)).await?)
}

/// Ends an open ask and adds its activity row. Returns `None` if it had ended already, or `ending` does not end it.
pub(crate) async fn settle(tx: &mut Tx, ask: &Ask, ending: Ending, now: Timestamp) -> Result<Option<Ask>, Error> {
    let is_news_to_agent = !matches!(ending, Ending::Cancelled);
    let Some(ask) = ask_life::settle(ask, ending, now) else { return Ok(None) };
    if !tx.update_open_ask(&ask).await? {
        return Ok(None);
    }
    if is_news_to_agent {
        tx.owe_wake(&ask).await?;
    }
    let mut row = activity(&ask, ActivityKind::Answer, &ask.state.to_string(), now);
    row.channel = ask.settlement.as_ref().and_then(|settlement| settlement.channel.clone());
    tx.put_activity(&row).await?;
    Ok(Some(ask))
}

/// Closes those of a person's open asks, among the ones that `filter` picks, whose facts are no longer true.
pub(crate) async fn close_outdated(
    tx: &mut Tx,
    person: PersonId,
    filter: AskFilter,
    now: Timestamp,
) -> Result<(), Error> {
    let mut asks = match filter {
        // This query uses the agent's index, so that an answer need not scan all of the owner's open asks.
        AskFilter { agent: Some(agent), connection: None, tool, .. } => {
            tx.read().open_asks_of_agent(agent, tool).await?
        }
        _ => tx.read().asks(person, AskFilter { state: Some(AskState::Open), ..filter }, usize::MAX).await?.items,
    };
    // A `replace` ask is about a tool too, but only a call's row is found by its tool.
    if filter.tool.is_some() && filter.agent.is_none() {
        asks.extend(tx.read().open_requests(person).await?);
    }
    let mut checked = HashMap::new();
    for ask in asks {
        if let Some(ending) = outdated_once(tx, &ask, &mut checked, now).await? {
            settle(tx, &ask, ending, now).await?;
        }
    }
    Ok(())
}

/// Changes a name that the open asks of an agent or a connection show, so that no card asks under an old one.
pub(crate) async fn rename_in_open(
    tx: &mut Tx,
    person: PersonId,
    filter: AskFilter,
    rename: impl Fn(&mut Ask),
) -> Result<(), Error> {
    let open = AskFilter { state: Some(AskState::Open), ..filter };
    for mut ask in tx.read().asks(person, open, usize::MAX).await?.items {
        rename(&mut ask);
        // The person's lock is held, so the ask is still open.
        let _ = tx.update_open_ask(&ask).await?;
    }
    Ok(())
}

/// What [`outdated`] found for the run asks of an agent, a version of a tool and a revision of a connection.
pub(crate) type CheckedFacts = HashMap<(AgentId, ToolId, u32, Option<ConnectionId>, u32), Option<Ending>>;

/// Works like [`outdated`], but reads the rows only once for many calls of one tool.
pub(crate) async fn outdated_once(
    tx: &mut Tx,
    ask: &Ask,
    checked: &mut CheckedFacts,
    now: Timestamp,
) -> Result<Option<Ending>, Error> {
    let Some(run) = ask.run() else { return outdated(tx, ask, now).await };
    let facts = (ask.agent_id, run.tool_id, run.version, ask.connection_id, ask.connection_revision);
    if let Some(known) = checked.get(&facts) {
        return Ok(known.clone());
    }
    let found = outdated(tx, ask, now).await?;
    checked.insert(facts, found.clone());
    Ok(found)
}

/// Returns how the ask must end, if its card is no longer true or no longer needs an answer.
pub(crate) async fn outdated(tx: &mut Tx, ask: &Ask, now: Timestamp) -> Result<Option<Ending>, Error> {
    let why = match (changed_access(tx, ask).await?, &ask.question) {
        (None, Question::Replace(replacement)) if has_ended(tx, ask.person_id, replacement.job).await? => {
            Some("The job that wrote the code has ended.")
        }
        (None, Question::Replace(replacement)) => match tx.read().tool(ask.person_id, replacement.tool_id).await? {
            Some(tool) => (tool.current.digest != replacement.current_digest).then_some("The tool's code changed."),
            None => Some(TOOL_DELETED),
        },
        (None, Question::Run(run)) => {
            let Some(tool) = tx.read().tool(ask.person_id, run.tool_id).await? else {
                return Ok(Some(Ending::Closed { why: TOOL_DELETED }));
            };
            let approvals = tx.read().approvals(ask.agent_id, tool.id).await?;
            if approvals.no_at(now).is_some() {
                return Ok(Some(Ending::ToolDeclined));
            }
            let runs_unasked = run.methods.label() == Label::ReadOnly && !approvals.ask_every_time;
            let changed = (tool.current.digest != run.digest).then_some("The tool's code changed.");
            changed.or(runs_unasked.then_some("Ask every time was turned off, and the tool only reads."))
        }
        (why, _) => why,
    };
    Ok(why.map(|why| Ending::Closed { why }))
}

async fn has_ended(tx: &mut Tx, person: PersonId, job: Option<JobId>) -> Result<bool, Error> {
    let Some(id) = job else { return Ok(false) };
    Ok(tx.read().job(person, id).await?.is_none_or(|job| job.state != JobState::Running))
}

/// Says what has changed about the ask's agent or connection, if the change makes the ask pointless.
pub(crate) async fn changed_access(tx: &mut Tx, ask: &Ask) -> Result<Option<&'static str>, Error> {
    let Some(agent) = tx.read().agent(ask.person_id, ask.agent_id).await? else {
        return Ok(Some("The agent was deleted."));
    };
    if agent.revoked_at.is_some() {
        return Ok(Some("The agent was revoked."));
    }
    let Some(id) = ask.connection_id else { return Ok(None) };
    let Some(connection) = tx.read().connection(ask.person_id, id).await? else {
        return Ok(Some(CONNECTION_DELETED));
    };
    if connection.revision != ask.connection_revision {
        return Ok(Some(match connection.health {
            Health::Revoked => "The connection was revoked.",
            _ => "The connection's hosts or scheme changed.",
        }));
    }
    Ok(match &ask.question {
        Question::Connect { .. } | Question::Credential { .. } => None,
        Question::Scope => agent.scope.covers(id).then_some("The connection was put in the agent's scope."),
        _ if !agent.scope.covers(id) => Some("The connection left the agent's scope."),
        Question::Widen { .. } | Question::Replace(_) => None,
        Question::Acquire { .. } => agent.build_approvals.contains(&id).then_some("The build approval was given."),
        Question::Run(_) => None,
    })
}

fn activity(ask: &Ask, kind: ActivityKind, outcome: &str, at: Timestamp) -> Activity {
    let tool = match &ask.question {
        Question::Run(run) => Some((&run.tool, run.version)),
        Question::Replace(replacement) => Some((&replacement.tool, replacement.version)),
        _ => None,
    };
    Activity {
        agent_id: Some(ask.agent_id),
        connection_id: ask.connection_id,
        tool: tool.map(|(name, _)| name.clone()),
        version: tool.map(|(_, version)| version),
        ask_id: Some(ask.id),
        ..Activity::new(ask.person_id, kind, outcome, at)
    }
}

pub(crate) const TOOL_DELETED: &str = "The tool was deleted.";
pub(crate) const CONNECTION_DELETED: &str = "The connection was deleted.";
const OPEN_ASKS: usize = 1000;
