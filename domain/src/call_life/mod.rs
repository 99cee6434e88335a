//! The life of a call that asked, as pure functions.
//!
//! ```text
//! waiting ─ yes → queued → running → done | failed | unknown
//!    │              │  ↑─────┴─ cut off or failed, if no write had left
//!    │              └→ cancelled
//!    └→ declined | cancelled | expired
//! ```

use std::time::Duration;

use crate::failure::Reason;
use crate::id::{ActivityId, AskId};
use crate::records::{Ask, AskState, CallProgress, CallRun, CallState, Hold, Question};
use crate::time::Timestamp;

/// Something that happens to a call. Its ask's answer, expiry or closing comes through [`crate::ask_life::settle`].
#[derive(Clone, Debug)]
pub enum CallEvent {
    Start(CallRun),
    /// The run with this id is about to send a write.
    Write(ActivityId),
    /// The run with this id is moving a file, and may take this much longer.
    Extend(ActivityId, Duration),
    Finish(RunEnd),
    /// The process that ran the call is gone. `others_queued` says whether approved calls wait behind it.
    CutOff {
        others_queued: bool,
    },
    /// The agent has asked for the call again after it failed.
    TryAgain,
    /// The call's answer was taken back, or the agent cancelled the call, for this reason.
    Withdraw(&'static str),
    /// The store was restored from a backup, after which the call may have been sent.
    Restore,
    /// The approved calls that wait behind this one may start.
    LiftHold,
    Join,
    Announce,
    Collect,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct RunEnd {
    pub activity_id: ActivityId,
    /// The reason of its failure, if it failed.
    pub failure: Option<Reason>,
    pub writes_sent: usize,
    pub writes_refused: usize,
    /// The vendor asked for a pause until this time.
    pub retry_at: Option<Timestamp>,
    pub others_queued: bool,
    pub asked_again: Option<AskId>,
}

/// Returns the ask as `event` leaves it, or `None` if the event cannot happen to its call now.
pub fn step(ask: &Ask, event: CallEvent, now: Timestamp) -> Option<Ask> {
    let mut after = ask.clone();
    let Question::Run(run) = &mut after.question else { return None };
    let call = &mut run.call;
    let is_its_run = |id| call.run.as_ref().is_some_and(|run| run.activity_id == id);
    match (call.state, event) {
        (CallState::Queued, CallEvent::Start(run)) => {
            call.state = CallState::Running;
            call.run = Some(run);
            call.hold = None;
        }
        (CallState::Running, CallEvent::Write(id)) if is_its_run(id) && call.withdrawn.is_none() => {
            call.writes_sent += 1
        }
        (CallState::Running, CallEvent::Extend(id, by)) if is_its_run(id) => {
            call.run = call.run.take().map(|run| CallRun { deadline: run.deadline + by, ..run });
        }
        // A slow run may have been wrongly marked as cut off. Its real outcome then replaces `Unknown`.
        (CallState::Running | CallState::Unknown, CallEvent::Finish(end)) if is_its_run(end.activity_id) => {
            finish(call, end, now)
        }
        (CallState::Running, CallEvent::CutOff { others_queued }) => cut_off(call, others_queued, now),
        (CallState::Failed, CallEvent::TryAgain) if may_try_again(ask, now) => {
            *call = CallProgress {
                state: CallState::Queued,
                yes: call.yes.take(),
                shared: call.shared,
                hold: call.hold.filter(|hold| hold.is_on(now)),
                ..CallProgress::default()
            };
        }
        (state, CallEvent::Restore)
            if matches!(state, CallState::Queued | CallState::Running) || is_unspent_yes(ask) =>
        {
            *call = CallProgress { state: CallState::Unknown, ended_at: Some(now), ..CallProgress::default() };
        }
        (CallState::Waiting, CallEvent::Withdraw(_)) => return None,
        (state, CallEvent::Withdraw(why)) if call.withdrawn.is_none() => {
            call.withdrawn = Some(why.to_owned());
            if state == CallState::Queued {
                end(call, CallState::Cancelled, now);
            }
        }
        (_, CallEvent::LiftHold) if call.hold.is_some() => call.hold = None,
        (_, CallEvent::Join) if !call.shared => call.shared = true,
        (_, CallEvent::Announce) if !call.announced => call.announced = true,
        (state, CallEvent::Collect) if state.has_ended() && !call.collected => call.collected = true,
        _ => return None,
    }
    Some(after)
}

fn end(call: &mut CallProgress, state: CallState, now: Timestamp) {
    call.state = state;
    call.ended_at = Some(now);
}

fn finish(call: &mut CallProgress, run: RunEnd, now: Timestamp) {
    let state = match run.failure {
        None => CallState::Done,
        Some(Reason::OutcomeUnknown) => CallState::Unknown,
        Some(_) => CallState::Failed,
    };
    end(call, state, now);
    call.writes_sent = run.writes_sent;
    call.writes_refused = run.writes_refused;
    call.asked_again = run.asked_again;
    call.hold = match run.retry_at {
        _ if state == CallState::Unknown && run.others_queued => Some(Hold::OutcomeUnknown),
        Some(until) => Some(Hold::RateLimited { until }),
        None => None,
    };
}

fn cut_off(call: &mut CallProgress, others_queued: bool, now: Timestamp) {
    if call.writes_sent > 0 {
        end(call, CallState::Unknown, now);
        call.hold = others_queued.then_some(Hold::OutcomeUnknown);
    } else if call.withdrawn.is_some() {
        end(call, CallState::Cancelled, now);
    } else {
        call.state = CallState::Queued;
        call.run = None;
    }
}

/// Whether the call failed before any write left, under a yes that is recent and still stands.
pub fn may_try_again(ask: &Ask, now: Timestamp) -> bool {
    is_unspent_yes(ask) && now < answer_lapses_at(ask)
}

fn is_unspent_yes(ask: &Ask) -> bool {
    ask.call().is_some_and(|call| {
        call.state == CallState::Failed
            && call.writes_sent == 0
            && call.withdrawn.is_none()
            && call.asked_again.is_none()
    })
}

/// Whether the owner declined this very call, so that an identical one must ask, whatever yes has been given since.
pub fn stays_declined(ask: &Ask, now: Timestamp) -> bool {
    is_declined_once(ask) && now < answer_lapses_at(ask)
}

fn is_declined_once(ask: &Ask) -> bool {
    ask.state == AskState::Declined
        && ask.was_answered_once()
        && ask.call().is_some_and(|call| call.withdrawn.is_none())
}

fn answer_lapses_at(ask: &Ask) -> Timestamp {
    ask.expires_at.max(ask.settlement.as_ref().map_or(ask.asked_at, |settlement| settlement.at) + KEPT_FOR)
}

/// Whether the call has yet to end, or its agent has yet to collect its outcome.
pub fn is_uncollected(call: &CallProgress, now: Timestamp) -> bool {
    !call.collected && call.ended_at.is_none_or(|ended| now < ended + KEPT_FOR)
}

/// Whether the call has had an effect at the vendor, or is about to.
pub fn takes_effect(call: &CallProgress) -> bool {
    matches!(call.state, CallState::Queued | CallState::Running | CallState::Done | CallState::Unknown)
        || call.writes_sent > 0
}

/// Returns the time until which this call can affect how later calls of its tool are decided.
pub fn pending_until(ask: &Ask) -> Option<Timestamp> {
    let call = ask.call()?;
    let Some(ended) = call.ended_at else { return Some(Timestamp::LAST) };
    let uncollected = (!call.collected).then(|| ended + KEPT_FOR);
    uncollected.max((is_unspent_yes(ask) || is_declined_once(ask)).then(|| answer_lapses_at(ask)))
}

/// Returns the time until which this call keeps the approved calls behind it from starting.
pub fn blocks_until(call: &CallProgress) -> Option<Timestamp> {
    match (call.state, call.hold) {
        (CallState::Running, _) | (_, Some(Hold::OutcomeUnknown)) => Some(Timestamp::LAST),
        (_, Some(Hold::RateLimited { until })) => Some(until),
        (_, None) => None,
    }
}

/// An outcome is kept this long for its agent to collect, and an answer for one call lasts as long.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

#[cfg(test)]
mod tests;
