//! What an owner does to calls that they have approved.

use graft_domain::call_life::CallEvent;
use graft_domain::{Ask, AskId, Hold, PersonId};
use graft_storage::CallQueue;

use super::rows::{advance, may_yet_send};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;

impl OwnerHandle {
    /// Resumes the approved calls that wait behind a call whose outcome is unknown. `ask` names any one of these calls.
    pub async fn go_on(&self, person: PersonId, ask: AskId) -> Result<Ask, Error> {
        let mut tx = self.system.store.begin(person).await?;
        let now = self.system.now();
        let found = tx.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
        let queue = CallQueue::of(&found).ok_or(Error::NotFound("call"))?;
        let mut holding = tx.read().blocking_calls(queue, now).await?;
        holding.retain(|ask| ask.call().is_some_and(|call| call.hold == Some(Hold::OutcomeUnknown)));
        if holding.is_empty() {
            return Err(Error::Conflict("No call waits behind an unknown outcome here.".to_owned()));
        }
        for ask in &holding {
            advance(&mut tx, ask, CallEvent::LiftHold, now).await?;
        }
        let after = tx.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
        tx.commit().await?;
        Ok(after)
    }

    /// Takes back the yes to each of these calls that could still send a write, and returns how many there were.
    pub async fn cancel_calls(&self, person: PersonId, asks: &[AskId]) -> Result<usize, Error> {
        let mut tx = self.system.store.begin(person).await?;
        let now = self.system.now();
        let mut cancelled = 0;
        for &id in asks {
            let ask = tx.read().ask(person, id).await?.ok_or(Error::NotFound("ask"))?;
            if may_yet_send(&ask, now) {
                let after = advance(&mut tx, &ask, CallEvent::Withdraw("The owner cancelled it."), now).await?;
                cancelled += usize::from(after.is_some());
            }
        }
        tx.commit().await?;
        Ok(cancelled)
    }
}
