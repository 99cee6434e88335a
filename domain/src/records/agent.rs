use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentId, ConnectionId, PersonId, Timestamp, ToolId};

/// One MCP client of a person, known by its token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: AgentId,
    pub person_id: PersonId,
    pub name: String,
    pub harness: Harness,
    pub cards: Cards,
    /// The agent may use only these connections.
    pub scope: Scope,
    /// The agent may acquire and publish tools against these connections.
    pub build_approvals: BTreeSet<ConnectionId>,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

/// The program that runs an agent. It picks the first card setting and the set-up snippet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Harness {
    Hermes,
    OpenClaw,
    #[default]
    Other,
}

impl Harness {
    /// The card setting of a new agent, unless its owner picks one.
    pub fn default_cards(self) -> Cards {
        match self {
            Self::Hermes => Cards::All,
            Self::OpenClaw | Self::Other => Cards::Off,
        }
    }
}

/// Which asks the holder of the agent's token is trusted to report a button for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cards {
    Off,
    /// Also keeps off tools that may send any method.
    NotDestructive,
    All,
}

/// The connections that an agent may use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "scope must be \"all\" or a list of connection ids")]
pub enum Scope {
    #[default]
    All,
    #[serde(untagged)]
    Only(BTreeSet<ConnectionId>),
}

impl Scope {
    pub fn covers(&self, connection: ConnectionId) -> bool {
        match self {
            Self::All => true,
            Self::Only(connections) => connections.contains(&connection),
        }
    }

    pub fn add(&mut self, connection: ConnectionId) {
        if let Self::Only(connections) = self {
            connections.insert(connection);
        }
    }
}

/// A tool's place in an agent's working set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Promotion {
    pub tool_id: ToolId,
    pub promoted_at: Timestamp,
    /// When the tool last ran, or when it was promoted if that is later.
    pub used_at: Timestamp,
}
