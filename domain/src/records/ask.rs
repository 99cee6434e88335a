use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{AgentId, AskId, ConnectionId, Digest, Methods, PersonId, Setup, Timestamp, ToolId};

/// A durable question from an agent to the person who owns it, with the facts that it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    pub id: AskId,
    pub person_id: PersonId,
    pub agent_id: AgentId,
    pub agent_name: String,
    /// Absent for a `connect` ask until it is approved.
    pub connection_id: Option<ConnectionId>,
    pub connection_revision: u32,
    /// The connection as it stood when asked; for a `connect` ask, the proposal.
    pub connection: Setup,
    #[serde(flatten)]
    pub question: Question,
    /// Calls with the same key share one open ask.
    pub key: Digest,
    pub state: AskState,
    pub asked_at: Timestamp,
    pub expires_at: Timestamp,
    pub settlement: Option<Settlement>,
    /// Why the last sign-in at the vendor did not settle it.
    pub last_attempt: Option<String>,
}

impl Ask {
    /// Whether it can still be answered.
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.state == AskState::Open && now < self.expires_at
    }

    /// The facts of a `run` ask.
    pub fn run(&self) -> Option<&RunFacts> {
        match &self.question {
            Question::Run(facts) => Some(facts),
            _ => None,
        }
    }
}

/// The kind of an ask, with the facts of that kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Question {
    Run(Box<RunFacts>),
    Acquire {
        /// What the agent wants a tool for, in its own words.
        goal: String,
    },
    #[serde(rename_all = "camelCase")]
    Connect {
        /// The Pipedream app that covers the proposal, if one does.
        pipedream_app: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    Widen {
        added_hosts: Vec<String>,
    },
    #[serde(rename_all = "camelCase")]
    Credential {
        /// What the vendor said, in the agent's words.
        reason: Option<String>,
        added_scopes: Vec<String>,
    },
    Scope,
}

impl Question {
    /// Its name in the API.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Acquire { .. } => "acquire",
            Self::Connect { .. } => "connect",
            Self::Widen { .. } => "widen",
            Self::Credential { .. } => "credential",
            Self::Scope => "scope",
        }
    }

    /// Whether it can be answered outside the console and the operator API.
    pub fn is_answerable_by_channel(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Acquire { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunFacts {
    pub tool_id: ToolId,
    /// The tool's name as agents see it.
    pub tool: String,
    pub version: u32,
    pub digest: Digest,
    pub methods: Methods,
    /// The tool's description, which a model wrote.
    pub description: String,
    /// The input of the call that opened the ask.
    pub input: Value,
    /// Whether an answer is for this call alone.
    pub ask_every_time: bool,
    pub last_approved_version: Option<u32>,
    pub preview: Preview,
}

/// What the call would send, from a dry run. The real run may send something else. No model sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub writes: Vec<PlannedWrite>,
    /// Why the dry run did not reach its end.
    pub failure: Option<String>,
}

/// A write that a dry run stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedWrite {
    pub method: String,
    /// The URL without the credential.
    pub url: String,
    pub content_type: Option<String>,
    /// The start of the body; absent when it is empty or not text.
    pub body: Option<String>,
    /// The whole body's size.
    pub body_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AskState {
    Open,
    Approved,
    Declined,
    Expired,
    /// Its facts stopped being true.
    Closed,
}

impl fmt::Display for AskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How an ask ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settlement {
    pub at: Timestamp,
    /// Where it was answered; absent when it expired or was closed.
    pub channel: Option<String>,
    /// The person's note on a decline, or why the ask was closed.
    pub note: Option<String>,
    /// The answer was for one call.
    pub one_call: bool,
    /// A call was waiting on the node that took the answer. If none was, nothing ran at that moment.
    pub call_waiting: bool,
}
