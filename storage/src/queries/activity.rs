use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use graft_domain::{Failure, RequestLine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_string};

use super::Page;
use crate::activity_queue::QueuedRow;
use crate::db::{Sql, id_prefix, sql};
use crate::{
    Activity, ActivityId, ActivityKind, AgentId, ConnectionId, PersonId, Reader, Store, StoreError, Timestamp, ToolId,
    Tx,
};

/// Which of a person's activity to list. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct ActivityFilter {
    pub kind: Option<ActivityKind>,
    pub agent: Option<AgentId>,
    pub connection: Option<ConnectionId>,
    /// The tool's wire name, as in `vendor__name`.
    pub tool: Option<String>,
    pub outcome: Option<String>,
    pub since: Option<Timestamp>,
    /// Rows of this moment or later are left out.
    pub until: Option<Timestamp>,
    pub before: Option<ActivityId>,
}

impl Store {
    /// A page of activity, with the rows that this node had queued.
    pub async fn activity(
        &self,
        person: PersonId,
        filter: &ActivityFilter,
        limit: usize,
    ) -> Result<Page<Activity, ActivityId>, StoreError> {
        self.flush_activity().await;
        // Few rows are asks or answers, so the index on `kind` finds those fastest. Nearly all rows are runs, so for
        // runs the indexes on the other columns are faster. `|| ''` stops the planner from using a column's index.
        let has_no_other = filter.agent.is_none() && filter.connection.is_none() && filter.tool.is_none();
        let [kind, agent, connection, tool] = match filter.kind {
            Some(kind) if kind != ActivityKind::Run || has_no_other => {
                [" AND kind = ", " AND agent_id || '' = ", " AND connection_id || '' = ", " AND tool || '' = "]
            }
            _ => [" AND kind || '' = ", " AND agent_id = ", " AND connection_id = ", " AND tool = "],
        };
        let select = sql!("SELECT record, sealed FROM activity WHERE person_id = $1", person)
            .then_if(kind, filter.kind.map(|kind| kind.to_string()))
            .then_if(agent, filter.agent)
            .then_if(connection, filter.connection)
            .then_if(tool, filter.tool.as_ref())
            // The record's other strings cannot hold this text, because JSON escapes their quotes.
            .then_if(" AND record LIKE ", filter.outcome.as_deref().map(outcome_pattern))
            .then_if(" AND id >= ", filter.since.map(id_prefix))
            .then_if(" AND id < ", filter.until.map(id_prefix))
            .then_if(" AND id < ", filter.before)
            .then_bind(" ORDER BY id DESC LIMIT ", limit.saturating_add(1));
        Ok(Page::cut(self.read().select_activity(select).await?, limit, |row: &Activity| row.id))
    }

    /// Queues a run's row, or its final form. The agent's use of `tool` is noted in its working set.
    pub fn queue_activity(&self, row: Activity, tool: Option<ToolId>) {
        self.0.activity_queue.push(row, tool);
        self.flush_soon();
    }

    /// Notes that a run's reply is on its way to a client that is still there.
    ///
    /// This is stored one round of the queue later than a row would be, so a crash before the reply has really left
    /// finds it still owed.
    pub fn queue_reply_sent(&self, run: ActivityId) {
        self.0.activity_queue.push_reply(run);
        self.flush_soon();
    }

    fn flush_soon(&self) {
        if !self.0.activity_queue.is_timer_set.swap(true, Ordering::AcqRel) {
            let store = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(FLUSH_DELAY).await;
                store.0.activity_queue.is_timer_set.store(false, Ordering::Release);
                let sent = store.0.activity_queue.take_older_replies();
                store.flush_activity().await;
                store.store_replies_sent(sent).await;
                if store.0.activity_queue.has_replies() {
                    store.flush_soon();
                }
            });
        }
    }

    /// Writes all that is queued, before a stop.
    pub async fn flush_all(&self) {
        self.flush_activity().await;
        let queue = &self.0.activity_queue;
        self.store_replies_sent([queue.take_older_replies(), queue.take_older_replies()].concat()).await;
    }

    /// If this fails, the replies stay owed, which at worst has one identical call refused after a restart.
    async fn store_replies_sent(&self, runs: Vec<ActivityId>) {
        for part in runs.chunks(ROWS_AT_ONCE) {
            let update = sql!("UPDATE activity SET owed_call = NULL WHERE owed_by = $1 AND id IN (''", self.node());
            let update = part.iter().fold(update, |update, run| update.then_bind(", ", run));
            if let Err(error) = self.execute(update.then(")")).await {
                tracing::warn!(%error, "sent replies could not be noted");
            }
        }
    }

    /// Writes the queued rows now. Rows that cannot be written are queued again.
    pub async fn flush_activity(&self) {
        let store = self.clone();
        let flush = tokio::spawn(async move {
            let _writing = store.0.activity_queue.writing.lock().await;
            let rows = store.0.activity_queue.take();
            // The rows are written in parts, so that an answer never waits long for SQLite's one writer.
            for (done, part) in rows.chunks(ROWS_AT_ONCE).enumerate() {
                if let Err(error) = store.write_queued(part).await {
                    tracing::error!(%error, "activity could not be written");
                    if !matches!(error, StoreError::Database(sqlx::Error::PoolClosed)) {
                        let unwritten = rows.into_iter().skip(done * ROWS_AT_ONCE);
                        unwritten.for_each(|(row, tool)| store.queue_activity(row, tool));
                    }
                    return;
                }
            }
        });
        flush.await.ok();
    }

    async fn write_queued(&self, rows: &[QueuedRow]) -> Result<(), StoreError> {
        let mut tx = self.begin_locked(None).await?;
        for part in rows.chunks(ROWS_IN_A_STATEMENT) {
            tx.put_activities(&part.iter().map(|(row, _)| row).collect::<Vec<_>>()).await?;
        }
        let used: HashMap<_, _> =
            rows.iter().filter_map(|(row, tool)| Some(((row.agent_id?, (*tool)?), row.at))).collect();
        tx.commit().await?;
        // Each update is a statement of its own, outside the transaction, so that no order of row locks can deadlock.
        for ((agent, tool), at) in used {
            let update = "UPDATE working_sets SET used_at = $3 WHERE agent_id = $1 AND tool_id = $2 AND used_at < $3";
            self.execute(sql!(update, agent, tool, at)).await?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// One row, unless it is still queued.
    pub async fn activity_row(self, person: PersonId, id: ActivityId) -> Result<Option<Activity>, StoreError> {
        let select = sql!("SELECT record, sealed FROM activity WHERE person_id = $1 AND id = $2", person, id);
        Ok(self.select_activity(select).await?.pop())
    }

    /// Those of these rows that are stored, in no order.
    pub async fn activity_rows(self, person: PersonId, ids: &[ActivityId]) -> Result<Vec<Activity>, StoreError> {
        let select = sql!("SELECT record, sealed FROM activity WHERE person_id || '' = $1 AND id IN (''", person);
        self.select_activity(ids.iter().fold(select, |select, id| select.then_bind(", ", id)).then(")")).await
    }

    async fn select_activity(self, select: Sql) -> Result<Vec<Activity>, StoreError> {
        let vault = self.store.vault();
        let mut rows = Vec::new();
        for found in self.rows(select).await? {
            let mut row: Activity = found.record(0)?;
            if let Some(sealed) = found.optional_text(1)? {
                SealedPart(row.input, row.requests, row.failure) = vault.open_json(&binding(&row), &sealed)?;
            }
            rows.push(row);
        }
        Ok(rows)
    }
}

impl Tx {
    /// Stores a row, or replaces its earlier form.
    pub async fn put_activity(&mut self, row: &Activity) -> Result<(), StoreError> {
        self.put_activities(&[row]).await
    }

    /// Stores or replaces up to 1,000 distinct rows in one statement.
    pub async fn put_activities(&mut self, rows: &[&Activity]) -> Result<(), StoreError> {
        let mut put =
            sql!("INSERT INTO activity (id, person_id, kind, agent_id, connection_id, tool, record, sealed) VALUES ");
        for (index, row) in rows.iter().enumerate() {
            let mut clear = Activity::clone(row);
            let secret = SealedPart(clear.input.take(), std::mem::take(&mut clear.requests), clear.failure.take());
            let seal = || self.store.vault().seal_json(&binding(row), &secret);
            let sealed = (row.kind == ActivityKind::Run).then(seal).transpose()?;
            put = put
                .then_bind(if index == 0 { "(" } else { "), (" }, row.id)
                .then_bind(", ", row.person_id)
                .then_bind(", ", row.kind.to_string())
                .then_bind(", ", row.agent_id)
                .then_bind(", ", row.connection_id)
                .then_bind(", ", &row.tool)
                .then_bind(", ", to_string(&clear)?)
                .then_bind(", ", sealed);
        }
        if !rows.is_empty() {
            self.execute(
                put.then(") ON CONFLICT (id) DO UPDATE SET record = excluded.record, sealed = excluded.sealed"),
            )
            .await?;
        }
        Ok(())
    }
}

/// A run's input, requests and failure.
#[derive(Serialize, Deserialize)]
struct SealedPart(Option<Value>, Vec<RequestLine>, #[serde(default)] Option<Failure>);

fn binding(row: &Activity) -> String {
    format!("activity {} {}", row.person_id, row.id)
}

/// An outcome has only letters and `_`. Any other character, such as LIKE's own `%`, is made to match nothing.
fn outcome_pattern(outcome: &str) -> String {
    let outcome = outcome.trim().to_ascii_lowercase().replace(|c: char| !c.is_ascii_lowercase() && c != '_', "?");
    format!(r#"%"outcome":"{outcome}"%"#)
}

const FLUSH_DELAY: Duration = Duration::from_millis(100);
const ROWS_AT_ONCE: usize = 64;
/// Sealing a statement's rows holds up the calls on that thread, and each count of rows is a prepared statement to keep.
const ROWS_IN_A_STATEMENT: usize = 8;
