use std::time::Duration;

use crate::db::sql;
use crate::feed::{self, Notification};
use crate::{Change, Reader, Signal, Store, StoreError, Timestamp};

impl Reader<'_> {
    /// Whether the client has ended this MCP session.
    pub async fn session_has_ended(self, id: &str) -> Result<bool, StoreError> {
        Ok(self.count(sql!("SELECT COUNT(*) FROM ended_sessions WHERE id = $1", id)).await? > 0)
    }

    /// The signals that any node has sent in the last [`SIGNAL_LIFE`].
    pub async fn recent_signals(self, now: Timestamp) -> Result<Vec<Signal>, StoreError> {
        self.records(sql!("SELECT name FROM leases WHERE node = 'signal' AND ends_at > $1", now)).await
    }
}

impl Store {
    /// Puts a signal on the feeds of the other nodes, if there are any, and keeps it briefly for one whose feed is down.
    pub async fn signal_other_nodes(&self, signal: Signal, now: Timestamp) -> Result<(), StoreError> {
        if !self.is_shared_by_nodes() {
            return Ok(());
        }
        let keep = "INSERT INTO leases (name, node, ends_at) VALUES ($1, 'signal', $2)
            ON CONFLICT (name) DO UPDATE SET ends_at = $2";
        let notification = Notification { node: self.node().to_owned(), changes: vec![Change::Signal(signal)] };
        self.execute(sql!("SELECT 1 FROM pg_notify($1, $2)", feed::CHANNEL, serde_json::to_string(&notification)?))
            .await?;
        self.execute(sql!(keep, serde_json::to_string(&signal)?, now + SIGNAL_LIFE)).await?;
        self.execute(sql!("DELETE FROM leases WHERE node = 'signal' AND ends_at <= $1", now)).await.map(drop)
    }

    /// Notes the end of an MCP session, and forgets those that ended long ago.
    pub async fn end_session(&self, id: &str, now: Timestamp) -> Result<(), StoreError> {
        let insert = "INSERT INTO ended_sessions (id, ended_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql!(insert, id, now)).await?;
        self.execute(sql!("DELETE FROM ended_sessions WHERE ended_at < $1", now - RETENTION)).await.map(drop)
    }
}

/// How long a signal is kept.
pub const SIGNAL_LIFE: Duration = Duration::from_secs(30);
/// How long an ended session is remembered. Forgetting one is safe, because a session grants nothing without its
/// agent's token.
const RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);
