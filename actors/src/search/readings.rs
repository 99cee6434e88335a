//! The readings of API documents that are under way on this node.

use std::collections::HashMap;
use std::sync::Mutex;

use graft_domain::{ConnectionId, Digest};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::supervisor::lock;

/// Each is known by its connection and by the digest of its source.
#[derive(Default)]
pub(crate) struct Readings(Mutex<HashMap<(ConnectionId, Digest), Reading>>);

#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) started_at: Instant,
    /// This is cancelled when the reading ends, however it does.
    pub(crate) ended: CancellationToken,
}

impl Readings {
    /// Starts `read` in a task of its own, unless that reading is under way already.
    pub(crate) fn start(
        &self,
        connection: ConnectionId,
        source: &Digest,
        read: impl Future<Output = ()> + Send + 'static,
    ) -> Reading {
        let mut readings = lock(&self.0);
        readings.retain(|_, reading| !reading.ended.is_cancelled());
        let reading = readings.entry((connection, source.clone())).or_insert_with(|| {
            let ended = CancellationToken::new();
            let guard = ended.clone().drop_guard();
            tokio::spawn(async move {
                let _ends_when_dropped = guard;
                read.await;
            });
            Reading { started_at: Instant::now(), ended }
        });
        reading.clone()
    }

    pub(crate) fn is_under_way(&self, connection: ConnectionId, source: &Digest) -> bool {
        lock(&self.0).get(&(connection, source.clone())).is_some_and(|reading| !reading.ended.is_cancelled())
    }
}
