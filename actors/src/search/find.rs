//! Searches the index, and reads only the best tools from the database.

use std::collections::HashSet;

use graft_domain::{Failure, Tool};

use crate::handles::agent::AgentHandle;

/// What a search found.
pub struct Found {
    /// The best match comes first.
    pub best: Vec<Tool>,
    /// How many tools match in all.
    pub total: usize,
}

impl AgentHandle {
    /// Finds the `limit` tools of these vendors that best match the query.
    pub async fn search_tools(&self, query: &str, vendors: HashSet<String>, limit: usize) -> Result<Found, Failure> {
        let store = &self.system.store;
        let person = self.agent.person_id;
        let index = self.system.indexes.current(store, person).await?;
        let query = query[..query.floor_char_boundary(QUERY_BYTES)].to_owned();
        let search = move || index.tools.search(&query, |vendor| vendors.contains(vendor), limit);
        let (ids, total) = tokio::task::spawn_blocking(search).await.map_err(Failure::internal)?;
        let mut best = Vec::new();
        for id in ids {
            best.extend(store.read().tool(person, id).await?);
        }
        Ok(Found { best, total })
    }
}

const QUERY_BYTES: usize = 2000;
