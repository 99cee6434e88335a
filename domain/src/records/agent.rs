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
    /// The most characters in one result, if the owner has set it. Otherwise the harness decides.
    #[serde(default)]
    pub result_cap: Option<usize>,
    /// The agent may use only these connections.
    pub scope: Scope,
    /// The agent may acquire and publish tools against these connections.
    pub build_approvals: BTreeSet<ConnectionId>,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

/// The program that runs an agent. It picks the first card setting, the cap on a result and the set-up snippet.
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

    /// The most characters in one result, unless the owner sets another cap.
    ///
    /// With their smallest models, Hermes cuts a result at 38,400 characters and OpenClaw at 16,000. Both count the
    /// text that they put around it.
    pub fn default_result_cap(self) -> usize {
        match self {
            Self::Hermes => 36_000,
            Self::OpenClaw => 14_000,
            Self::Other => 60_000,
        }
    }
}

/// The caps on a result that an owner may set. A link and its message must fit in the smallest.
pub const RESULT_CAPS: std::ops::RangeInclusive<usize> = 4_000..=1_000_000;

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
#[serde(
    rename_all = "camelCase",
    expecting = "scope must be \"all\", a list of connection ids, or {\"allBut\": [ids]}"
)]
pub enum Scope {
    #[default]
    All,
    /// Every connection, present or future, except these. Another agent's card adds the connection that it makes.
    AllBut(BTreeSet<ConnectionId>),
    #[serde(untagged)]
    Only(BTreeSet<ConnectionId>),
}

impl Scope {
    /// Makes the scope of every connection except these, which is [`Self::All`] if there are none.
    pub fn all_but(withheld: BTreeSet<ConnectionId>) -> Self {
        if withheld.is_empty() { Self::All } else { Self::AllBut(withheld) }
    }

    pub fn covers(&self, connection: ConnectionId) -> bool {
        match self {
            Self::All => true,
            Self::AllBut(withheld) => !withheld.contains(&connection),
            Self::Only(connections) => connections.contains(&connection),
        }
    }

    /// The connections that the scope names, whether it gives them or withholds them.
    pub fn listed(&self) -> impl Iterator<Item = ConnectionId> {
        let listed = match self {
            Self::All => None,
            Self::AllBut(listed) | Self::Only(listed) => Some(listed),
        };
        listed.into_iter().flatten().copied()
    }

    pub fn add(&mut self, connection: ConnectionId) {
        match self {
            Self::Only(connections) => drop(connections.insert(connection)),
            Self::All | Self::AllBut(_) => self.forget(connection),
        }
    }

    pub fn withhold(&mut self, connection: ConnectionId) {
        match self {
            Self::Only(_) => self.forget(connection),
            Self::All | Self::AllBut(_) => *self = Self::AllBut(self.listed().chain([connection]).collect()),
        }
    }

    /// Stops naming a connection, such as one that was deleted.
    pub fn forget(&mut self, connection: ConnectionId) {
        let others = self.listed().filter(|id| *id != connection).collect();
        *self = if matches!(self, Self::Only(_)) { Self::Only(others) } else { Self::all_but(others) };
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
