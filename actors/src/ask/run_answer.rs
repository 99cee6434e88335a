//! Stores the answer to one or more calls, and what it means for later calls.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use graft_domain::ask_life::Ending;
use graft_domain::call_life::CallEvent;
use graft_domain::rule::RunAnswer;
use graft_domain::{
    Agent, Approvals, Ask, AskId, Effect, EffectRule, Given, Label, RuleEffect, RunFacts, Timestamp, call_life, rule,
};
use graft_proxy::{put_rule, ruled_effect};
use graft_storage::{AskFilter, Tx};

use super::checks::check_limited_fields;
use super::message::Prepared;
use super::rows;
use super::rows::{close_outdated, outdated_once};
use crate::adapter::message::Answer;
use crate::call::rows::advance;
use crate::error::Error;
use crate::upstream::rows::accept_shown;

/// Gives `first` and the asks of `also` the same answer, and returns them with `first` in front. A yes queues their
/// calls.
pub(super) async fn answer_calls(
    tx: &mut Tx,
    agent: &Agent,
    first: &Ask,
    prepared: &Prepared,
    call_waiting: bool,
    now: Timestamp,
) -> Result<Vec<Ask>, Error> {
    let mut asks = with_further_asks(tx, first, &prepared.also, now).await?;
    let tool_of = |ask: &Ask| ask.run().map(|run| run.tool_id);
    let mut settled = Vec::new();
    while let Some(tool) = asks.first().map(tool_of) {
        let of_tool: Vec<_> = asks.extract_if(.., |ask| tool_of(ask) == tool).collect();
        settled.extend(answer_tool(tx, agent, &of_tool, prepared, call_waiting.then_some(first.id), now).await?);
    }
    Ok(settled)
}

/// Answers calls of one tool. `awaited` is the ask that a client waits on.
async fn answer_tool(
    tx: &mut Tx,
    agent: &Agent,
    asks: &[Ask],
    prepared: &Prepared,
    awaited: Option<AskId>,
    now: Timestamp,
) -> Result<Vec<Ask>, Error> {
    let Answer { channel, allow, note, .. } = &prepared.answer;
    let run = asks.first().and_then(Ask::run).ok_or(Error::NotFound("call"))?;
    if !prepared.limits.only.is_empty() {
        let tool = tx.read().tool(agent.person_id, run.tool_id).await?.ok_or(Error::NotFound("tool"))?;
        let shown: Vec<_> = asks.iter().filter_map(Ask::run).map(|run| &run.input).collect();
        check_limited_fields(&prepared.limits, &tool, &shown)?;
    }
    let mut approvals = tx.read().approvals(agent.id, run.tool_id).await?;
    if let Some(on) = prepared.ask_every_time {
        rule::set_ask_every_time(&mut approvals, on);
    }
    // One card shows these calls, and it names the gravest effect among them.
    let run = gravest(asks.iter()).unwrap_or(run);
    let once = is_once(run, &approvals, prepared)?;

    if prepared.only_reads {
        store_only_reads(tx, asks).await?;
    }

    // Only the owner's own card shows what the server has changed, and only an answer without limits is for good.
    if *allow && prepared.is_owners_own && !once && prepared.limits.is_unlimited() {
        accept_shown(tx, &asks[0], run).await?;
    }

    let mut yeses = HashMap::new();
    for ask in asks {
        let connection = ask.connection_id.ok_or(Error::NotFound("connection"))?;
        yeses.entry(ask.connection_id).or_insert_with(|| {
            let given = Given { ask_id: Some(ask.id), channel: channel.clone(), at: now };
            let answer = RunAnswer { allow: *allow, note: note.clone(), once, limits: prepared.limits.clone(), given };
            // A delete that the card showed on one connection gives no leave to delete on another.
            let shown = gravest(asks.iter().filter(|other| other.connection_id == ask.connection_id));
            rule::answer(&mut approvals, shown.unwrap_or(run), connection, answer)
        });
    }
    if yeses.len() > 1 && prepared.limits.uses.is_some() {
        return Err(Error::invalid("uses", "These calls are for several connections, and `uses` counts for one."));
    }
    tx.put_approvals(agent, run.tool_id, &approvals).await?;

    let mut settled = Vec::new();
    for ask in asks {
        let ending = Ending::Answered {
            allow: *allow,
            channel: channel.clone(),
            note: note.clone(),
            one_call: once,
            call_waiting: awaited == Some(ask.id),
            yes: yeses.get(&ask.connection_id).cloned().flatten(),
        };
        settled.push(rows::settle(tx, ask, ending, now).await?.ok_or_else(|| no_longer_open(ask.id))?);
        if *allow {
            lift_earlier_no(tx, ask, now).await?;
        }
    }
    // A standing yes leaves the tool's other asks open, since it starts no call that was not shown.
    if approvals.no_at(now).is_some() || prepared.ask_every_time == Some(false) {
        let of_tool = AskFilter { agent: Some(agent.id), tool: Some(run.tool_id), ..AskFilter::default() };
        close_outdated(tx, agent.person_id, of_tool, now).await?;
    }
    Ok(settled)
}

/// The first of the calls that have the gravest effect.
fn gravest<'a>(asks: impl Iterator<Item = &'a Ask>) -> Option<&'a RunFacts> {
    asks.filter_map(Ask::run).min_by_key(|run| Reverse(run.methods.effect()))
}

async fn with_further_asks(tx: &mut Tx, first: &Ask, also: &[AskId], now: Timestamp) -> Result<Vec<Ask>, Error> {
    let tool_of = |ask: &Ask| ask.run().map(|run| run.tool_id);
    // A later script may have taken over some of a card's calls, so they need not be of the same script.
    let shares_card = |ask: &Ask| {
        ask.agent_id == first.agent_id && (tool_of(ask) == tool_of(first) || ask.script().and(first.script()).is_some())
    };
    let mut asks = vec![first.clone()];
    let mut checked = HashMap::new();
    for id in also.iter().copied().filter(|id| *id != first.id).collect::<BTreeSet<_>>() {
        let found = tx.read().ask(first.person_id, id).await?.filter(shares_card);
        let ask = found.ok_or_else(|| {
            Error::invalid("also", format!("{id} is no call of the same agent and tool, or of its script."))
        })?;
        if !ask.is_open(now) || outdated_once(tx, &ask, &mut checked, now).await?.is_some() {
            return Err(no_longer_open(id));
        }
        asks.push(ask);
    }
    Ok(asks)
}

/// Gives the calls' connections the rules that their card offered, and labels their tool read-only.
async fn store_only_reads(tx: &mut Tx, asks: &[Ask]) -> Result<(), Error> {
    for ask in asks {
        let (run, id) = ask.run().zip(ask.connection_id).ok_or(Error::NotFound("call"))?;
        let rules = rule::read_rules(run).ok_or_else(|| Error::invalid("onlyReads", NOT_ONLY_READS))?;
        let mut connection = tx.read().connection(ask.person_id, id).await?.ok_or(Error::NotFound("connection"))?;
        let setup = &connection.setup;
        let is_overruled = |rule: &&EffectRule| {
            ruled_effect(setup, &rule.method, &rule.path) == Some(RuleEffect::Destructive)
                || setup.effects.iter().any(|own| own.method == rule.method && own.path == rule.path && own != *rule)
        };
        if rules.iter().any(is_overruled) {
            let message = "A rule on the connection says that this request does more than read. Change it there.";
            return Err(Error::invalid("onlyReads", message));
        }
        if rules.iter().any(|rule| !connection.setup.effects.contains(rule)) {
            rules.into_iter().try_for_each(|rule| put_rule(&mut connection.setup, rule.clone()))?;
            tx.put_connection(&connection).await?;
        }
        let mut tool = tx.read().tool(ask.person_id, run.tool_id).await?.ok_or(Error::NotFound("tool"))?;
        if tool.current.methods.effect() > Effect::Read {
            tx.relabel(&mut tool, Effect::Read).await?;
        }
    }
    Ok(())
}

/// Whether the answer is only for the calls shown.
fn is_once(run: &RunFacts, approvals: &Approvals, prepared: &Prepared) -> Result<bool, Error> {
    let is_narrowed = !prepared.limits.is_unlimited();
    if approvals.ask_every_time && is_narrowed {
        let message =
            "Ask every time is on, so an answer covers no later call. Turn it off to use `only`, `until` or `uses`.";
        return Err(Error::invalid("askEveryTime", message));
    }
    // If the card said "this call only", so does its answer, even if Ask every time has since been turned off.
    let card_said_once = run.ask_every_time && prepared.ask_every_time.is_none() && !is_narrowed;
    let needs_no_yes = prepared.answer.allow && run.methods.label() == Label::ReadOnly;
    Ok(prepared.once || approvals.ask_every_time || card_said_once || needs_no_yes)
}

/// Makes a yes replace the no that an identical call was given earlier.
async fn lift_earlier_no(tx: &mut Tx, ask: &Ask, now: Timestamp) -> Result<(), Error> {
    let Some(run) = ask.run().filter(|run| run.needs_own_answer) else { return Ok(()) };
    let key = rule::call_key(run.tool_id, ask.connection_id, &run.input);
    for earlier in tx.read().identical_calls(ask.agent_id, &key, now).await? {
        if call_life::stays_declined(&earlier, now) {
            advance(tx, &earlier, CallEvent::Withdraw("The owner approved an identical call later."), now).await?;
        }
    }
    Ok(())
}

fn no_longer_open(ask: AskId) -> Error {
    Error::Conflict(format!("The call {ask} is no longer open, so none was answered. Look at the calls again."))
}

const NOT_ONLY_READS: &str = "This call cannot be marked as reading only: it is destructive or a GraphQL mutation, or \
    its tool can send other writes than the card shows. The connection's `effects` take any rule.";
