//! An agent's open and uncollected calls.

use graft_domain::ask_life::Ending;
use graft_domain::call_life::CallEvent;
use graft_domain::{Ask, AskId, AskState, CallState, Failure, Reason, RequestLine, call_life};

use super::result::outcome_of;
use super::rows::{advance, may_yet_send};
use super::watch::no_such_ask;
use crate::ask::rows::settle;
use crate::error::Stop;
use crate::handles::agent::AgentHandle;
use crate::run::outcome::Ran;

/// A call that is open, under way, or has an outcome that its agent has not collected.
pub struct PendingCall {
    pub ask: Ask,
    /// This is absent until the call has ended.
    pub outcome: Option<Result<Ran, Stop>>,
}

impl AgentHandle {
    /// Lists the pending calls' ids. Calls that have ended come first, and otherwise the oldest do.
    pub async fn pending_call_ids(&self) -> Result<Vec<AskId>, Stop> {
        Ok(self.system.store.read().pending_call_ids(self.agent.id, self.system.now()).await?)
    }

    /// Reads one call's present state, without marking it as collected.
    pub async fn pending_call(&self, id: AskId) -> Result<PendingCall, Stop> {
        let ask = self.ask(id).await?.ok_or_else(no_such_ask)?;
        let outcome = match ask.call().filter(|call| call.state.has_ended()) {
            Some(call) => Some(outcome_of(&self.system, &ask, call).await?.and_then(|result| Ok(result?.into()))),
            None => None,
        };
        Ok(PendingCall { ask, outcome })
    }

    /// Closes an open ask, or takes an approved call out of its queue. A call that has started cannot be cancelled.
    /// It gives the writes that the call had sent before it asked.
    pub async fn cancel_pending(&self, id: AskId) -> Result<Vec<RequestLine>, Stop> {
        let mut tx = self.system.store.begin(self.agent.person_id).await?;
        let now = self.system.now();
        let ask = tx.read().ask(self.agent.person_id, id).await?.filter(|ask| ask.agent_id == self.agent.id);
        let mut ask = ask.ok_or_else(no_such_ask)?;
        // A call that went beyond its card lives on in a new ask, whose id its agent may never have seen.
        while let Some(next) = ask.call().and_then(|call| call.asked_again) {
            ask = tx.read().ask(self.agent.person_id, next).await?.ok_or_else(no_such_ask)?;
        }
        match ask.call() {
            _ if ask.state == AskState::Open => {
                if let Some(closed) = settle(&mut tx, &ask, Ending::Cancelled, now).await? {
                    advance(&mut tx, &closed, CallEvent::Collect, now).await?;
                }
            }
            Some(call) if call.state == CallState::Queued || !call_life::takes_effect(call) => {
                let mut ask = ask.clone();
                if may_yet_send(&ask, now) {
                    ask = advance(&mut tx, &ask, CallEvent::Withdraw("The agent cancelled it."), now)
                        .await?
                        .unwrap_or(ask);
                }
                advance(&mut tx, &ask, CallEvent::Collect, now).await?;
            }
            Some(call) => {
                let message = "This call has been sent, so it cannot be cancelled. run_tool with its pendingActionId gives its result.";
                return Err(Failure::new(Reason::AlreadyRan, message).with("state", call.state.to_string()).into());
            }
            None if ask.state == AskState::Approved => {
                return Err(
                    Failure::new(Reason::AlreadyRan, "This ask has been approved, so it cannot be cancelled.").into()
                );
            }
            None => {}
        }
        tx.commit().await?;
        Ok(ask.run().iter().flat_map(|run| &run.preview.sent_before).map(|write| write.line.clone()).collect())
    }
}
