//! One agent's calls in flight on this node, and the limits on them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use graft_domain::{AgentAccess, AskId, Digest, Failure, Reason};
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::supervisor::lock;

/// The agent's actor makes this and lends it to each call, so that load is refused before it reaches a mailbox.
pub(crate) struct CallsInFlight {
    calls: Arc<Semaphore>,
    /// A call that waits for a person, or for its turn after a yes, counts here and not among `calls`.
    waiting_calls: Arc<Semaphore>,
    request_bytes: Arc<Semaphore>,
    runs: Arc<Semaphore>,
    /// Clients are waiting on these asks. An entry counts for as long as a client holds its `Arc`.
    watched: Mutex<HashMap<AskId, Weak<()>>>,
    /// Identical calls share one of these locks, so that they run one after another.
    turns: Mutex<HashMap<Digest, Weak<tokio::sync::Mutex<()>>>>,
    /// All the time that the agent's runs have gained by moving files. A script gains what its calls do.
    pub(crate) time_transferring: Arc<Mutex<Duration>>,
}

impl CallsInFlight {
    pub(crate) fn new() -> Self {
        let room = |size| Arc::new(Semaphore::new(size));
        Self {
            calls: room(CALLS_IN_FLIGHT),
            waiting_calls: room(WAITING_CALLS),
            request_bytes: room(REQUEST_BYTES),
            runs: room(RUNS_AT_ONCE),
            watched: Mutex::default(),
            turns: Mutex::default(),
            time_transferring: Arc::default(),
        }
    }

    pub(crate) fn admit_call(self: &Arc<Self>) -> Result<CallPlace, Failure> {
        let permit = Arc::clone(&self.calls).try_acquire_owned().map_err(|_| {
            let message =
                format!("This agent has {CALLS_IN_FLIGHT} calls in flight, which is the limit. Let one finish.");
            Failure::new(Reason::RateLimited, message)
        })?;
        Ok(CallPlace { in_flight: Arc::clone(self), permit: permit.into() })
    }

    pub(crate) fn reserve_request_bytes(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.request_bytes).try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }

    /// Waits for a place in the agent's share of the workers, so that its runaway runs leave room for other agents.
    pub(crate) async fn await_run(&self) -> OwnedSemaphorePermit {
        Arc::clone(&self.runs).acquire_owned().await.expect("the semaphore is never closed")
    }

    /// Notes that a client waits for this call, until the value is dropped.
    pub(crate) fn watch(&self, ask: AskId) -> Arc<()> {
        shared_entry(&self.watched, ask)
    }

    pub(crate) fn is_watched(&self, ask: AskId) -> bool {
        lock(&self.watched).get(&ask).is_some_and(|watchers| watchers.strong_count() > 0)
    }

    /// Waits for an identical call to end, so that this one can find out whether that one's reply was lost.
    pub(crate) async fn await_turn(&self, call: Digest) -> OwnedMutexGuard<()> {
        shared_entry(&self.turns, call).lock_owned().await
    }
}

/// A call's place among its agent's calls in flight.
pub(crate) struct CallPlace {
    in_flight: Arc<CallsInFlight>,
    permit: Mutex<OwnedSemaphorePermit>,
}

impl CallPlace {
    /// Moves to the waiting calls, which leaves this place to another call. Fails if too many are waiting.
    pub(crate) fn try_step_aside(&self) -> bool {
        let waiting = &self.in_flight.waiting_calls;
        self.is_among(waiting) || Arc::clone(waiting).try_acquire_owned().map(|new| *lock(&self.permit) = new).is_ok()
    }

    /// Waits to be among the working calls again.
    pub(crate) async fn step_back(&self) {
        if !self.is_among(&self.in_flight.calls) {
            let new = Arc::clone(&self.in_flight.calls).acquire_owned().await.expect("the semaphore is never closed");
            *lock(&self.permit) = new;
        }
    }

    fn is_among(&self, calls: &Arc<Semaphore>) -> bool {
        Arc::ptr_eq(lock(&self.permit).semaphore(), calls)
    }
}

/// Returns the value that all holders of `key` share, and drops the entries that nobody holds any more.
fn shared_entry<K: Eq + std::hash::Hash, V: Default>(entries: &Mutex<HashMap<K, Weak<V>>>, key: K) -> Arc<V> {
    let mut entries = lock(entries);
    entries.retain(|_, value| value.strong_count() > 0);
    let value = entries.get(&key).and_then(Weak::upgrade).unwrap_or_default();
    entries.insert(key, Arc::downgrade(&value));
    value
}

/// What an agent's actor gives to the calls that are made with one token or OAuth grant.
pub(crate) struct Admission {
    pub(crate) in_flight: Arc<CallsInFlight>,
    pub(crate) access: AgentAccess,
    /// This is cancelled when the token is replaced, or the grant or the agent is revoked.
    pub(crate) token_ended: CancellationToken,
}

pub(crate) fn token_ended() -> Failure {
    Failure::new(Reason::ApprovalWithdrawn, "The owner has revoked this agent or this client, or replaced its token.")
}

const CALLS_IN_FLIGHT: usize = 32;
const WAITING_CALLS: usize = 256;
const REQUEST_BYTES: usize = 16 << 20;
const RUNS_AT_ONCE: usize = 32;
