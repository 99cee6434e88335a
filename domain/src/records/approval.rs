use serde::{Deserialize, Serialize};

use crate::{AskId, ConnectionId, Digest, Timestamp};

/// All that a person has said about one agent's use of one tool. The approval rule reads and changes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    pub no: Option<StandingNo>,
    pub ask_every_time: bool,
    pub yeses: Vec<StandingYes>,
    /// Answers given under Ask every time.
    pub one_call: Vec<OneCallAnswer>,
    /// The version that last got a yes, which the next card's diff starts from. A withdrawal leaves it.
    pub last_approved_version: Option<u32>,
}

/// The ask, channel and time of an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Given {
    /// Absent when the owner approved the tool before any ask.
    pub ask_id: Option<AskId>,
    pub channel: String,
    pub at: Timestamp,
}

/// A no that refuses every call of the tool until it is withdrawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandingNo {
    pub note: Option<String>,
    pub given: Given,
}

/// A yes to the calls of one version of the tool on one connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StandingYes {
    pub connection_id: ConnectionId,
    pub digest: Digest,
    pub version: u32,
    pub given: Given,
}

/// A yes or a no for one call with this very input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OneCallAnswer {
    pub allow: bool,
    pub connection_id: ConnectionId,
    pub digest: Digest,
    pub input: Digest,
    pub note: Option<String>,
    /// Whether a call has used it. A used yes is kept while that call runs, because each write checks it again.
    pub spent: bool,
    pub lapses_at: Timestamp,
    pub given: Given,
}
