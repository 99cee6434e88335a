//! Activity rows that need not be on disk before their call returns wait here, and are written together.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Activity, ToolId};

/// A run's row, and the tool whose use is to be noted in the agent's working set.
pub(crate) type QueuedRow = (Activity, Option<ToolId>);

#[derive(Default)]
pub(crate) struct ActivityQueue {
    rows: Mutex<Vec<QueuedRow>>,
    /// This is held while rows are written, so that a flush returns only when all earlier rows are stored.
    pub(crate) writing: tokio::sync::Mutex<()>,
}

impl ActivityQueue {
    /// Adds a row unless the queue is full, and says whether the queue was empty before.
    pub(crate) fn push(&self, row: Activity, tool: Option<ToolId>) -> bool {
        let mut rows = self.rows();
        let was_empty = rows.is_empty();
        if rows.len() < MAX_QUEUED {
            rows.push((row, tool));
        } else {
            tracing::error!(id = %row.id, "an activity row was dropped: the database is not keeping up");
        }
        was_empty
    }

    /// Empties the queue, and returns what it held.
    pub(crate) fn take(&self) -> Vec<QueuedRow> {
        std::mem::take(&mut *self.rows())
    }

    fn rows(&self) -> MutexGuard<'_, Vec<QueuedRow>> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const MAX_QUEUED: usize = 50_000;
