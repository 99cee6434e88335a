//! Runs a call that needs no answer. If its client never got the reply, the identical call gets that reply instead.
//!
//! MCP 2026-07-28 tells a client to send a call again when its response breaks off.

use std::time::Duration;

use graft_domain::rule::Permit;
use graft_domain::{ActivityId, Digest, Reason, RequestLine};
use graft_storage::{OwedReply, Tx};
use graft_toolbox::Loaded;
use serde_json::Value;

use super::result::{store_outcome, stored_result, with_note};
use crate::error::Stop;
use crate::handles::agent::{AgentHandle, cancelled};
use crate::run::execute::{Execution, execute};
use crate::run::log::Stopped;
use crate::run::outcome::{Ran, ResultRoom, StoppedRun};
use crate::run::outlet::{RESEND_WINDOW, RunOrigin};

impl AgentHandle {
    /// Runs a call under its permit. Returns `None` if the call was not sent and must be decided again. If that is
    /// because it came to a graver request than the permit covers, `stopped_run` says so.
    pub(super) async fn run_covered(
        &self,
        permit: &Permit,
        loaded: &Loaded,
        input: &Value,
        key: &Digest,
        stopped_run: &mut Option<StoppedRun>,
    ) -> Result<Option<Ran>, Stop> {
        let system = &self.system;
        let origin = RunOrigin::Client { admission: &self.admission, call_key: key };
        let Execution { result, row, stopped, sent, result_room, .. } =
            execute(system, origin, permit, loaded, input, system.settings.run_timeout).await;
        let run = row.id;
        // A reply is owed from before a write leaves, so also if the vendor could not be reached.
        let may_owe_reply = row.requests.iter().any(RequestLine::is_write);
        let has_written = row.requests.iter().any(RequestLine::is_sent_write);
        let is_lost = has_written && self.cancelled.is_cancelled();
        // A script's client gets its reply only later, and may be gone by then.
        if is_lost || (has_written && self.script.is_some()) {
            let keep = async || {
                let mut tx = system.store.begin(row.person_id).await?;
                tx.put_activity(&row).await?;
                tx.keep_result(row.person_id, run, &result).await?;
                if is_lost {
                    tx.mark_reply_lost(run, system.now()).await?;
                }
                Ok(tx.commit().await?)
            };
            Box::pin(store_outcome(keep)).await;
        }
        system.store.queue_activity(row, Some(permit.tool().id));
        if let Some(Stopped::Owed(owed)) = stopped {
            return Box::pin(self.take_owed_reply(owed, key)).await;
        }
        if may_owe_reply && !is_lost {
            self.note_reply_sent(run, has_written);
        }
        match (stopped, result) {
            // After a write whose outcome is unknown, the call must not run again.
            (Some(Stopped::Graver(request)), Err(failure)) if failure.reason != Reason::OutcomeUnknown => {
                *stopped_run = Some(StoppedRun { request, sent: sent.all() });
                Ok(None)
            }
            // The MCP server had changed the tool, whose new version is now decided on.
            (_, Err(failure)) if failure.reason == Reason::CodeChanged && permit.tool().current.served.is_some() => {
                Ok(None)
            }
            (_, result) => Ok(Some(Ran { room: ResultRoom::of(result_room), ..result?.into() })),
        }
    }

    /// Returns the result of the earlier, identical call if its reply was lost, or `None` if it was delivered.
    pub(super) async fn take_owed_reply(&self, mut owed: OwedReply, key: &Digest) -> Result<Option<Ran>, Stop> {
        let store = &self.system.store;
        // Another node may still be running that call, or be about to note that it has replied.
        while let Some(node) = &owed.node
            && self.system.now() < owed.since + self.system.settings.longest_run() + LAST_STEPS
            && store.read().node_is_alive(node).await?
        {
            self.cancelled.run_until_cancelled(tokio::time::sleep(POLL_EVERY)).await.ok_or_else(cancelled)?;
            match store.read().owed_reply(self.agent.id, key, self.system.now() - RESEND_WINDOW).await? {
                Some(still) => owed = still,
                None => return Ok(None),
            }
        }
        let result = stored_result(&self.system, self.agent.person_id, owed.activity_id).await?;
        let mut tx = store.begin(self.agent.person_id).await?;
        tx.owe_reply(owed.activity_id, key, self.system.now()).await?;
        self.hand_over(tx, &[owed.activity_id]).await?;
        Ok(Some(with_note(result, RESENT)?.into()))
    }

    /// Commits the transaction in which this process took on these runs' replies, and notes whether they are about to
    /// reach their client.
    pub(super) async fn hand_over(&self, tx: Tx, runs: &[ActivityId]) -> Result<(), Stop> {
        let committed = tx.commit().await;
        if runs.is_empty() || (committed.is_ok() && !self.cancelled.is_cancelled()) {
            runs.iter().for_each(|run| self.note_reply_sent(*run, true));
            return Ok(committed?);
        }
        // A commit that reports an error may have taken effect all the same.
        self.mark_replies_lost(runs).await;
        committed?;
        Err(cancelled().into())
    }

    pub(crate) async fn mark_replies_lost(&self, runs: &[ActivityId]) {
        let mark_lost = async || {
            let mut tx = self.system.store.begin(self.agent.person_id).await?;
            for run in runs {
                tx.mark_reply_lost(*run, self.system.now()).await?;
            }
            Ok(tx.commit().await?)
        };
        Box::pin(store_outcome(mark_lost)).await;
    }

    /// A reply that goes to a script is still owed, until the script's own reply leaves.
    fn note_reply_sent(&self, run: ActivityId, has_written: bool) {
        if !(has_written && self.script.as_ref().is_some_and(|script| script.held.owe(run))) {
            self.system.store.queue_reply_sent(run);
        }
    }
}

const RESENT: &str = "This is the outcome of an identical, earlier call whose reply may not have reached you. This call \
    was not sent. To do it a second time, call again.";
const POLL_EVERY: Duration = Duration::from_millis(50);
/// A run may take this long beyond its time limit to store its outcome.
const LAST_STEPS: Duration = Duration::from_secs(5);
