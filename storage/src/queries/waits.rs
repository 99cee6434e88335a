//! Which asks have a call waiting on another node. A mark is stored as a lease, so it expires if its node dies.

use crate::db::sql;
use crate::{AskId, Reader, Store, StoreError, Timestamp, random_token};

/// Shows the other nodes that a call waits, until it is dropped.
pub struct WaitMark {
    store: Store,
    name: String,
    made_at: Timestamp,
}

impl Store {
    /// Marks an ask as awaited here, until `until` at the latest. A server that does not share its database makes no
    /// mark.
    pub async fn mark_wait(
        &self,
        ask: AskId,
        now: Timestamp,
        until: impl FnOnce() -> Timestamp,
    ) -> Result<Option<WaitMark>, StoreError> {
        let Some(until) = self.is_shared_by_nodes().then(until).filter(|until| now < *until) else {
            return Ok(None);
        };
        let mark = WaitMark { store: self.clone(), name: random_token(&format!("wait {ask} ")), made_at: now };
        self.take_lease(&mark.name, now, until.since(now)).await?;
        Ok(Some(mark))
    }
}

impl Reader<'_> {
    /// Whether a call waits for this ask on another node.
    pub async fn is_awaited_elsewhere(self, ask: AskId, now: Timestamp) -> Result<bool, StoreError> {
        let select = "SELECT COUNT(*) FROM leases WHERE name LIKE $1 AND node <> $2 AND ends_at > $3";
        let select = sql!(select, format!("wait {ask} %"), self.store.0.node, now);
        Ok(self.store.is_shared_by_nodes() && self.count(select).await? > 0)
    }
}

impl Drop for WaitMark {
    fn drop(&mut self) {
        let delete = "DELETE FROM leases WHERE name = $1 OR (name LIKE 'wait %' AND ends_at < $2)";
        let store = self.store.clone();
        let delete = sql!(delete, self.name, self.made_at);
        tokio::spawn(async move { store.execute(delete).await.ok() });
    }
}
