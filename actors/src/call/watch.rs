//! Follows a call's record for a client: through its answer and its run, to its outcome. Watching starts nothing.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::call_life::CallEvent;
use graft_domain::{
    Ask, AskId, AskState, CallProgress, CallState, Failure, Hold, Reason, RunResult, Timestamp, call_life, rule,
};
use graft_storage::{CallQueue, Change};
use tokio::time::{Instant, sleep_until};

use super::result::{outcome_of, with_note};
use super::rows::advance;
use crate::budget::Reservation;
use crate::error::Stop;
use crate::handles::agent::{AgentHandle, cancelled, unsettled};
use crate::run::outcome::{Ran, ResultRoom};
use crate::system::System;

/// How a client came to a call's record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Watcher {
    /// The client's own call opened the ask.
    Original,
    /// The client sent a call identical to the one that opened the ask.
    Repeat,
    /// The client gave the ask's id.
    ById,
}

impl AgentHandle {
    /// Returns the state or the outcome of one of the agent's calls. One that failed before any write left is tried
    /// again.
    pub async fn collect(&self, id: AskId) -> Result<Ran, Stop> {
        self.in_flight(|caller| async move {
            let mut ask = caller.ask(id).await?.ok_or_else(no_such_ask)?;
            let Some(tool) = ask.run().map(|run| run.tool_id) else {
                let message = format!(
                    "That is a {} ask, which holds no run. Repeat the call that raised it.",
                    ask.question.kind()
                );
                return Err(Failure::new(Reason::InputInvalid, message).into());
            };
            if let Some((connection, name)) = caller.account_among_several(&ask).await? {
                caller.reply.name_account(connection, &name);
            }
            let now = caller.system.now();
            if call_life::may_try_again(&ask, now) {
                let mut tx = caller.system.store.begin(ask.person_id).await?;
                ask = tx.read().ask(ask.person_id, id).await?.ok_or_else(no_such_ask)?;
                if tx.read().approvals(ask.agent_id, tool).await?.no_at(now).is_none() {
                    ask = advance(&mut tx, &ask, CallEvent::TryAgain, now).await?.unwrap_or(ask);
                }
                tx.commit().await?;
            }
            let ran = caller.watch(ask, Watcher::ById, caller.wait_deadline()).await?;
            Ok(ran.ok_or_else(unsettled)?)
        })
        .await
    }

    /// Waits for a call's answer and then for its outcome. Returns `None` if the ask was closed because its facts
    /// changed, so that the call must be decided again.
    pub(super) async fn watch(&self, mut ask: Ask, watcher: Watcher, until: Timestamp) -> Result<Option<Ran>, Stop> {
        loop {
            let _watching = self.admission.in_flight.watch(ask.id);
            if ask.state == AskState::Open && self.script.is_some() {
                return Err(self.hold_for_script(ask, true).await?);
            }
            if ask.state == AskState::Open {
                let stopped_before =
                    ask.run().and_then(|run| run.asks_because.clone().filter(|_| run.needs_own_answer));
                ask = Arc::unwrap_or_clone(
                    self.wait(ask, until).await.map_err(|stop| with_reason(stop, stopped_before))?,
                );
            }
            ask = self.await_end(ask).await?;
            let call = ask.call().ok_or_else(no_such_ask)?;
            if let Some(next) = call.asked_again {
                self.mark_collected(&[ask.id]).await?;
                ask = self.ask(next).await?.ok_or_else(no_such_ask)?;
                continue;
            }
            let (outcome, room) = self.outcome_with_room(&ask, call).await?;
            self.mark_collected(&[ask.id]).await?;
            let facts_changed = ask.state == AskState::Closed
                && call.state == CallState::Cancelled
                && !call.collected
                && call.withdrawn.is_none()
                && ask.run().is_some_and(|run| run.preview.sent_before.is_empty());
            let result = match watcher {
                Watcher::Original | Watcher::Repeat if facts_changed => return Ok(None),
                Watcher::Repeat if call.run.is_some() => with_note(outcome?, REPEAT),
                Watcher::Original if call.run.is_some() && call.shared => with_note(outcome?, SHARED),
                _ => outcome?,
            };
            return Ok(Some(Ran { room: ResultRoom::of(room), ..result?.into() }));
        }
    }

    /// Reads an ended call's outcome. A large one is dropped and read again if it has to wait for room in the budget.
    async fn outcome_with_room(
        &self,
        ask: &Ask,
        call: &CallProgress,
    ) -> Result<(Result<RunResult, Stop>, Option<Reservation>), Stop> {
        let outcome = outcome_of(&self.system, ask, call).await?;
        let bytes = match &outcome {
            Ok(Ok(value)) if value.json.len() > FREE_RESULT_BYTES => value.json.len(),
            _ => return Ok((outcome, None)),
        };
        if let Some(room) = self.system.budget.try_result(self.agent.id, bytes) {
            return Ok((outcome, Some(room)));
        }
        drop(outcome);
        let room = self.system.budget.result(Some(self.agent.id), bytes).await;
        Ok((outcome_of(&self.system, ask, call).await?, Some(room)))
    }

    /// Waits a run's time limit for the call to start, and then for as long as a run can last. If it has not ended by
    /// then, or cannot start, the error reports its state.
    pub(crate) async fn await_end(&self, mut ask: Ask) -> Result<Ask, Stop> {
        let system = &self.system;
        let Some(queue) = CallQueue::of(&ask).filter(|_| ask.call().is_some_and(|call| !call.state.has_ended())) else {
            return Ok(ask);
        };
        let may_wait = self.try_step_aside();
        let to_start = system.settings.run_timeout + LAST_STEPS;
        let to_end = system.settings.longest_run() + LAST_STEPS;
        let mut give_up_at = Instant::now() + if may_wait { to_start } else { Duration::ZERO };
        let mut has_started = false;
        let _mark = system.store.mark_wait(ask.id, system.now(), || system.now() + to_start + to_end).await;
        // The subscription comes before the read, so that no change is missed between the two.
        let mut feed = system.store.feed();
        loop {
            ask = self.ask(ask.id).await?.ok_or_else(no_such_ask)?;
            let call = ask.call().ok_or_else(no_such_ask)?;
            if call.state.has_ended() {
                return Ok(ask);
            }
            if may_wait && call.state == CallState::Running && !std::mem::replace(&mut has_started, true) {
                give_up_at = Instant::now() + to_end;
            }
            let hold = match call.state {
                CallState::Queued => system.store.read().hold_on(queue, system.now()).await?.map(|(_, hold)| hold),
                _ => None,
            };
            let is_closing = system.closing.is_cancelled();
            let runs_here = call.run.as_ref().is_some_and(|run| run.node == system.store.node());
            let outlasts_wait =
                |hold| !matches!(hold, Hold::RateLimited { until } if until.since(system.now()) < to_start / 2);
            if hold.is_some_and(outlasts_wait) || Instant::now() >= give_up_at || (is_closing && !runs_here) {
                return Err(unfinished(system, &ask, call.state, hold));
            }
            let concerns = |change| change == Change::Call(queue, ask.id) || change == Change::Missed;
            tokio::select! {
                () = async { while feed.next().await.is_some_and(|change| !concerns(change)) {} } => {}
                // The row is also read every second, for a hold on the queue or a notification that was lost.
                () = sleep_until(give_up_at.min(Instant::now() + Duration::from_secs(1))) => {}
                () = system.closing.cancelled(), if !is_closing => {}
                () = self.cancelled.cancelled() => return Err(cancelled().into()),
            }
        }
    }

    /// Marks these calls' outcomes as collected, unless the client has gone.
    pub async fn mark_collected(&self, ids: &[AskId]) -> Result<(), Stop> {
        if self.cancelled.is_cancelled() {
            return Err(cancelled().into());
        }
        let mut tx = self.system.store.begin(self.agent.person_id).await?;
        let now = self.system.now();
        let mut owed = Vec::new();
        for &id in ids {
            let ask = tx.read().ask(self.agent.person_id, id).await?.filter(|ask| ask.agent_id == self.agent.id);
            let Some(ask) = advance(&mut tx, &ask.ok_or_else(no_such_ask)?, CallEvent::Collect, now).await? else {
                continue;
            };
            // From now on an identical call is a new one, unless this very reply gets lost.
            if let Some(facts) =
                ask.run().filter(|facts| facts.call.writes_sent > 0 && facts.call.asked_again.is_none())
                && let Some(run) = &facts.call.run
            {
                tx.owe_reply(run.activity_id, &rule::call_key(facts.tool_id, ask.connection_id, &facts.input), now)
                    .await?;
                owed.push(run.activity_id);
            }
        }
        self.hand_over(tx, &owed).await
    }
}

pub(super) fn no_such_ask() -> Failure {
    Failure::new(Reason::NotFound, "This agent has no ask with that pendingActionId.")
}

/// Adds the reason why an answered call asks again, which its agent must know before it does anything else.
fn with_reason(mut stop: Stop, reason: Option<String>) -> Stop {
    if let (Stop::Awaiting { message, .. }, Some(reason)) = (&mut stop, reason) {
        *message = format!("{message} Its card tells your owner: \"{reason}\"");
    }
    stop
}

fn unfinished(system: &System, ask: &Ask, state: CallState, hold: Option<Hold>) -> Stop {
    let why = match hold {
        None => "Graft is sending it.".to_owned(),
        Some(Hold::RateLimited { until }) => format!("The vendor asked for a pause, so Graft sends it at {until}."),
        Some(Hold::OutcomeUnknown) => format!(
            "The outcome of an earlier call is unknown, so Graft sends this one once your owner says to go on, at {}.",
            system.url(&format!("/pending/{}", ask.id))
        ),
    };
    let message =
        format!("This call is approved. {why} Do not repeat it: run_tool with its pendingActionId gives its result.");
    Stop::Unfinished { ask: ask.id, state, message }
}

const REPEAT: &str = "This is the outcome of the identical, earlier call, which is sent once at most. To do it a second time, call again.";
const SHARED: &str = "An identical call shared this run, so it was sent once for both.";
const LAST_STEPS: Duration = Duration::from_secs(2);
const FREE_RESULT_BYTES: usize = 64 << 10;
