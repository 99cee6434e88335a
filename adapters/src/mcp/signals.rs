//! Sends signals to a waiting call or an open stream, from a request that may have reached another node.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use graft_actors::AgentDoor;
use graft_storage::{Change, SIGNAL_LIFE, Signal};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// Who on this node listens for which signal.
#[derive(Clone)]
pub(super) struct Signals {
    door: AgentDoor,
    listeners: Listeners,
    /// When each recent signal was passed on, so that its stored copy is not passed on again.
    fired: Arc<Mutex<HashMap<Signal, Instant>>>,
}

type Listeners = Arc<Mutex<HashMap<Signal, Listener>>>;

#[derive(Default)]
struct Listener {
    token: CancellationToken,
    count: usize,
}

impl Signals {
    pub(super) fn new(door: AgentDoor) -> Self {
        let mut feed = door.feed();
        let signals = Self { door, listeners: Arc::default(), fired: Arc::default() };
        let closing = signals.door.closing();
        let relay = signals.clone();
        tokio::spawn(async move {
            while let Some(change) = feed.next().await {
                if let Change::Signal(signal) = change {
                    relay.fire(signal);
                }
            }
        });
        if signals.door.is_shared_by_nodes() {
            tokio::spawn(closing.clone().run_until_cancelled_owned(signals.clone().catch_up()));
        }
        signals
    }

    /// Passes on the signals that the feed has lost. A cancel that was missed would let a later yes send the call.
    async fn catch_up(self) {
        loop {
            sleep(Duration::from_secs(1)).await;
            lock(&self.fired).retain(|_, at| at.elapsed() < 2 * SIGNAL_LIFE);
            let mut missed = self.door.recent_signals().await.unwrap_or_default();
            missed.retain(|signal| !lock(&self.fired).contains_key(signal));
            missed.into_iter().for_each(|signal| self.fire(signal));
        }
    }

    fn fire(&self, signal: Signal) {
        if self.door.is_shared_by_nodes() {
            lock(&self.fired).insert(signal, Instant::now());
        }
        if let Some(listener) = lock(&self.listeners).get_mut(&signal) {
            // A later listener gets a fresh token, because a client may use a request's id again.
            std::mem::take(&mut listener.token).cancel();
        }
    }

    /// Listens until the value is dropped.
    pub(super) fn listen(&self, signal: Signal) -> Listening {
        let mut listeners = lock(&self.listeners);
        let listener = listeners.entry(signal).or_default();
        listener.count += 1;
        Listening { token: listener.token.clone(), signal, listeners: Arc::clone(&self.listeners) }
    }

    pub(super) fn has_listener(&self, signal: Signal) -> bool {
        lock(&self.listeners).contains_key(&signal)
    }

    pub(super) async fn send(&self, signal: Signal) {
        self.fire(signal);
        if let Err(error) = self.door.signal_other_nodes(signal).await {
            tracing::warn!(%error, "the other nodes could not be signalled");
        }
    }
}

pub(super) struct Listening {
    token: CancellationToken,
    signal: Signal,
    listeners: Listeners,
}

impl Listening {
    /// A token that is cancelled when the signal comes.
    pub(super) fn child_token(&self) -> CancellationToken {
        self.token.child_token()
    }

    pub(super) fn was_heard(&self) -> bool {
        self.token.is_cancelled()
    }

    pub(super) async fn heard(&self) {
        self.token.cancelled().await;
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let mut listeners = lock(&self.listeners);
        if let Some(listener) = listeners.get_mut(&self.signal) {
            listener.count -= 1;
            if listener.count == 0 {
                listeners.remove(&self.signal);
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
