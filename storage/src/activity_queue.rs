//! Activity rows that need not be on disk before their call returns wait here, and are written together.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::{Activity, ActivityId, ToolId};

/// A run's row, and the tool whose use is to be noted in the agent's working set.
pub(crate) type QueuedRow = (Activity, Option<ToolId>);

#[derive(Default)]
pub(crate) struct ActivityQueue {
    /// The rows, and about how much memory they take.
    rows: Mutex<(Vec<QueuedRow>, usize)>,
    /// The runs whose replies were sent in this round of the timer, and those of the round before.
    replies: Mutex<[Vec<ActivityId>; 2]>,
    pub(crate) is_timer_set: AtomicBool,
    /// This is held while rows are written, so that a flush returns only when all earlier rows are stored.
    pub(crate) writing: tokio::sync::Mutex<()>,
}

impl ActivityQueue {
    /// Adds a row. While the database takes none, rows first lose their inputs, bodies and failures, and at last are
    /// dropped.
    pub(crate) fn push(&self, mut row: Activity, tool: Option<ToolId>) {
        let (rows, bytes) = &mut *self.rows();
        if *bytes > MAX_BYTES / 2 {
            row.input_truncated |= row.input.take().is_some();
            row.requests.iter_mut().for_each(|line| line.body = None);
            row.failure = None;
        }
        if *bytes < MAX_BYTES {
            *bytes += weight(&row);
            rows.push((row, tool));
        } else {
            tracing::error!(id = %row.id, "an activity row was dropped: the database is not keeping up");
        }
    }

    /// Empties the queue, and returns what it held.
    pub(crate) fn take(&self) -> Vec<QueuedRow> {
        std::mem::take(&mut *self.rows()).0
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

    fn rows(&self) -> MutexGuard<'_, (Vec<QueuedRow>, usize)> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn weight(row: &Activity) -> usize {
    let lines = row.requests.iter().map(|line| {
        let texts = [&line.method, &line.host, &line.path].into_iter().chain(&line.query).chain(&line.body);
        size_of_val(line) + texts.map(String::len).sum::<usize>()
    });
    let failure = row.failure.iter().map(|it| it.message.len() + it.help.values().map(value_weight).sum::<usize>());
    size_of_val(row) + row.input.as_ref().map_or(0, value_weight) + lines.chain(failure).sum::<usize>()
}

fn value_weight(value: &Value) -> usize {
    let inner = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(value_weight).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| size_of_val(key) + key.len() + value_weight(value)).sum()
        }
        _ => 0,
    };
    size_of_val(value) + inner
}

const MAX_BYTES: usize = 64 << 20;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ActivityKind, PersonId, Timestamp};

    #[test]
    fn a_queue_that_is_not_written_keeps_the_rows_and_lets_their_inputs_go() {
        let queue = ActivityQueue::default();
        let row = Activity::new(PersonId::generate(), ActivityKind::Run, "ok".to_owned(), Timestamp::from_millis(0));
        let row = row.with_input(&"x".repeat(60_000).into());
        (0..2000).for_each(|_| queue.push(row.clone(), None));
        let rows = queue.take();
        assert_eq!(rows.len(), 2000);
        assert!(rows[0].0.input.is_some() && rows[1000].0.input.is_none() && rows[1000].0.input_truncated);
    }

    #[test]
    fn a_queue_that_is_not_written_lets_failures_go_too() {
        let queue = ActivityQueue::default();
        let mut row = Activity::new(PersonId::generate(), ActivityKind::Run, "tool_threw", Timestamp::from_millis(0));
        row.failure = Some(crate::Failure::new(crate::Reason::ToolThrew, "It threw.").with("logs", "x".repeat(60_000)));
        (0..2000).for_each(|_| queue.push(row.clone(), None));
        let rows = queue.take();
        assert!(rows.len() == 2000 && rows[0].0.failure.is_some() && rows[1000].0.failure.is_none());
    }
}
