use std::collections::HashMap;
use std::time::Duration;

use serde_json::to_string;

use super::Page;
use crate::activity_queue::QueuedRow;
use crate::db::sql;
use crate::{Activity, ActivityId, ActivityKind, AgentId, ConnectionId, PersonId, Store, StoreError, ToolId, Tx};

/// Which of a person's activity to list. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct ActivityFilter {
    pub kind: Option<ActivityKind>,
    pub agent: Option<AgentId>,
    pub connection: Option<ConnectionId>,
    /// The tool's wire name, as in `vendor__name`.
    pub tool: Option<String>,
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
        let select = sql!("SELECT record FROM activity WHERE person_id = $1", person)
            .then_if(kind, filter.kind.map(|kind| kind.to_string()))
            .then_if(agent, filter.agent)
            .then_if(connection, filter.connection)
            .then_if(tool, filter.tool.as_ref())
            .then_if(" AND id < ", filter.before)
            .then_bind(" ORDER BY id DESC LIMIT ", limit.saturating_add(1));
        Ok(Page::cut(self.read().records(select).await?, limit, |row: &Activity| row.id))
    }

    /// Queues a run's row, or its final form. The agent's use of `tool` is noted in its working set.
    pub fn queue_activity(&self, row: Activity, tool: Option<ToolId>) {
        let is_first = self.0.activity_queue.push(row, tool);
        if is_first {
            let store = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(FLUSH_DELAY).await;
                store.flush_activity().await;
            });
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
        tx.put_activities(&rows.iter().map(|(row, _)| row).collect::<Vec<_>>()).await?;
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

impl Tx {
    /// Stores a row, or replaces its earlier form.
    pub async fn put_activity(&mut self, row: &Activity) -> Result<(), StoreError> {
        self.put_activities(&[row]).await
    }

    /// Stores or replaces up to 1,000 distinct rows in one statement.
    pub async fn put_activities(&mut self, rows: &[&Activity]) -> Result<(), StoreError> {
        let mut put = sql!("INSERT INTO activity (id, person_id, kind, agent_id, connection_id, tool, record) VALUES ");
        for (index, row) in rows.iter().enumerate() {
            put = put
                .then_bind(if index == 0 { "(" } else { "), (" }, row.id)
                .then_bind(", ", row.person_id)
                .then_bind(", ", row.kind.to_string())
                .then_bind(", ", row.agent_id)
                .then_bind(", ", row.connection_id)
                .then_bind(", ", &row.tool)
                .then_bind(", ", to_string(row)?);
        }
        if !rows.is_empty() {
            self.execute(put.then(") ON CONFLICT (id) DO UPDATE SET record = excluded.record")).await?;
        }
        Ok(())
    }
}

const FLUSH_DELAY: Duration = Duration::from_millis(100);
const ROWS_AT_ONCE: usize = 64;
