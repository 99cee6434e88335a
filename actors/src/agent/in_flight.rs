//! One agent's calls in flight on this node, and the limits on them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use graft_domain::{AskId, Digest, Failure, Reason};
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::supervisor::lock;

/// The agent's actor makes this and lends it to each call, so that load is refused before it reaches a mailbox.
pub(crate) struct CallsInFlight {
    calls: Arc<Semaphore>,
    request_bytes: Arc<Semaphore>,
    runs: Arc<Semaphore>,
    /// Clients are waiting on these asks. An entry counts for as long as a client holds its `Arc`.
    watched: Mutex<HashMap<AskId, Weak<()>>>,
    /// Identical calls share one of these locks, so that they run one after another.
    turns: Mutex<HashMap<Digest, Weak<tokio::sync::Mutex<()>>>>,
}

impl CallsInFlight {
    pub(crate) fn new() -> Self {
        let room = |size| Arc::new(Semaphore::new(size));
        Self {
            calls: room(CALLS_IN_FLIGHT),
            request_bytes: room(REQUEST_BYTES),
            runs: room(RUNS_AT_ONCE),
            watched: Mutex::default(),
            turns: Mutex::default(),
        }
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

/// Returns the value that all holders of `key` share, and drops the entries that nobody holds any more.
fn shared_entry<K: Eq + std::hash::Hash, V: Default>(entries: &Mutex<HashMap<K, Weak<V>>>, key: K) -> Arc<V> {
    let mut entries = lock(entries);
    entries.retain(|_, value| value.strong_count() > 0);
    let value = entries.get(&key).and_then(Weak::upgrade).unwrap_or_default();
    entries.insert(key, Arc::downgrade(&value));
    value
}

/// What an agent's actor gives to the calls that are made with one token.
pub(crate) struct Admission {
    pub(crate) in_flight: Arc<CallsInFlight>,
    pub(crate) token: Digest,
    /// This is cancelled when the token is replaced or the agent is revoked.
    pub(crate) token_ended: CancellationToken,
}

pub(crate) fn token_ended() -> Failure {
    Failure::new(Reason::ApprovalWithdrawn, "The owner has revoked this agent or replaced its token.")
}

const CALLS_IN_FLIGHT: usize = 32;
const REQUEST_BYTES: usize = 16 << 20;
const RUNS_AT_ONCE: usize = 32;
