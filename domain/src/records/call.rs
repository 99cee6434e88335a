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
    /// The standing yes that was given with its answer, or under which the agent sent it again.
    pub yes: Option<String>,
    /// Its latest run.
    pub run: Option<CallRun>,
    /// How many writes of that run have left, or may have.
    pub writes_sent: usize,
    /// How many of them the vendor answered with something other than success.
    pub writes_refused: usize,
    pub ended_at: Option<Timestamp>,
    /// Why its answer no longer stands, or why it was cancelled.
    pub withdrawn: Option<String>,
    /// What its end means for the approved calls behind it.
    pub hold: Option<Hold>,
    /// The ask that took its place when its run went beyond its card.
    pub asked_again: Option<AskId>,
    /// The agent has been given its outcome.
    pub collected: bool,
    /// Another call of the tool has been refused once, to tell the agent of this one.
    pub announced: bool,
    /// An identical call has joined it.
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
    /// The run's row in the activity, which also holds its result. A write leaves only while this names its run.
    pub activity_id: ActivityId,
    /// The process that runs it.
    pub node: String,
    /// After this the run counts as cut off, even if its process still seems to be there.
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
    /// Compact JSON.
    pub json: String,
    /// For the agent, beside the value.
    pub note: Option<String>,
}
