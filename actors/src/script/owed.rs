//! The replies to a script's writes, which are owed until the script's own result is on its way to the client.

use graft_domain::ActivityId;
use tokio::sync::OwnedMutexGuard;

use crate::handles::agent::AgentHandle;

/// If this is dropped before [`Self::deliver`], the replies count as lost. The script can then be sent again, and gets
/// them instead of writing twice.
pub struct OwedReplies {
    pub(super) script: AgentHandle,
    pub(super) runs: Vec<ActivityId>,
    /// An identical script waits for this, so that it finds the replies marked.
    pub(super) turn: Option<OwnedMutexGuard<()>>,
}

impl OwedReplies {
    /// Notes that the result is about to reach the client of `caller`, unless that has gone.
    pub fn deliver(mut self, caller: &AgentHandle) {
        if !caller.cancelled.is_cancelled() {
            self.runs.drain(..).for_each(|run| caller.system.store.queue_reply_sent(run));
        }
    }
}

impl Drop for OwedReplies {
    fn drop(&mut self) {
        if self.runs.is_empty() {
            return;
        }
        let runs = std::mem::take(&mut self.runs);
        let turn = self.turn.take();
        let script = self.script.clone();
        self.script.system.tasks.spawn(async move {
            script.mark_replies_lost(&runs).await;
            drop(turn);
        });
    }
}
