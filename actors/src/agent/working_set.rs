//! The tools that an agent can reach, and those of them that its tool list holds.

use graft_domain::{Agent, AgentId, Ask, Connection, ConnectionId, Failure, PersonId, Tool, usable_connections};

use super::change::change_agent;
use super::lookup::{live_agent, tool_not_found};
use super::message::{AgentChange, AgentMessage};
use super::promotion::{demote_surplus, surplus};
use crate::error::Error;
use crate::handles::agent::AgentHandle;
use crate::system::System;

impl AgentHandle {
    /// Returns the promoted tools within the agent's scope, sorted by name.
    pub async fn working_set(&self) -> Result<Vec<Tool>, Failure> {
        Ok(self.system.agents.call(self.key(), AgentMessage::WorkingSet).await?)
    }

    /// Raises each tool's label to what the agent's yeses let it do unasked, since a client may act on the label.
    pub async fn with_effective_labels(&self, mut tools: Vec<Tool>) -> Result<Vec<Tool>, Failure> {
        if tools.is_empty() {
            return Ok(tools);
        }
        for (id, approvals) in self.system.store.read().all_approvals(self.agent.id).await? {
            if let Some(tool) = tools.iter_mut().find(|tool| tool.id == id) {
                let covered = approvals.gravest_yes(&tool.current, |_| true, self.system.now());
                tool.current.methods = tool.current.methods.raised_to(covered);
            }
        }
        Ok(tools)
    }

    /// Returns the connections in the agent's scope, including revoked ones.
    pub async fn connections_in_scope(&self) -> Result<Vec<Connection>, Failure> {
        let mut connections = self.system.store.read().connections(self.agent.person_id).await?;
        connections.retain(|connection| self.agent.scope.covers(connection.id));
        Ok(connections)
    }

    /// Returns the account of a call that asked, if the agent has others at that vendor.
    pub async fn account_among_several(&self, ask: &Ask) -> Result<Option<(ConnectionId, String)>, Failure> {
        let Some(id) = ask.connection_id else { return Ok(None) };
        let connections = self.connections_in_scope().await?;
        let usable = usable_connections(&self.agent, &ask.connection.vendor, &connections);
        let setup = connections.iter().find(|it| it.id == id).map_or(&ask.connection, |it| &it.setup);
        Ok(usable.iter().any(|other| other.id != id).then(|| (id, setup.display_name.clone())))
    }

    /// Finds a tool by its wire name, if the agent has a connection to its vendor.
    pub async fn tool_in_scope(&self, wire_name: &str) -> Result<Tool, Failure> {
        let tool = self.system.store.read().tool_named(self.agent.person_id, wire_name).await?;
        keep_in_scope(&self.system, &self.agent, tool.into_iter().collect())
            .await?
            .pop()
            .ok_or_else(|| tool_not_found(wire_name))
    }

    pub async fn promote(&self, wire_name: &str) -> Result<Tool, Failure> {
        let tool = self.tool_in_scope(wire_name).await?;
        change_agent(&self.system, self.agent.person_id, self.agent.id, AgentChange::Promote(tool.id)).await?;
        Ok(tool)
    }

    pub async fn demote(&self, wire_name: &str) -> Result<Tool, Failure> {
        let tool = self.tool_in_scope(wire_name).await?;
        change_agent(&self.system, self.agent.person_id, self.agent.id, AgentChange::Demote(tool.id)).await?;
        Ok(tool)
    }
}

pub(super) async fn working_set(system: &System, person: PersonId, id: AgentId) -> Result<Vec<Tool>, Error> {
    sweep(system, person, id).await?;
    let agent = live_agent(&mut system.store.clone(), person, id).await?;
    let promoted = system.store.read().promoted_tools(person, id).await?;
    Ok(keep_in_scope(system, &agent, promoted).await?)
}

pub(super) async fn sweep(system: &System, person: PersonId, id: AgentId) -> Result<(), Error> {
    let store = &system.store;
    let now = system.now();
    if surplus(&store.read().working_set(id).await?, None, now).is_empty() {
        return Ok(());
    }
    // Uses that are still queued are stored first, so that a tool that has just run does not look idle.
    store.flush_activity().await;
    let mut tx = store.begin(person).await?;
    let agent = tx.read().agent(person, id).await?.ok_or(Error::NotFound("agent"))?;
    demote_surplus(&mut tx, &agent, None, now).await?;
    Ok(tx.commit().await?)
}

async fn keep_in_scope(system: &System, agent: &Agent, mut tools: Vec<Tool>) -> Result<Vec<Tool>, Failure> {
    if tools.is_empty() {
        return Ok(tools);
    }
    let mut connections = system.store.read().connections(agent.person_id).await?;
    connections.retain(|connection| agent.scope.covers(connection.id));
    tools.retain(|tool| connections.iter().any(|connection| connection.setup.vendor == tool.vendor));
    Ok(tools)
}
