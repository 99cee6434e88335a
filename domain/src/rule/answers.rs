//! What a person's answers do to the approvals of one agent and tool.

use std::time::Duration;

use crate::id::ConnectionId;
use crate::records::{Approvals, Given, RunFacts, StandingNo, StandingYes, YesLimits};

/// A person's answer to a run ask.
#[derive(Clone, Debug)]
pub struct RunAnswer {
    pub allow: bool,
    pub note: Option<String>,
    /// The answer is only for the calls shown, and holds for no later one.
    pub once: bool,
    /// A yes may have any of the limits, and a no may have only `until`.
    pub limits: YesLimits,
    pub given: Given,
}

/// Records what an answer means for later calls, and gives the id of the standing yes if it is one.
pub fn answer(
    approvals: &mut Approvals,
    run: &RunFacts,
    connection_id: ConnectionId,
    answer: RunAnswer,
) -> Option<String> {
    let RunAnswer { allow, note, once, limits, given } = answer;
    match (allow, once) {
        (true, true) => approvals.last_approved_version = Some(run.version),
        (true, false) => {
            let effect = Some(run.methods.effect());
            let yes =
                StandingYes { connection_id, digest: run.digest.clone(), version: run.version, effect, given, limits };
            let id = yes.id();
            say_yes(approvals, yes);
            return Some(id);
        }
        (false, true) => {}
        (false, false) => say_no(approvals, StandingNo { note, given, until: limits.until }),
    }
    None
}

/// Records a standing yes. It replaces a standing no, and an earlier yes with the same id.
pub fn say_yes(approvals: &mut Approvals, mut yes: StandingYes) {
    let id = yes.id();
    // A yes to a write does not take back one with the same limits to a destructive call.
    if let Some(old) = approvals.yeses.iter().find(|old| old.id() == id && old.limits == yes.limits) {
        yes.effect = yes.effect.max(old.effect);
    }
    approvals.no = None;
    approvals.last_approved_version = Some(yes.version);
    // An ended yes is kept for a while, so that the next card can say which limit its call exceeded.
    let is_forgotten =
        |old: &StandingYes| !old.limits.is_live(yes.given.at) && yes.given.at.since(old.given.at) > ENDED_YES_KEPT;
    approvals.yeses.retain(|old| old.id() != id && !is_forgotten(old));
    approvals.yeses.push(yes);
}

/// Records a standing no, in place of every yes.
pub fn say_no(approvals: &mut Approvals, no: StandingNo) {
    approvals.yeses.clear();
    approvals.no = Some(no);
}

/// Sets Ask every time. Turning it on or off takes back the standing yeses.
pub fn set_ask_every_time(approvals: &mut Approvals, on: bool) {
    if approvals.ask_every_time != on {
        approvals.ask_every_time = on;
        approvals.yeses.clear();
    }
}

/// Takes back every yes and no. Ask every time keeps its setting.
pub fn withdraw(approvals: &mut Approvals) {
    approvals.no = None;
    approvals.yeses.clear();
}

/// Takes back one yes, and says whether there was one with this id.
pub fn withdraw_yes(approvals: &mut Approvals, id: &str) -> bool {
    approvals.yeses.extract_if(.., |yes| yes.id() == id).count() > 0
}

/// Drops the yeses for a revoked connection. A no stays.
pub fn forget_connection(approvals: &mut Approvals, connection: ConnectionId) {
    approvals.yeses.retain(|yes| yes.connection_id != connection);
}

const ENDED_YES_KEPT: Duration = Duration::from_secs(30 * 24 * 3600);
