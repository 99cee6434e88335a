//! Deletes old activity and other ended rows, on one node, a small batch at a time.

use std::time::{Duration, Instant};

use graft_storage::{Clock, Store, StoreError};

pub(super) async fn prune_periodically(store: Store, clock: Clock, retention: Duration) {
    let period = retention.clamp(Duration::from_secs(1), Duration::from_secs(3600));
    loop {
        match prune(&store, clock, retention, period).await {
            Ok(0) => {}
            Ok(rows) => tracing::info!(rows, "deleted rows that were past their retention"),
            Err(error) => tracing::warn!(%error, "cannot delete old rows yet"),
        }
        tokio::time::sleep(period).await;
    }
}

/// Kept results expire whatever the retention is.
pub(super) async fn delete_expired_results(store: Store, clock: Clock) {
    loop {
        let is_done = !matches!(store.delete_expired_results(clock.now()).await, Ok(1..));
        tokio::time::sleep(Duration::from_secs(if is_done { 600 } else { 1 })).await;
    }
}

async fn prune(store: &Store, clock: Clock, retention: Duration, lease: Duration) -> Result<u64, StoreError> {
    let before = clock.now() - retention;
    let mut rows = 0;
    while store.take_lease("retention", clock.now(), lease).await? {
        let started = Instant::now();
        match store.prune(before).await? {
            0 => break,
            deleted => rows += deleted,
        }
        // Answers and writes get the database for at least four fifths of the time.
        tokio::time::sleep(started.elapsed() * 4).await;
    }
    Ok(rows)
}
