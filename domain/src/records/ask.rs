use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::call::CallProgress;
use super::connection::Setup;
use super::preview::Preview;
use super::tool::Author;
use crate::digest::Digest;
use crate::effect::{Label, Methods};
use crate::id::{AgentId, AskId, ConnectionId, JobId, PersonId, ScriptId, ToolId};
use crate::time::Timestamp;

/// A durable question from an agent to the person who owns it, with the facts that it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    pub id: AskId,
    pub person_id: PersonId,
    pub agent_id: AgentId,
    pub agent_name: String,
    /// A `connect` ask has no connection until it is approved.
    pub connection_id: Option<ConnectionId>,
    pub connection_revision: u32,
    /// These are the connection's settings when the ask opened. For a `connect` ask they are the proposal.
    pub connection: Setup,
    #[serde(flatten)]
    pub question: Question,
    /// Calls with the same key share one open ask.
    pub key: Digest,
    pub state: AskState,
    pub asked_at: Timestamp,
    pub expires_at: Timestamp,
    pub settlement: Option<Settlement>,
    /// If a sign-in at the vendor failed and left the ask open, this says why.
    pub last_attempt: Option<String>,
}

impl Ask {
    /// Whether the ask can still be answered.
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

    /// The calls of one tool on one connection make a part of a card.
    pub fn part(&self) -> (Option<ToolId>, Option<ConnectionId>) {
        (self.run().map(|run| run.tool_id), self.connection_id)
    }

    /// The script that made a `run` ask's call, if one did.
    pub fn script(&self) -> Option<ScriptId> {
        self.run()?.script
    }

    /// What has become of a `run` ask's call.
    pub fn call(&self) -> Option<&CallProgress> {
        self.run().map(|run| &run.call)
    }

    /// Whether the ask was answered for the calls shown and no later ones.
    pub fn was_answered_once(&self) -> bool {
        self.settlement.as_ref().is_some_and(|settlement| settlement.one_call)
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
        /// The owner answered with a connection that they already had, so none was made.
        #[serde(default)]
        reused: bool,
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
    Replace(Box<Replacement>),
}

impl Question {
    /// Returns the name that the API gives this kind of ask.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Acquire { .. } => "acquire",
            Self::Connect { .. } => "connect",
            Self::Widen { .. } => "widen",
            Self::Credential { .. } => "credential",
            Self::Scope => "scope",
            Self::Replace(_) => "replace",
        }
    }

    /// Whether this kind of ask can be answered outside the console and the operator API.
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
    pub description: String,
    /// Who wrote the description.
    #[serde(default)]
    pub author: Author,
    /// This is the input of the ask's one call. It is stored sealed, with the preview.
    pub input: Value,
    /// Whether an answer is for this call alone.
    pub ask_every_time: bool,
    pub last_approved_version: Option<u32>,
    pub preview: Preview,
    /// This says, in Graft's words, why the call asks although the owner has answered before. For example, the call may
    /// exceed a limit of a standing yes.
    pub asks_because: Option<String>,
    /// If this is set, no standing yes can approve the call, even if the agent sends it again.
    #[serde(default)]
    pub needs_own_answer: bool,
    #[serde(default)]
    pub call: CallProgress,
    /// The calls of one script share a card. They are all stored at once, so none is ever added to them.
    #[serde(default)]
    pub script: Option<ScriptId>,
    /// How many calls its script left waiting. If the script now has fewer, a later one has taken some over.
    #[serde(default)]
    pub calls_in_script: usize,
}

/// Splits calls by their tool and connection. Destructive ones come first, and otherwise the order is kept.
pub fn by_tool(calls: &[Ask]) -> Vec<Vec<&Ask>> {
    let mut parts: Vec<Vec<&Ask>> = Vec::new();
    for ask in calls {
        match parts.iter_mut().find(|part| part[0].part() == ask.part()) {
            Some(part) => part.push(ask),
            None => parts.push(vec![ask]),
        }
    }
    let is_destructive = |ask: &&Ask| ask.run().is_some_and(|run| run.methods.label() == Label::Destructive);
    parts.sort_by_key(|part| !part.iter().any(is_destructive));
    parts
}

/// New code for a tool, on whose current code other agents have a yes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub tool_id: ToolId,
    /// The tool's name as agents see it.
    pub tool: String,
    /// The version that would be replaced.
    pub version: u32,
    pub current_digest: Digest,
    pub current_label: Label,
    /// The digest of the new code. A yes lets the agent publish exactly this, once.
    pub digest: Digest,
    pub label: Label,
    /// The new description.
    pub description: String,
    pub author: Author,
    /// The names of the other agents that have a yes.
    pub approved_for: Vec<String>,
    /// The job that waits for the answer, if one wrote the code. The ask ends with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobId>,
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
    /// The ask was answered on this channel. It is absent when the ask expired or was closed.
    pub channel: Option<String>,
    /// The person's note on a decline, or why the ask was closed.
    pub note: Option<String>,
    /// The answer was for one call.
    pub one_call: bool,
    /// A client was waiting when the answer came.
    pub call_waiting: bool,
}
