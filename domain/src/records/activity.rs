use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::approval::Given;
use crate::effect::Effect;
use crate::failure::Failure;
use crate::id::{ActivityId, AgentId, AskId, ConnectionId, PersonId};
use crate::time::Timestamp;

/// One run, refused call, ask or answer. Its input, its requests and its failure are stored sealed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub id: ActivityId,
    pub person_id: PersonId,
    pub at: Timestamp,
    pub kind: ActivityKind,
    /// This is absent when the owner ran the tool without an agent.
    pub agent_id: Option<AgentId>,
    pub connection_id: Option<ConnectionId>,
    /// The tool's name as agents see it.
    pub tool: Option<String>,
    pub version: Option<u32>,
    pub ask_id: Option<AskId>,
    /// For a run, this is `ok`, `write_refused`, `declined`, a failure's reason or [`DOCUMENT_READ`].
    /// For an ask, it is the ask's kind.
    /// For an answer, it is the ask's new state, or what the owner changed, such as `withdrawn`, `approved_ahead`,
    /// `ask_every_time_on` or `ask_every_time_off`, or a [`GrantEvent`](crate::GrantEvent).
    pub outcome: String,
    /// The OAuth client that the row is about, by the name that it gave itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// Where an answer came from.
    pub channel: Option<String>,
    /// The yes that a write ran under.
    pub approval: Option<Given>,
    pub dry_run: bool,
    /// A run's input. One whose JSON is over [`LOGGED_BYTES`] is kept as the start of that text.
    pub input: Option<Value>,
    #[serde(default)]
    pub input_truncated: bool,
    pub requests: Vec<RequestLine>,
    /// What a run that failed told its agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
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
            client: None,
            channel: None,
            approval: None,
            dry_run: false,
            input: None,
            input_truncated: false,
            requests: Vec::new(),
            failure: None,
            duration_ms: None,
        }
    }

    pub fn with_input(self, input: &Value) -> Self {
        let text = input.to_string();
        let input_truncated = text.len() > LOGGED_BYTES;
        let kept = if input_truncated { text[..text.floor_char_boundary(LOGGED_BYTES)].into() } else { input.clone() };
        Self { input: Some(kept), input_truncated, ..self }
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

/// One request of a run as the vendor saw it, with the credential masked. Each hop of a redirect has its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RequestLine {
    pub method: String,
    /// This is absent where the proxy did not judge the request. Its method then tells.
    pub effect: Option<Effect>,
    pub host: String,
    pub path: String,
    /// The query string is kept without its leading `?`.
    pub query: Option<String>,
    /// The first [`LOGGED_BYTES`] of the body, unless it is empty or not text.
    pub body: Option<String>,
    /// The whole body's size.
    pub body_bytes: usize,
    /// This is absent when no reply came, or the request was never sent.
    pub status: Option<u16>,
    /// If the request was never sent, this says why.
    pub not_sent: Option<String>,
}

impl RequestLine {
    /// The writes among these that the vendor accepted, as an agent is told of them.
    pub fn accepted_writes(lines: &[Self]) -> Vec<Value> {
        let brief = |line: &Self| serde_json::json!({"method": line.method, "host": line.host, "path": line.path, "status": line.status});
        lines.iter().filter(|line| line.is_accepted_write()).map(brief).collect()
    }

    pub fn effect(&self) -> Effect {
        self.effect.unwrap_or_else(|| Effect::of_method(&self.method))
    }

    /// Whether the request is more than a read, sent or not.
    pub fn is_write(&self) -> bool {
        self.effect() > Effect::Read
    }

    /// Whether the request is a write that was sent, or may have been.
    pub fn is_sent_write(&self) -> bool {
        self.is_write() && self.not_sent.is_none()
    }

    /// Whether it is a write that the vendor answered with success, or with a redirect to its result.
    pub fn is_accepted_write(&self) -> bool {
        let accepts = |status| matches!(status, 200..300 | 303) || (status == 302 && self.method == "POST");
        self.is_sent_write() && self.status.is_some_and(accepts)
    }

    /// Whether the request is a write that the vendor answered with neither success nor a redirect to its result.
    pub fn is_refused_write(&self) -> bool {
        self.is_sent_write() && self.status.is_some() && !self.is_accepted_write()
    }
}

/// The activity keeps at most this many bytes of an input or a body.
pub const LOGGED_BYTES: usize = 64 << 10;
/// The outcome of a run of no tool, in which Graft read an API's document with the connection's credential.
pub const DOCUMENT_READ: &str = "document_read";
