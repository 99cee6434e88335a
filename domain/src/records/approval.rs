use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AskId, ConnectionId, Digest, Timestamp};

/// All that a person has said about one agent's use of one tool. The approval rule reads and changes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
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

/// Who said it, where and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Given {
    /// Absent for a yes given ahead.
    pub ask_id: Option<AskId>,
    pub channel: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StandingNo {
    pub note: Option<String>,
    pub given: Given,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StandingYes {
    pub connection_id: ConnectionId,
    pub digest: Digest,
    pub version: u32,
    pub given: Given,
}

/// A yes or a no for one call with this very input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OneCallAnswer {
    pub allow: bool,
    pub connection_id: ConnectionId,
    pub digest: Digest,
    pub input: Digest,
    pub note: Option<String>,
    /// A spent yes is kept while its run goes on, so that the run can show that it still stands.
    pub spent: bool,
    pub lapses_at: Timestamp,
    pub given: Given,
}
