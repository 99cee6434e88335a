//! Wakes an agent whose ask has settled while no call of its own was waiting.
//!
//! The transaction that settles an ask also stores that a wake is owed. Every node looks at those rows, and one takes
//! each try, so neither a restart nor a harness that is down loses a wake.

mod due;
mod form;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use graft_actors::{ChannelHandle, Error};
use graft_domain::{AgentId, Ask, AskId, AskState, Delivery, PersonId, Timestamp, Wake};
use graft_storage::WakeState;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use self::due::{Step, Unanswered};
use self::words::Message;
use super::post::Posted;
use crate::actor::back_off;
use crate::adapter::{Adapter, ChannelError};
use crate::desk::Desk;
use crate::offer::Offer;

/// The adapter for everyone's agents.
#[derive(Clone)]
pub struct Wakes {
    graft: ChannelHandle,
    /// This is notified when a wake may have become due.
    changed: Arc<Notify>,
}

impl Wakes {
    pub fn new(graft: ChannelHandle) -> Self {
        Self { graft, changed: Arc::default() }
    }

    /// Sends an agent's harness a test message, once, and says how that went.
    pub async fn test(&self, person: PersonId, agent: AgentId) -> Result<Delivery, Error> {
        self.graft.read().agent(person, agent).await?.ok_or(Error::NotFound("agent"))?;
        let state = self.graft.read().wake(person, agent).await?;
        let wake = state.ok_or_else(|| Error::Conflict("Waking is not set up for this agent.".to_owned()))?.wake;
        let delivery = self.post(&wake, &Message::test()).await?.delivery;
        self.graft.end_wake_test(&wake, &delivery).await?;
        self.look_again();
        Ok(delivery)
    }

    /// Has the adapter read what is owed now, as after a wake's URL was mended.
    pub fn look_again(&self) {
        self.changed.notify_one();
    }

    /// Begins an agent's wake if it is due. It returns when to look at the agent again, if there is a reason to.
    async fn attend(&self, state: WakeState) -> Result<Option<Timestamp>, Error> {
        let now = self.graft.now();
        if now < state.free_at() {
            return Ok(Some(state.free_at()));
        }
        let agent = state.wake.agent_id;
        let (owed, needless) = due::sift(self.graft.read().owed_asks(agent).await?, now);
        if !needless.is_empty() {
            self.graft.forget_owed_asks(&state.wake, &needless).await?;
        }
        let unanswered = self.unanswered(agent, &owed).await?;
        let asks = match due::next_step(owed, unanswered, now) {
            Step::Rest => return Ok(None),
            Step::LookAgain(at) => return Ok(Some(at)),
            Step::Wake(asks) => asks,
        };
        if self.graft.take_wake(&state, now + LEASE).await? {
            let this = self.clone();
            // A try that a stop cut off before its record would be made again.
            self.graft.spawn_to_completion(async move {
                if let Err(error) = this.try_once(&state, &asks).await {
                    tracing::warn!(%agent, %error, "a wake could not be sent or recorded");
                }
                this.look_again();
            });
        }
        Ok(Some(now + LEASE))
    }

    async fn unanswered(&self, agent: AgentId, owed: &[Ask]) -> Result<Unanswered, Error> {
        if self.graft.read().count_open_asks_of_agent(agent).await? == 0 {
            return Ok(Unanswered::Nothing);
        }
        for script in owed.iter().filter_map(Ask::script).collect::<HashSet<_>>() {
            if self.graft.read().calls_of_script(agent, script).await?.iter().any(|ask| ask.state == AskState::Open) {
                return Ok(Unanswered::RestOfScript);
            }
        }
        Ok(Unanswered::OtherAsks)
    }

    /// Even a refusal is tried again, because a harness that has yet to be restarted answers 401 or 404.
    async fn try_once(&self, state: &WakeState, asks: &[Ask]) -> Result<(), Error> {
        let Posted { delivery, paused_until, .. } = self.post(&state.wake, &Message::about(asks)).await?;
        let soonest = delivery.at + back_off(state.failures + 1);
        let retry_at = (!delivery.delivered).then(|| paused_until.map_or(soonest, |until| until.max(soonest)));
        let ids: Vec<AskId> = asks.iter().map(|ask| ask.id).collect();
        Ok(self.graft.end_wake(&state.wake, &ids, &delivery, retry_at).await?)
    }

    async fn post(&self, wake: &Wake, message: &Message) -> Result<Posted, Error> {
        let agent = self.graft.read().agent(wake.person_id, wake.agent_id).await?.ok_or(Error::NotFound("agent"))?;
        let target = self.graft.read().wake_target(wake).await?.ok_or(Error::NotFound("wake"))?;
        let post = form::post(&agent, message, &target.secret, self.graft.now());
        let sent = self.graft.post_wake(wake, &target, post.headers, post.body).await;
        Ok(Posted::of(sent, self.graft.now()))
    }
}

impl Adapter for Wakes {
    const NAME: &'static str = "wake";

    /// Which agents are woken is read from the store. This channel takes no answers.
    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, _: Offer) -> Result<(), ChannelError> {
        Ok(())
    }

    async fn settled(&self, _: Arc<Ask>) -> Result<(), ChannelError> {
        self.look_again();
        Ok(())
    }

    async fn catch_up(&self, _: &Desk) -> Result<Vec<Ask>, ChannelError> {
        self.look_again();
        Ok(Vec::new())
    }

    async fn listen(&self, _: Desk) -> Result<(), ChannelError> {
        loop {
            let mut next = self.graft.now() + LONGEST_REST;
            for state in self.graft.read().owed_wakes().await? {
                let agent = state.wake.agent_id;
                match self.attend(state).await {
                    Ok(again) => next = again.map_or(next, |again| again.min(next)),
                    Err(error) => tracing::warn!(%agent, %error, "cannot look at an agent's wake yet"),
                }
            }
            sleep(SHORTEST_REST).await;
            timeout(next.since(self.graft.now()), self.changed.notified()).await.ok();
        }
    }
}

/// Longer than a request may take.
const LEASE: Duration = Duration::from_secs(25);
/// However many asks settle, the rows are read no more often than this.
const SHORTEST_REST: Duration = Duration::from_millis(200);
/// The rows are read at least this often, for a wake that a node left behind when it died.
const LONGEST_REST: Duration = Duration::from_secs(30);
