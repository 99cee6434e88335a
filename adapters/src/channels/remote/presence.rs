//! Which remote adapters have a socket open on this node.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use graft_domain::ChannelId;

/// Clones share their state.
#[derive(Clone, Default)]
pub(super) struct Presence(Arc<Mutex<HashMap<ChannelId, Weak<()>>>>);

impl Presence {
    /// The adapter counts as connected for as long as any of its sockets holds what this returns.
    pub(super) fn enter(&self, channel: ChannelId) -> Arc<()> {
        let mut adapters = self.adapters();
        adapters.retain(|_, sockets| sockets.strong_count() > 0);
        let held = adapters.get(&channel).and_then(Weak::upgrade).unwrap_or_default();
        adapters.insert(channel, Arc::downgrade(&held));
        held
    }

    pub(super) fn has(&self, channel: ChannelId) -> bool {
        self.adapters().get(&channel).is_some_and(|sockets| sockets.strong_count() > 0)
    }

    fn adapters(&self) -> MutexGuard<'_, HashMap<ChannelId, Weak<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
