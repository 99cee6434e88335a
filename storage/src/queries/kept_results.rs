//! Results that were too long for one reply. Each is sealed, belongs to one agent, and expires.

use std::time::Duration;

use secrecy::ExposeSecret as _;

use crate::db::sql;
use crate::{Agent, AgentId, PersonId, Reader, ResultId, Store, StoreError, Timestamp, Tx};

/// A result that is ready to be stored. Sealing a large one takes time, so it is done before the transaction.
pub struct SealedResult {
    id: ResultId,
    bytes: usize,
    sealed: String,
}

impl Store {
    pub fn seal_result(&self, person: PersonId, id: ResultId, json: &str) -> Result<SealedResult, StoreError> {
        Ok(SealedResult { id, bytes: json.len(), sealed: self.vault().seal(&binding(person, id), json.as_bytes())? })
    }

    /// Deletes a few of the results that have expired, and says how many.
    pub async fn delete_expired_results(&self, now: Timestamp) -> Result<u64, StoreError> {
        let delete =
            "DELETE FROM kept_results WHERE id IN (SELECT id FROM kept_results WHERE expires_at <= $1 LIMIT 8)";
        self.execute(sql!(delete, now)).await
    }
}

impl Reader<'_> {
    /// The length of one of this agent's results, so that room can be made before it is read.
    pub async fn kept_result_bytes(self, agent: AgentId, id: ResultId) -> Result<usize, StoreError> {
        let row = self.row(sql!("SELECT bytes FROM kept_results WHERE agent_id = $1 AND id = $2", agent, id)).await?;
        Ok(row.map(|row| row.int(0)).transpose()?.and_then(|bytes| bytes.try_into().ok()).unwrap_or_default())
    }

    /// The JSON of one of this agent's results, unless it has expired.
    pub async fn kept_result(self, agent: &Agent, id: ResultId, now: Timestamp) -> Result<Option<String>, StoreError> {
        let vault = self.store.vault();
        let select = "SELECT sealed FROM kept_results WHERE agent_id = $1 AND id = $2 AND expires_at > $3";
        let Some(row) = self.row(sql!(select, agent.id, id, now)).await? else { return Ok(None) };
        let clear = vault.open(&binding(agent.person_id, id), &row.text(0)?)?;
        Ok(Some(String::from_utf8_lossy(clear.expose_secret()).into_owned()))
    }
}

impl Tx {
    /// Keeps a result, and deletes the agent's oldest ones where it now has too many.
    pub async fn put_kept_result(
        &mut self,
        agent: &Agent,
        new: SealedResult,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let past_limits = "DELETE FROM kept_results WHERE id IN (SELECT id FROM (
            SELECT id, SUM(bytes) OVER newer AS total, COUNT(*) OVER newer AS place FROM kept_results
            WHERE agent_id = $1 WINDOW newer AS (ORDER BY id DESC)) AS ranked WHERE total > $2 OR place >= $3)";
        self.execute(sql!(past_limits, agent.id, MOST_BYTES.saturating_sub(new.bytes), MOST_RESULTS)).await?;
        let insert = "INSERT INTO kept_results (id, person_id, agent_id, bytes, expires_at, sealed)
            VALUES ($1, $2, $3, $4, $5";
        let insert = sql!(insert, new.id, agent.person_id, agent.id, new.bytes, now + KEPT_FOR);
        self.execute(insert.then_bind_sealed(", ", new.sealed).then(")")).await.map(drop)
    }

    pub(super) async fn delete_kept_results(&mut self, agent: AgentId) -> Result<(), StoreError> {
        self.execute(sql!("DELETE FROM kept_results WHERE agent_id = $1", agent)).await.map(drop)
    }
}

fn binding(person: PersonId, id: ResultId) -> String {
    format!("kept {person} {id}")
}

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// These two limits are for each agent.
const MOST_RESULTS: usize = 100;
const MOST_BYTES: usize = 32 << 20;
