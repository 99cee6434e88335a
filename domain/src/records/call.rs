use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::failure::Failure;
use crate::id::{ActivityId, AskId};
use crate::time::Timestamp;

/// What has become of a call that asked. It is part of the call's ask, and only `call_life` changes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallProgress {
    pub state: CallState,
    /// This is the id of the standing yes that was given with the call's answer, or under which the agent resent it.
    pub yes: Option<String>,
    /// This is the call's latest run.
    pub run: Option<CallRun>,
    /// This many writes of the latest run were sent, or may have been.
    pub writes_sent: usize,
    /// The vendor answered this many of the sent writes with something other than success.
    pub writes_refused: usize,
    pub ended_at: Option<Timestamp>,
    /// This says why the call's answer no longer stands, or why the call was cancelled.
    pub withdrawn: Option<String>,
    /// If this is set, the way that the call ended keeps the approved calls behind it from starting.
    pub hold: Option<Hold>,
    /// This ask replaced the call after its run tried a write that its card had not shown.
    pub asked_again: Option<AskId>,
    /// The agent has been given the call's outcome.
    pub collected: bool,
    /// Another call of the tool has been refused once, to tell the agent of this one.
    pub announced: bool,
    /// The agent sent an identical call, which shares this record.
    pub shared: bool,
}

/// Where a call is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CallState {
    /// Its ask is open.
    #[default]
    Waiting,
    /// It is approved, and waits for its turn.
    Queued,
    Running,
    Done,
    Failed,
    /// A write left and got no reply.
    Unknown,
    Declined,
    Cancelled,
    Expired,
}

impl CallState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Queued | Self::Running)
    }
}

impl fmt::Display for CallState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One run of an approved call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallRun {
    /// This names the run's activity row, which also holds its result. Only the run named here may send a write.
    pub activity_id: ActivityId,
    /// This names the Graft process that runs the call.
    pub node: String,
    /// After this time the run counts as cut off, even if its process still seems to be alive.
    pub deadline: Timestamp,
}

/// Why the approved calls of one agent and connection do not start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Hold {
    /// The vendor answered 429, and asked for a pause.
    RateLimited { until: Timestamp },
    /// A write's outcome is unknown, and later calls may depend on it. Only the owner lifts this.
    OutcomeUnknown,
}

impl Hold {
    pub fn is_on(self, now: Timestamp) -> bool {
        match self {
            Self::RateLimited { until } => now < until,
            Self::OutcomeUnknown => true,
        }
    }
}

/// How a run ended, as its agent is told.
pub type RunResult = Result<RunValue, Failure>;

/// What a module returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunValue {
    /// The value is held as compact JSON.
    pub json: String,
    /// The agent is shown this note beside the value.
    pub note: Option<String>,
}
