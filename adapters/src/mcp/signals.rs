//! Sends signals to a waiting call or an open stream, from a request that may have reached another node.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use graft_actors::AgentDoor;
use graft_storage::{Change, Signal};
use tokio_util::sync::CancellationToken;

/// Who on this node listens for which signal.
#[derive(Clone)]
pub(super) struct Signals {
    door: AgentDoor,
    listeners: Listeners,
}

type Listeners = Arc<Mutex<HashMap<Signal, Listener>>>;

#[derive(Default)]
struct Listener {
    token: CancellationToken,
    count: usize,
}

impl Signals {
    pub(super) fn new(door: AgentDoor) -> Self {
        let listeners = Listeners::default();
        let mut feed = door.feed();
        let relay = Arc::clone(&listeners);
        tokio::spawn(async move {
            while let Some(change) = feed.next().await {
                if let Change::Signal(signal) = change {
                    fire(&relay, signal);
                }
            }
        });
        Self { door, listeners }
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
        fire(&self.listeners, signal);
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

fn fire(listeners: &Listeners, signal: Signal) {
    if let Some(listener) = lock(listeners).get_mut(&signal) {
        // A later listener gets a fresh token, because a client may use a request's id again.
        std::mem::take(&mut listener.token).cancel();
    }
}

fn lock(listeners: &Listeners) -> MutexGuard<'_, HashMap<Signal, Listener>> {
    listeners.lock().unwrap_or_else(PoisonError::into_inner)
}
