use crate::db::{id_prefix, sql};
use crate::{Store, StoreError, Timestamp};

impl Store {
    /// Deletes one small batch of what ended before `before`, and says how many rows. Zero means that none is left.
    pub async fn prune(&self, before: Timestamp) -> Result<u64, StoreError> {
        let id = id_prefix(before);
        // Rows are deleted before those that they refer to. An ask stays until its deadline, while its answer can be
        // used.
        let batches = [
            sql!("DELETE FROM activity WHERE id IN (SELECT id FROM activity WHERE id < $1 ORDER BY id", id),
            sql!(
                "DELETE FROM opened_links WHERE ask_id IN (SELECT l.ask_id FROM opened_links l
                    JOIN asks a ON a.id = l.ask_id WHERE l.ask_id < $1 AND a.expires_at < $2",
                id,
                before,
            ),
            sql!(
                "DELETE FROM asks WHERE id IN (SELECT id FROM asks WHERE id < $1 AND expires_at < $2 AND state <> 'open'
                    AND COALESCE(pending_until, 0) < $2",
                id,
                before,
            ),
            sql!(
                "DELETE FROM transcripts WHERE (job_id, number) IN (SELECT t.job_id, t.number FROM transcripts t
                    JOIN jobs j ON j.id = t.job_id WHERE t.job_id < $1 AND j.state <> 'running'",
                id,
            ),
            sql!("DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE id < $1 AND state <> 'running'", id),
            sql!("DELETE FROM kept_results WHERE id IN (SELECT id FROM kept_results WHERE id < $1", id),
            sql!("DELETE FROM consents WHERE id IN (SELECT id FROM consents WHERE expires_at < $1", before),
            sql!("DELETE FROM client_grants WHERE id IN (SELECT id FROM client_grants WHERE expires_at < $1", before),
            sql!("DELETE FROM tokens WHERE id IN (SELECT id FROM tokens WHERE expires_at < $1", before),
            sql!(
                "DELETE FROM leases WHERE ends_at < $1 AND name IN (SELECT name FROM leases WHERE ends_at < $1",
                before
            ),
        ];
        for batch in batches {
            let deleted = self.execute(batch.then_bind(" LIMIT ", ROWS_AT_ONCE).then(")")).await?;
            if deleted > 0 {
                return Ok(deleted);
            }
        }
        Ok(0)
    }
}

/// A batch is small, so that an answer never waits long for SQLite's one writer.
const ROWS_AT_ONCE: usize = 200;
