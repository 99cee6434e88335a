//! Results that are kept, and writes whose reply may never have reached their client.
//!
//! Both live in the run's row of the activity, which a write commits before it leaves anyway.

use crate::db::sql;
use crate::{ActivityId, AgentId, Digest, PersonId, Reader, RunResult, StoreError, Timestamp, Tx};

/// A run that wrote, and whose reply is not known to have left.
#[derive(Clone, Debug)]
pub struct OwedReply {
    pub activity_id: ActivityId,
    /// The process that is to send the reply. Without one, the client has gone.
    pub node: Option<String>,
    pub since: Timestamp,
}

impl Reader<'_> {
    /// A reply to this call that has been owed since `after` or later. Those that this process is sending do not count.
    pub async fn owed_reply(
        self,
        agent: AgentId,
        call: &Digest,
        after: Timestamp,
    ) -> Result<Option<OwedReply>, StoreError> {
        let select = "SELECT id, owed_by, owed_at FROM activity
            WHERE owed_call = $1 AND agent_id = $2 AND owed_at > $3 AND (owed_by IS NULL OR owed_by <> $4)";
        let select = sql!(select, call, agent, after, self.store.node());
        let Some(row) = self.row(select).await? else { return Ok(None) };
        Ok(Some(OwedReply { activity_id: row.id(0)?, node: row.optional_text(1)?, since: row.time(2)? }))
    }

    /// A run's result, if it was kept.
    pub async fn run_result(self, person: PersonId, run: ActivityId) -> Result<Option<RunResult>, StoreError> {
        let vault = self.store.vault();
        let select =
            "SELECT sealed_result FROM activity WHERE person_id = $1 AND id = $2 AND sealed_result IS NOT NULL";
        let row = self.row(sql!(select, person, run)).await?;
        row.map(|row| vault.open_json(&binding(person, run), &row.text(0)?)).transpose()
    }

    /// The kept results of these runs, in no order.
    pub async fn run_results(
        self,
        person: PersonId,
        runs: &[ActivityId],
    ) -> Result<Vec<(ActivityId, RunResult)>, StoreError> {
        let vault = self.store.vault();
        let select = "SELECT id, sealed_result FROM activity
            WHERE person_id || '' = $1 AND sealed_result IS NOT NULL AND id IN (''";
        let select = runs.iter().fold(sql!(select, person), |select, run| select.then_bind(", ", run));
        let mut results = Vec::new();
        for row in self.rows(select.then(")")).await? {
            let run = row.id(0)?;
            results.push((run, vault.open_json(&binding(person, run), &row.text(1)?)?));
        }
        Ok(results)
    }
}

impl Tx {
    /// Keeps a result in its run's row, which must be stored already.
    pub async fn keep_result(
        &mut self,
        person: PersonId,
        run: ActivityId,
        result: &RunResult,
    ) -> Result<(), StoreError> {
        let sealed = self.store.vault().seal_json(&binding(person, run), result)?;
        self.execute(sql!("UPDATE activity SET sealed_result = $2 WHERE id = $1", run, sealed)).await.map(drop)
    }

    /// Notes that this process is to send a run's reply. `Store::queue_reply_sent` ends that.
    pub async fn owe_reply(&mut self, run: ActivityId, call: &Digest, now: Timestamp) -> Result<(), StoreError> {
        let update = "UPDATE activity SET owed_call = $2, owed_by = $3, owed_at = $4 WHERE id = $1";
        self.execute(sql!(update, run, call, self.store.node(), now)).await.map(drop)
    }

    /// Notes that the client went away before its reply.
    pub async fn mark_reply_lost(&mut self, run: ActivityId, now: Timestamp) -> Result<(), StoreError> {
        self.execute(sql!("UPDATE activity SET owed_by = NULL, owed_at = $2 WHERE id = $1", run, now)).await.map(drop)
    }
}

fn binding(person: PersonId, run: ActivityId) -> String {
    format!("result {person} {run}")
}
