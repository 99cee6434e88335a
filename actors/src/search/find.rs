//! Searches the indexes, and reads only the best tools from the database.

use std::collections::HashSet;
use std::sync::Arc;

use graft_domain::{Connection, Failure, Health, Tool, wire_name};
use graft_toolbox::search::{Index, search};

use crate::handles::agent::AgentHandle;
use crate::services::api_document::operation::StoredOperation;
use crate::services::api_document::status::{DocumentStatus, Patience, statuses};

/// What a search found.
pub struct Found {
    /// The best match comes first. An operation that is no tool yet has the version 0.
    pub best: Vec<Tool>,
    /// How many match in all.
    pub total: usize,
    /// How many goals the query has. The best match of each comes before all others.
    pub goals: usize,
    /// The documents that could not be searched, each with the name of its connection.
    pub unread: Vec<(String, DocumentStatus)>,
}

impl AgentHandle {
    /// Finds the `limit` tools of these vendors that best match the query.
    pub async fn search_tools(&self, query: &str, vendors: HashSet<String>, limit: usize) -> Result<Found, Failure> {
        self.search(query, vendors, &[], limit).await
    }

    /// Does the same among the tools that can run on these connections, and the operations of their API documents.
    pub async fn search_everything(
        &self,
        query: &str,
        connections: &[Connection],
        limit: usize,
    ) -> Result<Found, Failure> {
        // A call may name any of the agent's connections, so every tool of their vendors is within its reach.
        let vendors = connections.iter().map(|connection| connection.setup.vendor.clone()).collect();
        let is_usable =
            |connection: &&Connection| connection.health != Health::Revoked && self.agent.scope.covers(connection.id);
        let usable: Vec<_> = connections.iter().filter(is_usable).collect();
        let documents = statuses(&self.system, self.agent.person_id, &usable, Patience::FirstReading).await?;
        self.search(query, vendors, &documents, limit).await
    }

    async fn search(
        &self,
        query: &str,
        vendors: HashSet<String>,
        documents: &[(&Connection, DocumentStatus)],
        limit: usize,
    ) -> Result<Found, Failure> {
        let store = &self.system.store;
        let person = self.agent.person_id;
        let mut indexed: Vec<&Connection> = Vec::new();
        let mut indexes: Vec<Arc<Index>> = Vec::new();
        let mut seen = HashSet::new();
        let mut unread = Vec::new();
        for (connection, status) in documents {
            let Some(contents) = &status.contents else {
                unread.push((connection.setup.display_name.clone(), status.clone()));
                continue;
            };
            indexed.push(connection);
            if seen.insert(&contents.digest) {
                indexes.push(self.system.indexes.of_document(store, connection, &contents.digest).await?);
            }
        }
        let toolbox = self.system.indexes.current(store, person).await?;
        let query = query.to_owned();
        let rank = move || {
            let all: Vec<&Index> = [toolbox.tools.index()].into_iter().chain(indexes.iter().map(|it| &**it)).collect();
            let ranked = search(&all, &query, |vendor| vendors.contains(vendor), limit);
            let names: Vec<_> = ranked.hits.iter().map(|hit| (hit.vendor.to_owned(), hit.name.to_owned())).collect();
            (names, ranked.total, ranked.goals)
        };
        let (names, total, goals) = tokio::task::spawn_blocking(rank).await.map_err(Failure::internal)?;
        let mut best = Vec::new();
        for (vendor, name) in names {
            // A call runs the tool that has the name, so that is shown in place of the operation.
            let name = wire_name(&vendor, &name);
            if let Some(tool) = store.read().tool_named(person, &name).await? {
                best.push(tool);
                continue;
            }
            let accounts: Vec<_> = indexed.iter().copied().filter(|it| it.setup.vendor == vendor).collect();
            let found = StoredOperation::find(store, &accounts, &name).await?;
            best.extend(found.map(|(operation, connection)| operation.into_tool(connection)));
        }
        Ok(Found { best, total, goals, unread })
    }
}
