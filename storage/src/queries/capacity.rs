//! How much an agent has stored, and whether the database takes any more.

use crate::db::sql;
use crate::{AgentId, Reader, Store, StoreError, random_bytes};

impl Reader<'_> {
    /// The stored size of the inputs and previews in an agent's open asks.
    pub async fn open_ask_bytes(self, agent: AgentId) -> Result<usize, StoreError> {
        let select = "SELECT COALESCE(SUM(OCTET_LENGTH(sealed)), 0) FROM asks WHERE agent_id = $1 AND state = 'open'";
        self.count(sql!(select, agent)).await
    }
}

impl Store {
    /// Commits a write that leaves no row behind. It spans several pages, since a full disk may still take a small one.
    pub async fn try_write(&self) -> Result<(), StoreError> {
        let name = format!("write probe of {}", self.node());
        let filler = hex::encode(random_bytes::<{ 16 << 10 }>());
        let mut tx = self.begin_locked(None).await?;
        tx.execute(sql!("INSERT INTO leases (name, node, ends_at) VALUES ($1, $2, 0)", name, filler)).await?;
        tx.execute(sql!("DELETE FROM leases WHERE name = $1", name)).await?;
        tx.commit().await
    }
}
