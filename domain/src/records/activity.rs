use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ActivityId, AgentId, AskId, ConnectionId, Given, PersonId, Timestamp};

/// One run, ask or answer. It never holds an input, a body or a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub id: ActivityId,
    pub person_id: PersonId,
    pub at: Timestamp,
    pub kind: ActivityKind,
    /// Absent when the owner, and no agent, ran the tool.
    pub agent_id: Option<AgentId>,
    pub connection_id: Option<ConnectionId>,
    /// The tool's name as agents see it.
    pub tool: Option<String>,
    pub version: Option<u32>,
    pub ask_id: Option<AskId>,
    /// For a run, `ok` or a failure's reason. For an ask, its kind. For an answer, the ask's new state, or what
    /// the owner changed: `withdrawn`, `approved_ahead`, `ask_every_time_on` or `ask_every_time_off`.
    pub outcome: String,
    /// Where an answer came from.
    pub channel: Option<String>,
    /// The yes that a write ran under.
    pub approval: Option<Given>,
    pub dry_run: bool,
    pub requests: Vec<RequestLine>,
    pub duration_ms: Option<u64>,
}

impl Activity {
    /// Creates a row with only the required fields set.
    pub fn new(person_id: PersonId, kind: ActivityKind, outcome: impl Into<String>, at: Timestamp) -> Self {
        Self {
            id: ActivityId::generate(),
            person_id,
            at,
            kind,
            agent_id: None,
            connection_id: None,
            tool: None,
            version: None,
            ask_id: None,
            outcome: outcome.into(),
            channel: None,
            approval: None,
            dry_run: false,
            requests: Vec::new(),
            duration_ms: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ActivityKind {
    Run,
    Ask,
    Answer,
}

impl fmt::Display for ActivityKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One request of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestLine {
    pub method: String,
    pub host: String,
    /// Without the query.
    pub path: String,
    /// Absent when no reply came, or a dry run stopped the request.
    pub status: Option<u16>,
}
