//! The names of a person's agents and connections, for pages that hold their ids.

use graft_storage::{Agent, AgentId, Connection, ConnectionId};

use super::ui::{self, Html};
use super::{PageError, Viewer};

pub(super) struct Names {
    pub agents: Vec<Agent>,
    pub connections: Vec<Connection>,
    deleted_agents: Vec<Agent>,
    deleted_connections: Vec<Connection>,
}

impl Names {
    pub(super) async fn of(viewer: &Viewer) -> Result<Self, PageError> {
        Ok(Self {
            agents: viewer.read().agents(viewer.id).await?,
            connections: viewer.read().connections(viewer.id).await?,
            deleted_agents: viewer.read().deleted_agents(viewer.id).await?,
            deleted_connections: viewer.read().deleted_connections(viewer.id).await?,
        })
    }

    /// Every agent that Activity may name, with the deleted ones last.
    pub(super) fn every_agent(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().chain(&self.deleted_agents)
    }

    /// Every connection that Activity may name, with the deleted ones last.
    pub(super) fn every_connection(&self) -> impl Iterator<Item = &Connection> {
        self.connections.iter().chain(&self.deleted_connections)
    }

    pub(super) fn agent(&self, id: AgentId) -> &str {
        self.every_agent().find(|agent| agent.id == id).map_or("Unknown agent", |agent| &agent.name)
    }

    pub(super) fn connection(&self, id: ConnectionId) -> &str {
        let found = self.every_connection().find(|connection| connection.id == id);
        found.map_or("Unknown connection", |connection| &connection.setup.display_name)
    }

    /// Links to an agent. Without an agent the owner acted, so this says "You".
    pub(super) fn agent_link(&self, id: &Option<AgentId>) -> Html {
        let Some(id) = *id else { return ui::text("You") };
        let is_deleted = self.deleted_agents.iter().any(|agent| agent.id == id);
        link_unless_deleted(is_deleted, &format!("/agents/{id}"), self.agent(id))
    }

    pub(super) fn connection_link(&self, id: &ConnectionId) -> Html {
        let is_deleted = self.deleted_connections.iter().any(|connection| connection.id == *id);
        link_unless_deleted(is_deleted, &format!("/connections/{id}"), self.connection(*id))
    }
}

fn link_unless_deleted(is_deleted: bool, path: &str, name: &str) -> Html {
    if !is_deleted {
        return ui::link(path, name);
    }
    let mut html = ui::text(name);
    html.markup(r#" <span class="muted">(deleted)</span>"#);
    html
}
