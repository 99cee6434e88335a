//! Activity rows that need not be on disk before their call returns wait here, and are written together.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Activity, ActivityId, ToolId};

/// A run's row, and the tool whose use is to be noted in the agent's working set.
pub(crate) type QueuedRow = (Activity, Option<ToolId>);

#[derive(Default)]
pub(crate) struct ActivityQueue {
    rows: Mutex<Vec<QueuedRow>>,
    /// The runs whose replies were sent in this round of the timer, and those of the round before.
    replies: Mutex<[Vec<ActivityId>; 2]>,
    pub(crate) is_timer_set: AtomicBool,
    /// This is held while rows are written, so that a flush returns only when all earlier rows are stored.
    pub(crate) writing: tokio::sync::Mutex<()>,
}

impl ActivityQueue {
    /// Adds a row unless the queue is full.
    pub(crate) fn push(&self, row: Activity, tool: Option<ToolId>) {
        let mut rows = self.rows();
        if rows.len() < MAX_QUEUED {
            rows.push((row, tool));
        } else {
            tracing::error!(id = %row.id, "an activity row was dropped: the database is not keeping up");
        }
    }

    /// Empties the queue, and returns what it held.
    pub(crate) fn take(&self) -> Vec<QueuedRow> {
        std::mem::take(&mut *self.rows())
    }

    pub(crate) fn push_reply(&self, run: ActivityId) {
        self.replies()[0].push(run);
    }

    /// Begins a new round, and returns the replies that have waited for a whole one.
    pub(crate) fn take_older_replies(&self) -> Vec<ActivityId> {
        let [newer, older] = &mut *self.replies();
        std::mem::replace(older, std::mem::take(newer))
    }

    pub(crate) fn has_replies(&self) -> bool {
        self.replies().iter().any(|round| !round.is_empty())
    }

    fn replies(&self) -> MutexGuard<'_, [Vec<ActivityId>; 2]> {
        self.replies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows(&self) -> MutexGuard<'_, Vec<QueuedRow>> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const MAX_QUEUED: usize = 50_000;
