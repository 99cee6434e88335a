//! Decides a call. This is the only place that makes a [`Permit`].

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::Value;

use super::permit::{Allowance, Cover, Permit};
use crate::digest::Digest;
use crate::effect::{Effect, Label};
use crate::id::{AgentId, ConnectionId, ToolId};
use crate::records::{Agent, Approvals, Ask, CallState, Connection, Given, StandingNo, StandingYes, Tool};
use crate::time::Timestamp;

/// The rows that a call is decided on. The connection is in the agent's scope and not revoked.
#[derive(Clone, Debug)]
pub struct DecisionInputs {
    pub agent: Agent,
    pub tool: Arc<Tool>,
    pub connection: Arc<Connection>,
    pub approvals: Approvals,
}

impl DecisionInputs {
    /// The rows as they are decided on for a call that is known to have this effect, whatever its tool's label.
    pub fn raised_to(&self, effect: Effect) -> Self {
        Self { tool: Arc::new(self.tool.raised_to(effect)), ..self.clone() }
    }
}

#[derive(Debug)]
pub enum Ruling {
    Run(Permit),
    Refuse(StandingNo),
    /// The owner must be asked. If the call exceeds a limit of a standing yes, the text says which.
    Ask(Option<String>),
}

/// Decides whether a call runs, is refused or asks. If that spends a use of a yes, the second value is the approvals
/// that must be stored before the ruling is acted on.
pub fn decide(inputs: &DecisionInputs, input: &Value, now: Timestamp) -> (Ruling, Option<Approvals>) {
    let DecisionInputs { approvals, connection, tool, .. } = inputs;
    if let Some(no) = approvals.no_at(now) {
        return (Ruling::Refuse(no.clone()), None);
    }
    if approvals.ask_every_time {
        return (Ruling::Ask(None), None);
    }
    if tool.current.methods.label() == Label::ReadOnly {
        return (Ruling::Run(permit_on(inputs, Cover::Read)), None);
    }
    let yeses =
        || approvals.yeses.iter().filter(|yes| yes.connection_id == connection.id && yes.digest == tool.current.digest);
    let methods = &tool.current.methods;
    let is_grave_enough = |yes: &&StandingYes| yes.covered_effect(methods) >= methods.effect();
    let covering = yeses().filter(is_grave_enough).filter(|yes| yes.limits.passed_by(input, now).is_none());
    // A yes with a limited number of uses is spent only on a call that no other yes covers.
    let Some(yes) = covering.min_by_key(|yes| (yes.limits.uses.is_some(), Reverse(yes.covered_effect(methods)))) else {
        let nearest = yeses().max_by_key(|yes| yes.limits.fits(input));
        let why = nearest.map(|yes| yes.limits.passed_by(input, now).unwrap_or_else(|| ONLY_FOR_WRITES.to_owned()));
        return (Ruling::Ask(why), None);
    };
    let spent = yes.limits.uses.map(|uses| {
        let mut after = approvals.clone();
        after.yeses.iter_mut().filter(|other| *other == yes).for_each(|yes| yes.limits.uses = Some(uses - 1));
        after
    });
    (Ruling::Run(permit_on(inputs, Cover::Standing { yes: yes.id(), given: yes.given.clone() })), spent)
}

/// Decides a dry run, which only a standing no refuses. `agent` is `None` when the owner makes the dry run.
pub fn decide_dry_run(
    agent: Option<(AgentId, &Approvals)>,
    tool: Arc<Tool>,
    connection: Arc<Connection>,
    now: Timestamp,
) -> Result<Permit, StandingNo> {
    match agent.and_then(|(_, approvals)| approvals.no_at(now)) {
        Some(no) => Err(no.clone()),
        None => Ok(Permit { agent: agent.map(|(id, _)| id), tool, connection, cover: Cover::DryRun }),
    }
}

/// Makes the permit for an approved call that has been started. Returns `None` unless `inputs` holds exactly the agent,
/// code and connection that the call's card showed.
pub fn permit_approved(inputs: &DecisionInputs, ask: &Ask) -> Option<Permit> {
    let run = ask.run().filter(|run| run.call.state == CallState::Running && run.call.withdrawn.is_none())?;
    let is_as_shown = inputs.agent.id == ask.agent_id
        && inputs.tool.current.digest == run.digest
        && Some(inputs.connection.id) == ask.connection_id
        && inputs.connection.revision == ask.connection_revision;
    let settlement = ask.settlement.as_ref().filter(|_| is_as_shown)?;
    let cover = match &settlement.channel {
        Some(channel) => Cover::Card {
            given: Given { ask_id: Some(ask.id), channel: channel.clone(), at: settlement.at },
            allowance: Allowance::of(&run.preview),
        },
        // Nobody answered its card: the agent sent it again under a standing yes.
        None => {
            let yes = inputs.approvals.yeses.iter().find(|yes| Some(yes.id()) == run.call.yes)?;
            Cover::Standing { yes: yes.id(), given: yes.given.clone() }
        }
    };
    // The card's label holds for this run, even if the version's is another by now.
    let mut tool = Tool::clone(&inputs.tool);
    tool.current.methods = run.methods.clone();
    Some(Permit { tool: Arc::new(tool), ..permit_on(inputs, cover) })
}

/// Returns a key that is equal for an agent's identical calls, which have the same tool, connection and input.
pub fn call_key(tool: ToolId, connection: Option<ConnectionId>, input: &Value) -> Digest {
    let connection = connection.map(|id| id.to_string()).unwrap_or_default();
    Digest::of_parts([tool.to_string(), connection, Digest::of_json(input).to_string()])
}

/// Returns a key for what a run ask asks about: one input, for one version of the code, on one connection.
pub fn question_key(inputs: &DecisionInputs, input: &Value) -> Digest {
    let call = call_key(inputs.tool.id, Some(inputs.connection.id), input);
    Digest::of_parts(["run", call.as_str(), inputs.tool.current.digest.as_str()])
}

fn permit_on(inputs: &DecisionInputs, cover: Cover) -> Permit {
    Permit {
        agent: Some(inputs.agent.id),
        tool: Arc::clone(&inputs.tool),
        connection: Arc::clone(&inputs.connection),
        cover,
    }
}

const ONLY_FOR_WRITES: &str = "Your yes covers writes, and this call is destructive.";
