use std::time::Duration;

use crate::db::sql;
use crate::{Reader, Store, StoreError, Timestamp};

impl Store {
    /// Takes or extends the lease on a piece of work that only one node may do. Says whether this node holds it.
    ///
    /// A server that does not share its database holds every lease, so after a restart it need not wait for its own old
    /// leases to end.
    pub async fn take_lease(&self, name: &str, now: Timestamp, span: Duration) -> Result<bool, StoreError> {
        let take = "INSERT INTO leases (name, node, ends_at) VALUES ($1, $2, $3)
            ON CONFLICT (name) DO UPDATE SET node = $2, ends_at = $3 WHERE leases.node = $2 OR leases.ends_at <= $4";
        Ok(!self.is_shared_by_nodes() || self.execute(sql!(take, name, self.0.node, now + span, now)).await? == 1)
    }

    /// Gives a lease up, if this node holds it.
    pub async fn release_lease(&self, name: &str) -> Result<(), StoreError> {
        if self.is_shared_by_nodes() {
            self.execute(sql!("DELETE FROM leases WHERE name = $1 AND node = $2", name, self.0.node)).await?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Whether the process of this name is still running, as far as the database can tell.
    pub async fn node_is_alive(self, node: &str) -> Result<bool, StoreError> {
        if node == self.store.node() || !self.store.is_shared_by_nodes() {
            return Ok(node == self.store.node());
        }
        let is_free = sql!("SELECT COUNT(*) WHERE pg_try_advisory_xact_lock(hashtextextended($1, 0))", node);
        Ok(self.count(is_free).await? == 0)
    }
}
