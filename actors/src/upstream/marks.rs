//! What an owner and an agent can learn of a server's tools, and the owner's say on its read-only marks.

use graft_domain::{Connection, ConnectionId, Digest, Effect, Failure, PersonId, SkippedTool, Tool, ToolId};

use super::refresh::{problem, refresh_briefly, refresh_soon};
use super::rows::{follow_trust, is_left_to_another, served_tools};
use crate::error::Error;
use crate::handles::agent::AgentHandle;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// The tools of one connection's MCP server, as they are stored.
pub struct ServerTools {
    pub tools: Vec<Tool>,
    /// Those of `tools` whose marks only another account at the vendor can accept.
    pub left_to_others: Vec<ToolId>,
    pub skipped: Vec<SkippedTool>,
    /// The server has listed its tools at least once, and all of them have been published.
    pub is_listed: bool,
    /// Why the last try to list them failed.
    pub problem: Option<Failure>,
}

impl OwnerHandle {
    /// Reads a server's tools, and begins to refresh them. It waits, briefly, only for a new connection's first list.
    pub async fn server_tools(&self, connection: &Connection) -> Result<ServerTools, Error> {
        let is_new = self.system.now().since(connection.created_at).as_secs() < NEW_FOR_SECONDS;
        if is_new && connection.skipped_tools.is_none() && problem(&self.system, connection).is_none() {
            refresh_briefly(&self.system, connection).await;
        }
        refresh_soon(&self.system, connection);
        read(&self.system, connection).await
    }

    /// Sets `trustHints`. Setting it accepts the marks of the present tools, also if it was set before. `shown` is the
    /// [`marks_digest`] of the list that the owner saw, and nothing is accepted if the list is another by now.
    pub async fn trust_marks(
        &self,
        person: PersonId,
        id: ConnectionId,
        trust_hints: bool,
        shown: Option<&str>,
    ) -> Result<Connection, Error> {
        let mut tx = self.system.store.begin(person).await?;
        let found = tx.read().connection(person, id).await?;
        let mut connection = found.filter(|it| it.setup.mcp_url.is_some()).ok_or(Error::NotFound("MCP server"))?;
        let present = marks_digest(&served_tools(&mut tx, &connection).await?);
        // Trust that is given before the first list covers that list, which this owner means to see first.
        let is_as_shown = |shown: &str| shown == present.as_str() && connection.skipped_tools.is_some();
        if trust_hints && !shown.is_none_or(is_as_shown) {
            let message =
                "The server's tools have changed since that list, so nothing was accepted. Look at them again.";
            return Err(Error::Conflict(message.to_owned()));
        }
        let was_trusted = std::mem::replace(&mut connection.setup.trust_hints, trust_hints);
        tx.put_connection(&connection).await?;
        follow_trust(&mut tx, &connection, was_trusted).await?;
        tx.commit().await?;
        Ok(connection)
    }
}

impl AgentHandle {
    /// Reads the tools of a server that the agent has just been given, after a brief wait for a current list.
    pub async fn server_tools(&self, connection: &Connection) -> Result<ServerTools, Failure> {
        refresh_briefly(&self.system, connection).await;
        Ok(read(&self.system, connection).await?)
    }

    /// Begins to refresh the tools of the MCP servers among these connections, so that later lists have the new ones.
    pub fn refresh_servers(&self, connections: &[Connection]) {
        connections.iter().for_each(|connection| refresh_soon(&self.system, connection));
    }
}

/// Names the versions among these that are marked read-only.
pub fn marks_digest(tools: &[Tool]) -> Digest {
    let marked = tools.iter().filter(|tool| tool.current.served.as_ref().is_some_and(|it| it.marked == Effect::Read));
    Digest::of_parts(marked.map(|tool| tool.current.digest.as_str()))
}

async fn read(system: &System, connection: &Connection) -> Result<ServerTools, Error> {
    let all = system.store.read().connections(connection.person_id).await?;
    let skipped = all.iter().find(|stored| stored.id == connection.id).and_then(|stored| stored.skipped_tools.clone());
    let tools = served_tools(&mut system.store.clone(), connection).await?;
    let is_left = |tool: &&Tool| is_left_to_another(tool, connection.id, connection.setup.trust_hints, &all);
    Ok(ServerTools {
        left_to_others: tools.iter().filter(is_left).map(|tool| tool.id).collect(),
        tools,
        is_listed: skipped.is_some(),
        skipped: skipped.unwrap_or_default(),
        problem: problem(system, connection),
    })
}

const NEW_FOR_SECONDS: u64 = 5;
