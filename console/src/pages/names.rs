//! The names of a person's agents and connections, for pages that hold their ids.

use graft_storage::{Agent, AgentId, Connection, ConnectionId};

use super::ui::{self, Html};
use super::{PageError, Viewer};

pub(super) struct Names {
    pub agents: Vec<Agent>,
    pub connections: Vec<Connection>,
}

impl Names {
    pub(super) async fn of(viewer: &Viewer) -> Result<Self, PageError> {
        let agents = viewer.read().agents(viewer.id).await?;
        Ok(Self { agents, connections: viewer.read().connections(viewer.id).await? })
    }

    pub(super) fn agent(&self, id: AgentId) -> &str {
        self.agents.iter().find(|agent| agent.id == id).map_or("Unknown agent", |agent| &agent.name)
    }

    pub(super) fn connection(&self, id: ConnectionId) -> &str {
        let found = self.connections.iter().find(|connection| connection.id == id);
        found.map_or("Unknown connection", |connection| &connection.setup.display_name)
    }

    /// Links to an agent. Without an agent the owner acted, so this says "You".
    pub(super) fn agent_link(&self, id: &Option<AgentId>) -> Html {
        id.map_or_else(|| ui::text("You"), |id| ui::link(&format!("/agents/{id}"), self.agent(id)))
    }

    pub(super) fn connection_link(&self, id: &ConnectionId) -> Html {
        ui::link(&format!("/connections/{id}"), self.connection(*id))
    }
}
