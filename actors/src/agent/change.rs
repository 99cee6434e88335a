//! What an owner does to an agent.

use std::collections::BTreeSet;

use graft_domain::{
    Activity, ActivityKind, Agent, AgentId, Approvals, Ask, Cards, ConnectionId, Digest, Effect, Given, Harness,
    Health, Label, PersonId, RESULT_CAPS, Scope, StandingNo, StandingYes, Timestamp, Tool, ToolId, YesLimits,
    call_life, default_connection, random_token, rule,
};
use graft_storage::{AskFilter, Tx};

use super::message::{AgentChange, AgentMessage};
use super::promotion;
use crate::ask::checks::{check_limited_fields, check_limits, checked_note};
use crate::ask::rows;
use crate::call::rows::{may_yet_send, withdraw_calls};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

#[derive(Clone, Debug, Default)]
pub struct NewAgent {
    pub name: String,
    pub harness: Harness,
    /// If this is absent, the harness's default is used.
    pub cards: Option<Cards>,
    pub scope: Scope,
}

impl OwnerHandle {
    /// Makes an agent. Its token is returned this once: only a digest is kept.
    pub async fn create_agent(&self, person: PersonId, new: NewAgent) -> Result<(Agent, String), Error> {
        let agent = Agent {
            id: AgentId::generate(),
            person_id: person,
            name: checked_name(&new.name)?,
            harness: new.harness,
            cards: new.cards.unwrap_or(new.harness.default_cards()),
            result_cap: None,
            scope: new.scope,
            build_approvals: BTreeSet::new(),
            created_at: self.system.now(),
            revoked_at: None,
        };
        let token = random_token(TOKEN_PREFIX);
        let mut tx = self.system.store.begin(person).await?;
        tx.read().person(person).await?.filter(|person| !person.disabled).ok_or(Error::NotFound("person"))?;
        check_scope(&mut tx, &agent).await?;
        tx.put_agent(&agent).await?;
        tx.set_agent_token(&agent, Some(&Digest::of_token(&token))).await?;
        tx.commit().await?;
        Ok((agent, token))
    }

    pub async fn change_agent(&self, person: PersonId, agent: AgentId, change: AgentChange) -> Result<Agent, Error> {
        change_agent(&self.system, person, agent, change).await
    }

    /// Gives the agent a new token. The old one stops working at once.
    pub async fn rotate_token(&self, person: PersonId, agent: AgentId) -> Result<String, Error> {
        let token = random_token(TOKEN_PREFIX);
        self.change_agent(person, agent, AgentChange::Token(Digest::of_token(&token))).await?;
        Ok(token)
    }

    /// Revokes an agent, and takes it out of every list. Activity keeps its name.
    pub async fn delete_agent(&self, person: PersonId, agent: AgentId) -> Result<(), Error> {
        self.change_agent(person, agent, AgentChange::Delete).await.map(drop)
    }

    /// Disables an account, revokes its agents and closes their asks, all or nothing.
    pub async fn disable_person(&self, person: PersonId) -> Result<(), Error> {
        let mut tx = self.system.store.begin(person).await?;
        let mut account = tx.read().person(person).await?.ok_or(Error::NotFound("person"))?;
        // A new account may hold the email by now, so the row is not stored again.
        if account.disabled {
            return Ok(());
        }
        account.disabled = true;
        tx.update_person(&account).await?;
        tx.delete_adapter_states(person).await?;
        for mut agent in tx.read().agents(person).await?.into_iter().filter(|agent| agent.revoked_at.is_none()) {
            apply(&mut tx, &mut agent, AgentChange::Revoke, self.system.now()).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// Refuses a cap on results that is out of range.
pub fn checked_result_cap(cap: Option<usize>) -> Result<Option<usize>, Error> {
    let message = format!("The cap on a result is from {} to {} characters.", RESULT_CAPS.start(), RESULT_CAPS.end());
    if cap.is_none_or(|cap| RESULT_CAPS.contains(&cap)) { Ok(cap) } else { Err(Error::invalid("resultCap", message)) }
}

pub(crate) async fn change_agent(
    system: &System,
    person: PersonId,
    agent: AgentId,
    change: AgentChange,
) -> Result<Agent, Error> {
    // An actor starts with its first message, so an id that names no agent is refused before it is sent one.
    system.store.read().agent(person, agent).await?.ok_or(Error::NotFound("agent"))?;
    system.agents.call((person, agent), |reply| AgentMessage::Change(change.clone(), reply)).await
}

pub(super) async fn store_change(
    system: &System,
    person: PersonId,
    id: AgentId,
    change: AgentChange,
) -> Result<Agent, Error> {
    if matches!(change, AgentChange::Promote(_)) {
        // A promotion may demote the least recently used tool, so uses that are still queued are stored first.
        system.store.flush_activity().await;
    }
    let mut tx = system.store.begin(person).await?;
    let mut agent = tx.read().agent(person, id).await?.ok_or(Error::NotFound("agent"))?;
    match (agent.revoked_at, &change) {
        (None, _) | (_, AgentChange::Delete) => apply(&mut tx, &mut agent, change, system.now()).await?,
        (Some(_), AgentChange::Revoke) => {}
        (Some(_), _) => return Err(Error::Conflict("This agent is revoked.".to_owned())),
    }
    tx.commit().await?;
    Ok(agent)
}

async fn apply(tx: &mut Tx, agent: &mut Agent, change: AgentChange, now: Timestamp) -> Result<(), Error> {
    let before = agent.clone();
    match change {
        AgentChange::Rename(name) => {
            agent.name = checked_name(&name)?;
            let own = AskFilter { agent: Some(agent.id), ..AskFilter::default() };
            rows::rename_in_open(tx, agent.person_id, own, |ask| ask.agent_name.clone_from(&agent.name)).await?;
        }
        AgentChange::Cards(cards) => agent.cards = cards,
        AgentChange::ResultCap(cap) => agent.result_cap = checked_result_cap(cap)?,
        AgentChange::Scope(scope) => {
            agent.scope = scope;
            check_scope(tx, agent).await?;
        }
        AgentChange::BuildApproval { connection, granted: true } => {
            check_usable(tx, agent, connection, None).await?;
            agent.build_approvals.insert(connection);
        }
        AgentChange::BuildApproval { connection, granted: false } => drop(agent.build_approvals.remove(&connection)),
        AgentChange::Withdraw(tool) => {
            let (tool, mut approvals) = approvals_of(tx, agent, tool).await?;
            rule::withdraw(&mut approvals);
            let still_bears = |ask: &Ask| may_yet_send(ask, now) || call_life::stays_declined(ask, now);
            withdraw_calls(tx, agent, Some(tool.id), still_bears, "The owner withdrew their answer.", now).await?;
            record(tx, agent, &tool, &approvals, "withdrawn", now).await?;
        }
        AgentChange::WithdrawYes { tool, yes } => {
            let (tool, mut approvals) = approvals_of(tx, agent, tool).await?;
            if !rule::withdraw_yes(&mut approvals, &yes) {
                return Err(Error::NotFound("yes"));
            }
            let came_with_it =
                |ask: &Ask| may_yet_send(ask, now) && ask.call().is_some_and(|call| call.yes.as_ref() == Some(&yes));
            withdraw_calls(tx, agent, Some(tool.id), came_with_it, "The owner withdrew their yes.", now).await?;
            record(tx, agent, &tool, &approvals, "withdrawn", now).await?;
        }
        AgentChange::NoAhead { tool, note, until, channel } => {
            let (tool, mut approvals) = approvals_of(tx, agent, tool).await?;
            check_limits(&YesLimits { until, ..YesLimits::default() }, now)?;
            let given = Given { ask_id: None, channel, at: now };
            rule::say_no(&mut approvals, StandingNo { note: checked_note(note)?, given, until });
            withdraw_calls(tx, agent, Some(tool.id), |ask| may_yet_send(ask, now), "The owner declined the tool.", now)
                .await?;
            record(tx, agent, &tool, &approvals, "declined_ahead", now).await?;
        }
        AgentChange::YesAhead { tool, connection, digest, effect, limits, channel } => {
            check_limits(&limits, now)?;
            let (tool, approvals) = approvals_of(tx, agent, tool).await?;
            check_limited_fields(&limits, &tool, &[])?;
            let tool = tool.raised_to(effect.unwrap_or(Effect::Read));
            yes_ahead(
                tx,
                agent,
                (tool, approvals),
                connection,
                digest,
                limits,
                Given { ask_id: None, channel, at: now },
            )
            .await?;
        }
        AgentChange::AskEveryTime { tool, on } => {
            let (tool, mut approvals) = approvals_of(tx, agent, tool).await?;
            rule::set_ask_every_time(&mut approvals, on);
            record(tx, agent, &tool, &approvals, if on { "ask_every_time_on" } else { "ask_every_time_off" }, now)
                .await?;
        }
        AgentChange::Promote(tool) => {
            tx.read().tool(agent.person_id, tool).await?.ok_or(Error::NotFound("tool"))?;
            return promotion::promote(tx, agent, tool, now).await;
        }
        AgentChange::Demote(tool) => return Ok(tx.demote(agent, tool).await?),
        AgentChange::Token(digest) => {
            // The old token may have leaked, so the approved calls that were made with it must not be sent.
            withdraw_calls(tx, agent, None, |ask| may_yet_send(ask, now), "The agent's token was replaced.", now)
                .await?;
            return Ok(tx.set_agent_token(agent, Some(&digest)).await?);
        }
        AgentChange::Revoke => {
            agent.revoked_at = Some(now);
            tx.set_agent_token(agent, None).await?;
            tx.delete_client_grants(agent).await?;
            withdraw_calls(tx, agent, None, |ask| may_yet_send(ask, now), "The agent was revoked.", now).await?;
        }
        AgentChange::Delete => {
            agent.revoked_at.get_or_insert(now);
            tx.set_agent_token(agent, None).await?;
            tx.delete_client_grants(agent).await?;
            withdraw_calls(tx, agent, None, |ask| may_yet_send(ask, now), "The agent was deleted.", now).await?;
            tx.delete_agent(agent, now).await?;
        }
    }
    if agent.revoked_at.is_some() {
        tx.delete_wake(agent.id).await?;
    }
    if *agent != before {
        tx.put_agent(agent).await?;
    }
    rows::close_outdated(tx, agent.person_id, AskFilter { agent: Some(agent.id), ..AskFilter::default() }, now).await
}

async fn yes_ahead(
    tx: &mut Tx,
    agent: &Agent,
    (tool, mut approvals): (Tool, Approvals),
    connection: Option<ConnectionId>,
    shown: Option<Digest>,
    limits: YesLimits,
    given: Given,
) -> Result<(), Error> {
    let version = &tool.current;
    let owned = tx.read().connections(agent.person_id).await?;
    let default = default_connection(agent, &tool, &owned).map_or(tool.connection_id, |connection| connection.id);
    let connection_id = connection.unwrap_or(default);
    let now = given.at;
    check_usable(tx, agent, connection_id, Some(&tool.vendor)).await?;
    let conflict = if shown.is_some_and(|shown| shown != version.digest) {
        "The tool's code has changed since it was shown. Look at it again."
    } else if version.methods.label() == Label::ReadOnly {
        "This tool is read-only, so it needs no yes."
    } else if approvals.ask_every_time {
        "Ask every time is on for this tool. Turn it off to say yes ahead."
    } else {
        rule::say_yes(
            &mut approvals,
            StandingYes {
                connection_id,
                digest: version.digest.clone(),
                version: version.number,
                effect: Some(version.methods.effect()),
                given,
                limits,
            },
        );
        return record(tx, agent, &tool, &approvals, "approved_ahead", now).await;
    };
    Err(Error::Conflict(conflict.to_owned()))
}

async fn approvals_of(tx: &mut Tx, agent: &Agent, tool: ToolId) -> Result<(Tool, Approvals), Error> {
    let tool = tx.read().tool(agent.person_id, tool).await?.ok_or(Error::NotFound("tool"))?;
    let approvals = tx.read().approvals(agent.id, tool.id).await?;
    Ok((tool, approvals))
}

async fn record(
    tx: &mut Tx,
    agent: &Agent,
    tool: &Tool,
    approvals: &Approvals,
    outcome: &str,
    now: Timestamp,
) -> Result<(), Error> {
    tx.put_approvals(agent, tool.id, approvals).await?;
    let row = Activity {
        agent_id: Some(agent.id),
        tool: Some(tool.wire_name()),
        version: Some(tool.current.number),
        ..Activity::new(agent.person_id, ActivityKind::Answer, outcome, now)
    };
    Ok(tx.put_activity(&row).await?)
}

/// Checks that an approval may be given on this connection. A revoked one is refused, because the approval would take
/// effect unnoticed if the connection were restored.
async fn check_usable(tx: &mut Tx, agent: &Agent, id: ConnectionId, vendor: Option<&str>) -> Result<(), Error> {
    let connection = tx.read().connection(agent.person_id, id).await?.ok_or(Error::NotFound("connection"))?;
    let conflict = if connection.health == Health::Revoked {
        "That connection is revoked."
    } else if !agent.scope.covers(id) {
        "That connection is not in this agent's scope."
    } else if vendor.is_some_and(|vendor| vendor != connection.setup.vendor) {
        "That connection is to another vendor than the tool's."
    } else {
        return Ok(());
    };
    Err(Error::Conflict(conflict.to_owned()))
}

async fn check_scope(tx: &mut Tx, agent: &Agent) -> Result<(), Error> {
    let owned = tx.read().connections(agent.person_id).await?;
    match agent.scope.listed().find(|id| !owned.iter().any(|connection| connection.id == *id)) {
        Some(id) => Err(Error::invalid("scope", format!("There is no connection {id}."))),
        None => Ok(()),
    }
}

fn checked_name(name: &str) -> Result<String, Error> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() || name.chars().count() > NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::invalid("name", format!("An agent's name has 1 to {NAME_CHARS} printable characters.")));
    }
    Ok(name)
}

const NAME_CHARS: usize = 60;
const TOKEN_PREFIX: &str = "graft_agent_";
