//! The approval rule, and what answers do to approvals. Nothing here reads a row or a clock.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use crate::{
    Agent, AgentId, Approvals, Ask, Connection, ConnectionId, Digest, Given, Label, OneCallAnswer, RunFacts,
    StandingNo, StandingYes, Timestamp, Tool,
};

/// The rows that a call is decided on. The connection is in the agent's scope and not revoked.
#[derive(Clone, Debug)]
pub struct DecisionInputs {
    pub agent: Agent,
    pub tool: Arc<Tool>,
    pub connection: Arc<Connection>,
    pub approvals: Approvals,
}

impl DecisionInputs {
    pub fn dry_run(&self) -> Result<Permit, OwnersNo> {
        decide_dry_run(Some((self.agent.id, &self.approvals)), Arc::clone(&self.tool), Arc::clone(&self.connection))
    }
}

#[derive(Debug)]
pub enum Ruling {
    Run(Permit),
    Refuse(OwnersNo),
    Ask,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OwnersNo {
    pub note: Option<String>,
    pub standing: bool,
}

/// The right to run one version against one connection, with that version's methods. Only this module makes one.
#[derive(Debug)]
pub struct Permit {
    agent: Option<AgentId>,
    tool: Arc<Tool>,
    connection: Arc<Connection>,
    cover: Cover,
}

#[derive(Debug)]
enum Cover {
    Read,
    /// No write leaves.
    DryRun,
    Standing(Given),
    OneCall(Given),
}

/// Decides a call by the first line that fits. If that spends an answer, the second value is the approvals that must
/// be stored before the ruling is acted on.
pub fn decide(inputs: &DecisionInputs, input: &Digest, now: Timestamp) -> (Ruling, Option<Approvals>) {
    let DecisionInputs { approvals, connection, tool, .. } = inputs;
    let run = |cover| Ruling::Run(Permit::on(inputs, cover));
    if let Some(refusal) = standing_no(approvals) {
        return (Ruling::Refuse(refusal), None);
    }
    if tool.current.methods.label() == Label::ReadOnly {
        return (run(Cover::Read), None);
    }
    if approvals.ask_every_time {
        let mut after = approvals.clone();
        let Some(answer) = after.one_call.iter_mut().find(|answer| {
            let same_call =
                (answer.connection_id, &answer.digest, &answer.input) == (connection.id, &tool.current.digest, input);
            same_call && !answer.spent && now < answer.lapses_at
        }) else {
            return (Ruling::Ask, None);
        };
        answer.spent = true;
        let ruling = match answer.allow {
            true => run(Cover::OneCall(answer.given.clone())),
            false => Ruling::Refuse(OwnersNo { note: answer.note.clone(), standing: false }),
        };
        return (ruling, Some(after));
    }
    match standing_yes(approvals, connection.id, &tool.current.digest) {
        Some(yes) => (run(Cover::Standing(yes.given.clone())), None),
        None => (Ruling::Ask, None),
    }
}

/// Decides a dry run, which only a standing no refuses. The owner's own has no agent.
pub fn decide_dry_run(
    agent: Option<(AgentId, &Approvals)>,
    tool: Arc<Tool>,
    connection: Arc<Connection>,
) -> Result<Permit, OwnersNo> {
    match agent.and_then(|(_, approvals)| standing_no(approvals)) {
        Some(refusal) => Err(refusal),
        None => Ok(Permit { agent: agent.map(|(id, _)| id), tool, connection, cover: Cover::DryRun }),
    }
}

/// What calls that share one open ask have in common.
pub fn question_key(inputs: &DecisionInputs, input: &Digest) -> Digest {
    let input = if inputs.approvals.ask_every_time { input.as_str() } else { "" };
    let tool = inputs.tool.id.to_string();
    let connection = inputs.connection.id.to_string();
    Digest::of_parts(["run", &tool, &connection, inputs.tool.current.digest.as_str(), input])
}

impl Permit {
    fn on(inputs: &DecisionInputs, cover: Cover) -> Self {
        let tool = Arc::clone(&inputs.tool);
        let connection = Arc::clone(&inputs.connection);
        Self { agent: Some(inputs.agent.id), tool, connection, cover }
    }

    pub fn agent(&self) -> Option<AgentId> {
        self.agent
    }

    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self.cover, Cover::DryRun)
    }

    /// The yes that it was made from.
    pub fn yes(&self) -> Option<&Given> {
        match &self.cover {
            Cover::Standing(given) | Cover::OneCall(given) => Some(given),
            Cover::Read | Cover::DryRun => None,
        }
    }

    /// The yes for one call that it was made from, and which is now spent.
    pub fn spent_yes(&self) -> Option<&Given> {
        self.yes().filter(|_| matches!(self.cover, Cover::OneCall(_)))
    }

    /// Lets one write leave, if the yes still stands in the approvals as they now are.
    pub fn permit_write(&self, approvals: &Approvals) -> Option<WritePermit> {
        let stands = match &self.cover {
            Cover::Read | Cover::DryRun => false,
            Cover::Standing(_) => standing_yes(approvals, self.connection.id, &self.tool.current.digest).is_some(),
            Cover::OneCall(given) => approvals.one_call.iter().any(|answer| answer.allow && answer.given == *given),
        };
        (stands && approvals.no.is_none()).then_some(WritePermit { connection: self.connection.id })
    }
}

/// The right to send one write. Only [`Permit::permit_write`] makes one, and the proxy takes it with the write.
#[derive(Debug)]
pub struct WritePermit {
    connection: ConnectionId,
}

impl WritePermit {
    pub fn connection(&self) -> ConnectionId {
        self.connection
    }
}

/// A person's answer to a run ask.
pub struct RunAnswer {
    pub allow: bool,
    pub note: Option<String>,
    /// The card's switch, where the answer carries it.
    pub ask_every_time: Option<bool>,
    pub given: Given,
}

/// Applies the switch, then the answer.
pub fn answer(approvals: &mut Approvals, ask: &Ask, run: &RunFacts, connection_id: ConnectionId, verdict: RunAnswer) {
    let RunAnswer { allow, note, ask_every_time, given } = verdict;
    if let Some(on) = ask_every_time {
        set_ask_every_time(approvals, on);
    }
    if approvals.ask_every_time {
        approvals.one_call.retain(|old| (old.allow || !old.spent) && given.at < old.lapses_at + KEPT_PAST_LAPSE);
        let digest = run.digest.clone();
        let input = Digest::of_json(&run.input);
        let lapses_at = ask.expires_at;
        approvals.one_call.push(OneCallAnswer {
            allow,
            connection_id,
            digest,
            input,
            note,
            spent: false,
            lapses_at,
            given,
        });
        if allow {
            approvals.last_approved_version = Some(run.version);
        }
    } else if allow {
        say_yes(approvals, StandingYes { connection_id, digest: run.digest.clone(), version: run.version, given });
    } else {
        withdraw(approvals);
        approvals.no = Some(StandingNo { note, given });
    }
}

/// Records a standing yes. It replaces a standing no.
pub fn say_yes(approvals: &mut Approvals, yes: StandingYes) {
    approvals.no = None;
    approvals.last_approved_version = Some(yes.version);
    approvals.yeses.retain(|old| (old.connection_id, &old.digest) != (yes.connection_id, &yes.digest));
    approvals.yeses.push(yes);
}

pub fn set_ask_every_time(approvals: &mut Approvals, on: bool) {
    if approvals.ask_every_time != on {
        approvals.ask_every_time = on;
        approvals.yeses.clear();
        approvals.one_call.retain(|answer| answer.spent);
    }
}

/// Takes back every yes and no. The switch stays.
pub fn withdraw(approvals: &mut Approvals) {
    approvals.no = None;
    approvals.yeses.clear();
    approvals.one_call.clear();
}

/// Drops a spent yes whose run has ended. Kept, such yeses would slow each later call of a busy tool.
pub fn forget_spent(approvals: &mut Approvals, given: &Given) {
    approvals.one_call.retain(|answer| !(answer.spent && answer.given == *given));
}

/// Drops the yeses for a revoked connection. The noes stay.
pub fn forget_connection(approvals: &mut Approvals, connection: ConnectionId) {
    approvals.yeses.retain(|yes| yes.connection_id != connection);
    approvals.one_call.retain(|answer| !answer.allow || answer.connection_id != connection);
}

/// Why a run ask no longer asks what its card says, if it does not.
pub fn outdated(run: &RunFacts, connection: ConnectionId, tool: &Tool, approvals: &Approvals) -> Option<&'static str> {
    if tool.current.digest != run.digest {
        Some("The tool's code changed.")
    } else if approvals.no.is_some() {
        Some("The tool was declined for this agent.")
    } else if approvals.ask_every_time != run.ask_every_time {
        Some("Ask every time was switched for this tool.")
    } else {
        standing_yes(approvals, connection, &run.digest).map(|_| "The tool was approved for this agent.")
    }
}

fn standing_no(approvals: &Approvals) -> Option<OwnersNo> {
    approvals.no.as_ref().map(|no| OwnersNo { note: no.note.clone(), standing: true })
}

fn standing_yes<'a>(approvals: &'a Approvals, connection: ConnectionId, digest: &Digest) -> Option<&'a StandingYes> {
    approvals.yeses.iter().find(|yes| yes.connection_id == connection && yes.digest == *digest)
}

/// A yes spent just before it lapsed must still cover its run's writes.
const KEPT_PAST_LAPSE: Duration = Duration::from_secs(3600);
