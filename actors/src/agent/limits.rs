//! How much one agent may have under way at once.

use std::sync::Arc;

use graft_domain::{Failure, Reason};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The agent's actor makes these and lends them to each call, so that load is refused before it reaches a mailbox.
pub(crate) struct AgentLimits {
    calls: Arc<Semaphore>,
    request_bytes: Arc<Semaphore>,
    runs: Arc<Semaphore>,
}

impl AgentLimits {
    pub(crate) fn new() -> Self {
        let room = |size| Arc::new(Semaphore::new(size));
        Self { calls: room(CALLS_IN_FLIGHT), request_bytes: room(REQUEST_BYTES), runs: room(RUNS_AT_ONCE) }
    }

    pub(crate) fn admit_call(&self) -> Result<OwnedSemaphorePermit, Failure> {
        Arc::clone(&self.calls).try_acquire_owned().map_err(|_| {
            let message =
                format!("This agent has {CALLS_IN_FLIGHT} calls in flight, which is the limit. Let one finish.");
            Failure::new(Reason::RateLimited, message)
        })
    }

    pub(crate) fn reserve_request_bytes(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.request_bytes).try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }

    /// Waits for a place in the agent's share of the workers, so that its runaway runs leave room for other agents.
    pub(crate) async fn await_run(&self) -> OwnedSemaphorePermit {
        Arc::clone(&self.runs).acquire_owned().await.expect("the semaphore is never closed")
    }
}

const CALLS_IN_FLIGHT: usize = 32;
const REQUEST_BYTES: usize = 16 << 20;
const RUNS_AT_ONCE: usize = 32;
