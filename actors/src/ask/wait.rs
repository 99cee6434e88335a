//! Makes a call wait for the answer to its ask.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use graft_domain::ask_life::Ending;
use graft_domain::{Ask, Timestamp};

use super::message::{AskMessage, Waiter};
use super::rows;
use crate::adapter::message::{ScriptCalls, WaitingCall};
use crate::error::Stop;
use crate::handles::agent::{AgentHandle, cancelled};

impl AgentHandle {
    /// Returns when the usual wait would end for a call that begins to wait now.
    pub fn wait_deadline(&self) -> Timestamp {
        self.system.now() + self.system.settings.approval_wait
    }

    /// Waits until the ask settles. If the wait ends first, the call stops with a link.
    pub(crate) async fn wait(&self, ask: Ask, until: Timestamp) -> Result<Arc<Ask>, Stop> {
        self.wait_with(ask, None, until).await
    }

    /// Works like [`Self::wait`]. If `script` is given, the card and the link are for all of those calls.
    pub(crate) async fn wait_with(
        &self,
        ask: Ask,
        script: Option<Arc<ScriptCalls>>,
        until: Timestamp,
    ) -> Result<Arc<Ask>, Stop> {
        // No call inside a script waits for a person.
        if self.script.is_some() || !self.try_step_aside() {
            return Err(self.awaiting_with(Arc::new(ask), script).await);
        }
        let ended = self.cancelled.child_token();
        let _end = ended.clone().drop_guard();
        let mut call = WaitingCall {
            agent: Arc::clone(&self.agent),
            held_by: None,
            script: script.clone(),
            handle: Arc::clone(&self.reply),
            ended: ended.clone(),
        };
        let holder = self.system.adapter_specs.holder(&ask, &call);
        call.held_by = holder.map(|(channel, _)| channel);
        let until = holder.map_or(until, |(_, span)| self.system.now() + span);
        let waiter = Arc::new(Waiter {
            call,
            usual_deadline: until,
            deadline: OnceLock::new(),
            offered: AtomicBool::new(false),
        });
        // The mark tells other nodes that a client is waiting. They can take an answer even without it.
        let _mark =
            self.system.store.mark_wait(ask.id, self.system.now(), || waiter.deadline(&ask, self.system.now())).await;
        let release = tokio::select! {
            biased;
            // The ask is stored, so the call can return a link to it even if the ask's actor has failed.
            release = self.system.asks.call((ask.person_id, ask.id), |reply| AskMessage::Wait(Arc::clone(&waiter), reply)) => {
                release.ok().flatten()
            }
            () = ended.cancelled() => None,
            () = self.system.closing.cancelled() => None,
        };
        if self.cancelled.is_cancelled() {
            // Only an explicit cancel closes the ask. After a dropped connection the agent may come back for the
            // result.
            if self.reply.was_cancelled_by_client() {
                let mut tx = self.system.store.begin(ask.person_id).await?;
                if let Some(ask) = tx.read().ask(ask.person_id, ask.id).await? {
                    rows::settle(&mut tx, &ask, Ending::Cancelled, self.system.now()).await?;
                }
                tx.commit().await?;
            }
            return Err(cancelled().into());
        }
        match release {
            // An approved call is run by its queue, so its client only goes on waiting.
            Some(release) if release.run().is_some() => Ok(release),
            Some(release) => {
                self.step_back().await;
                Ok(release)
            }
            None => Err(self.awaiting_with(Arc::new(ask), script).await),
        }
    }
}
