//! What an agent is told of a call that has ended.

use std::time::Duration;

use futures_util::future::OptionFuture;
use graft_domain::{
    ActivityId, AgentId, Ask, AskState, CallProgress, CallState, Failure, PersonId, Reason, RunResult, RunValue,
    StandingNo,
};
use graft_storage::StoreError;

use crate::error::{Error, Stop};
use crate::run::log::with_writes_done;
use crate::run::sent_before::count_of_writes;
use crate::system::System;

/// Returns the outcome of a call that asked and has ended.
pub(crate) async fn outcome_of(
    system: &System,
    ask: &Ask,
    call: &CallProgress,
) -> Result<Result<RunResult, Stop>, StoreError> {
    let note = ask.settlement.as_ref().and_then(|settlement| settlement.note.clone());
    let failed = |reason, message: &str| Ok(Err(Failure::new(reason, message)));
    let sent_before = ask.run().map_or(&[][..], |run| &run.preview.sent_before);
    Ok(match (call.state, &call.run) {
        (CallState::Declined | CallState::Expired | CallState::Cancelled, _) if !sent_before.is_empty() => {
            let message = format!(
                "This call sent {}, was stopped, and asked again. That ask ended as {}, so nothing more was sent.",
                count_of_writes(sent_before.len()),
                call.state
            );
            let mut failure = Failure::new(Reason::ApprovalWithdrawn, message);
            failure.help.extend(note.map(|note| ("note".to_owned(), note.into())));
            let lines: Vec<_> = sent_before.iter().map(|write| write.line.clone()).collect();
            Ok(Err(with_writes_done(failure, &lines)))
        }
        (CallState::Declined, _) => {
            let tool = ask.run().map(|run| run.tool_id);
            let approvals =
                OptionFuture::from(tool.map(|tool| system.store.read().approvals(ask.agent_id, tool))).await;
            let standing = approvals.transpose()?.and_then(|approvals| approvals.no_at(system.now()).cloned());
            let own_note = note.filter(|_| ask.state == AskState::Declined);
            Err(match standing {
                Some(no) => declined(system, ask.agent_id, StandingNo { note: own_note.or(no.note), ..no }),
                None => Stop::Declined { message: DECLINED.to_owned(), note: own_note, url: None },
            })
        }
        (CallState::Expired, _) => failed(Reason::Cancelled, EXPIRED),
        (CallState::Cancelled, _) => {
            let why = call.withdrawn.clone().or(note).unwrap_or_default();
            let reason = if ask.state == AskState::Approved { Reason::ApprovalWithdrawn } else { Reason::Cancelled };
            failed(reason, &format!("{why} This call was not sent."))
        }
        (_, Some(run)) => Ok(stored_result(system, ask.person_id, run.activity_id).await?),
        (CallState::Failed, None) => failed(Reason::Cancelled, NOT_STARTED),
        (CallState::Unknown, None) => failed(Reason::OutcomeUnknown, RESTORED),
        (_, None) => failed(Reason::AlreadyRan, NOT_KEPT),
    })
}

/// Reads a run's result. If a crash kept it from being stored, it is made from the run's activity row.
pub(super) async fn stored_result(system: &System, person: PersonId, run: ActivityId) -> Result<RunResult, StoreError> {
    if let Some(result) = system.store.read().run_result(person, run).await? {
        return Ok(result);
    }
    let Some(row) = system.store.read().activity_row(person, run).await? else {
        return Ok(Err(Failure::new(Reason::AlreadyRan, NOT_KEPT)));
    };
    let failure = match row.outcome == Reason::OutcomeUnknown.to_string() {
        true => Failure::new(Reason::OutcomeUnknown, CUT_OFF),
        false => Failure::new(Reason::AlreadyRan, NOT_KEPT).with("outcome", row.outcome),
    };
    Ok(Err(with_writes_done(failure, &row.requests)))
}

/// Adds one sentence for the agent to a result.
pub(super) fn with_note(result: RunResult, sentence: &str) -> RunResult {
    match result {
        Ok(RunValue { json, note }) => Ok(RunValue {
            json,
            note: Some(note.map_or_else(|| sentence.to_owned(), |note| format!("{sentence} {note}"))),
        }),
        Err(failure) => Err(Failure { message: format!("{} {sentence}", failure.message), ..failure }),
    }
}

/// Words the refusal that an agent gets from a standing no.
pub(crate) fn declined(system: &System, agent: AgentId, no: StandingNo) -> Stop {
    let end = no.until.map(|until| format!("{until}, or until ")).unwrap_or_default();
    let message = format!(
        "The owner declined this tool for this agent, and nothing ran. That holds until {end}they withdraw it at the url."
    );
    Stop::Declined { message, note: no.note, url: Some(system.url(&format!("/agents/{agent}"))) }
}

/// Stores how a run ended, and retries on failure. Its writes have been sent, so a brief outage must not lose that.
pub(crate) async fn store_outcome<F: Future<Output = Result<(), Error>>>(store: impl Fn() -> F) {
    for _ in 0..STORE_ATTEMPTS {
        let Err(error) = store().await else { return };
        tracing::warn!(%error, "cannot store a run's outcome yet");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

const STORE_ATTEMPTS: usize = 20;
const DECLINED: &str = "The owner declined this call, and nothing ran.";
const EXPIRED: &str = "Nobody answered in time, so this call was not sent. That is not a no: calling again asks again.";
const NOT_STARTED: &str = "This call was approved under an earlier release, and has not been sent. While that yes is \
    recent, run_tool with its pendingActionId sends it.";
const RESTORED: &str = "Graft was restored from a backup that was made before this call had ended, so it may or may not \
    have been sent. Graft does not send it now: check at the vendor before calling again.";
const NOT_KEPT: &str = "This call has run, but its result was not kept. Check at the vendor before calling again.";
const CUT_OFF: &str = "Graft stopped while this call was writing, so its last write may or may not have taken effect. \
    Graft does not repeat it: check at the vendor before calling again.";
