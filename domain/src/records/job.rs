use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentId, ConnectionId, JobId, PersonId, Timestamp};

/// One `acquire`: Graft's model writing a tool for an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: JobId,
    pub person_id: PersonId,
    pub agent_id: AgentId,
    pub connection_id: ConnectionId,
    #[serde(flatten)]
    pub wish: Wish,
    /// The model's name.
    pub model: String,
    pub state: JobState,
    /// The latest progress line.
    pub progress: String,
    /// How many of the model's drafts were judged.
    pub attempts: u32,
    pub tokens: TokenUse,
    /// The number of the transcript's last entry.
    pub entries: u32,
    /// This is the wire name of the tool that the job published.
    pub tool: Option<String>,
    pub version: Option<u32>,
    /// This says why the job ended without a tool. It may quote the model and the vendor.
    pub report: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

/// What an agent wants a tool for, in its own words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wish {
    pub goal: String,
    pub hints: Option<String>,
    /// This is always an http or https URL.
    pub docs_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repair: Option<Repair>,
}

/// The version that a job is to replace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Repair {
    /// The tool's wire name.
    pub tool: String,
    pub version: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Tokens as the model's server counted them, or estimated where it did not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenUse {
    pub input: u64,
    pub output: u64,
}

impl TokenUse {
    pub fn total(self) -> u64 {
        self.input + self.output
    }
}

impl AddAssign for TokenUse {
    fn add_assign(&mut self, more: Self) {
        self.input += more.input;
        self.output += more.output;
    }
}

/// One thing that happened in a job. After a restart, a job is resumed from its stored steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    pub text: String,
    /// The tokens that the step used, if it is a model's reply.
    pub tokens: TokenUse,
}

impl Step {
    /// Makes a step that cost no tokens.
    pub fn new(kind: StepKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), tokens: TokenUse::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// A line in Graft's words, for the agent and the owner. The model never sees it.
    Progress,
    /// The goal or a docs page, sent to the model.
    Docs,
    Reply,
    /// A reply that reached the limit of its length.
    CutOffReply,
    /// Why an attempt failed, sent to the model.
    Feedback,
}

/// A step in its place in the transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TranscriptEntry {
    /// Entries are numbered from 1.
    pub number: u32,
    pub at: Timestamp,
    #[serde(flatten)]
    pub step: Step,
}
