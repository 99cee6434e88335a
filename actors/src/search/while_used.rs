//! Keeps values in memory only while they are used.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::memory::release_free_memory;
use crate::supervisor::lock;

/// A map that drops each value once nobody has asked for it for [`IDLE`].
pub(super) struct WhileUsed<K, V>(Arc<Mutex<HashMap<K, Used<V>>>>);

struct Used<V> {
    value: Arc<V>,
    at: Instant,
}

impl<K, V> Default for WhileUsed<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Send + Sync + 'static> WhileUsed<K, V> {
    pub(super) fn get_or_insert_with(&self, key: K, new: impl FnOnce() -> V) -> Arc<V> {
        let now = Instant::now();
        let mut values = lock(&self.0);
        let used = values.entry(key).or_insert_with_key(|key| {
            tokio::spawn(Self(Arc::clone(&self.0)).drop_when_idle(key.clone(), now));
            Used { value: Arc::new(new()), at: now }
        });
        used.at = now;
        Arc::clone(&used.value)
    }

    async fn drop_when_idle(self, key: K, mut used_at: Instant) {
        let idle = loop {
            sleep_until(used_at + IDLE).await;
            let mut values = lock(&self.0);
            match values.get(&key) {
                Some(used) if used.at > used_at => used_at = used.at,
                _ => break values.remove(&key),
            }
        };
        // Freeing a large index takes tens of milliseconds.
        tokio::task::spawn_blocking(move || {
            // A thread caches some of the blocks that it frees until it ends, and each of those would keep a page.
            std::thread::spawn(move || drop(idle)).join().ok();
            release_free_memory();
        });
    }
}

const IDLE: Duration = Duration::from_secs(120);

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_value_stays_while_it_is_used_and_no_longer() {
        let values = WhileUsed::default();
        for _ in 0..3 {
            assert_eq!(*values.get_or_insert_with("key", || 1), 1);
            tokio::time::sleep(IDLE * 3 / 4).await;
            assert_eq!(*values.get_or_insert_with("key", || 2), 1);
        }
        tokio::time::sleep(IDLE * 2).await;
        assert!(lock(&values.0).is_empty());
    }
}
