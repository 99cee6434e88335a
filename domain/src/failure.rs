use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// Why something could not be done, in words that are safe to show to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
    /// These extra fields, such as `inputSchema`, help the agent to correct its call.
    #[serde(flatten)]
    pub help: Box<Map<String, Value>>,
}

impl Failure {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), help: Box::default() }
    }

    /// Adds a field that helps the agent to correct its call.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.help.insert(field.to_owned(), value.into());
        self
    }

    /// Logs a fault of Graft's own, and tells the agent only that there was one.
    pub fn internal(cause: impl fmt::Display) -> Self {
        tracing::error!(%cause, "a call failed inside Graft");
        Self::new(Reason::Internal, "Graft could not complete this call. Its log has the cause.")
    }
}

/// The `reason` of a failed result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    InputInvalid,
    ToolNotFound,
    /// An ask, a job or a file that the agent does not have.
    NotFound,
    ConnectionNotInScope,
    ConnectionRevoked,
    /// The connection needs its credential entered again, or Reconnect.
    CredentialNeeded,
    HostNotAllowed,
    MethodNotAllowed,
    /// The yes, the scope or the agent stopped standing while the tool ran.
    ApprovalWithdrawn,
    /// An earlier call has run, or is about to, and this one was not sent.
    AlreadyRan,
    /// The version's files no longer match its digest.
    CodeChanged,
    ToolThrew,
    VendorError,
    Timeout,
    OutOfMemory,
    TooLarge,
    RateLimited,
    /// A write left and was cut off: the vendor may or may not have acted on it.
    OutcomeUnknown,
    /// A job or an import ended without a tool.
    AcquireFailed,
    /// The client gave the call up before it ran.
    Cancelled,
    Internal,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
