use std::time::Duration;

use crate::db::sql;
use crate::{Reader, Store, StoreError, Timestamp};

impl Reader<'_> {
    /// Whether the client has ended this MCP session.
    pub async fn session_has_ended(self, id: &str) -> Result<bool, StoreError> {
        Ok(self.count(sql!("SELECT COUNT(*) FROM ended_sessions WHERE id = $1", id)).await? > 0)
    }
}

impl Store {
    /// Notes the end of an MCP session, and forgets those that ended long ago.
    pub async fn end_session(&self, id: &str, now: Timestamp) -> Result<(), StoreError> {
        let insert = "INSERT INTO ended_sessions (id, ended_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql!(insert, id, now)).await?;
        self.execute(sql!("DELETE FROM ended_sessions WHERE ended_at < $1", now - RETENTION)).await.map(drop)
    }
}

/// How long an ended session is remembered. Forgetting one is safe, because a session grants nothing without its
/// agent's token.
const RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);
