//! Approvals, as the API shows them.

use std::collections::BTreeMap;

use graft_domain::{AskId, ConnectionId, Digest, Timestamp, YesLimits};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::convert::{each, optional, view};

view! {
    /// All that a person has said about one agent's use of one tool. The approval rule reads and changes it.
    struct Approvals from graft_domain::Approvals {
        no: Option<StandingNo> = optional,
        ask_every_time: bool,
        yeses: Vec<StandingYes> = each,
        /// The version that last got a yes, which the next card's diff starts from. A withdrawal leaves it.
        last_approved_version: Option<u32>,
    }
}

view! {
    /// Who said it, where and when.
    struct Given from graft_domain::Given {
        /// Absent for an answer given ahead.
        ask_id: Option<AskId>,
        channel: String,
        at: Timestamp,
    }
}

view! {
    struct StandingNo from graft_domain::StandingNo {
        note: Option<String>,
        given: Given,
        /// When it ends by itself, if it does.
        until: Option<Timestamp>,
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StandingYes {
    /// Names it among the tool's yeses, to withdraw it alone.
    id: String,
    connection_id: ConnectionId,
    digest: Digest,
    version: u32,
    /// The gravest effect that it covers. Without one, that is what the version's methods give.
    effect: Option<graft_domain::Effect>,
    given: Given,
    /// It covers only calls whose fields, named by dotted paths, have these values.
    only: BTreeMap<String, Value>,
    until: Option<Timestamp>,
    /// How many more calls it covers, if it counts them.
    uses: Option<u32>,
}

impl From<graft_domain::StandingYes> for StandingYes {
    fn from(yes: graft_domain::StandingYes) -> Self {
        let id = yes.id();
        let YesLimits { only, until, uses } = yes.limits;
        Self {
            id,
            connection_id: yes.connection_id,
            digest: yes.digest,
            version: yes.version,
            effect: yes.effect,
            given: yes.given.into(),
            only,
            until,
            uses,
        }
    }
}

/// What the agent's next call on the tool's default connection would do. The first four are refusals.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NextCall {
    AgentRevoked,
    OutOfScope,
    WrongVendor,
    ConnectionRevoked,
    Declined,
    RunsAsRead,
    RunsUnderYes,
    RunsWithSomeInputs,
    AsksEveryTime,
    AsksAsYesEnded,
    AsksAsYesIsForAnotherConnection,
    AsksAsYesIsForOtherCode,
    Asks,
}

impl From<graft_domain::NextCall> for NextCall {
    fn from(call: graft_domain::NextCall) -> Self {
        use graft_domain::NextCall as Record;
        match call {
            Record::AgentRevoked => Self::AgentRevoked,
            Record::OutOfScope => Self::OutOfScope,
            Record::WrongVendor => Self::WrongVendor,
            Record::ConnectionRevoked => Self::ConnectionRevoked,
            Record::Declined => Self::Declined,
            Record::RunsAsRead => Self::RunsAsRead,
            Record::RunsUnderYes => Self::RunsUnderYes,
            Record::RunsWithSomeInputs => Self::RunsWithSomeInputs,
            Record::AsksEveryTime => Self::AsksEveryTime,
            Record::Asks { has_ended_yes: true, .. } => Self::AsksAsYesEnded,
            Record::Asks { has_yes_for_another_connection: true, .. } => Self::AsksAsYesIsForAnotherConnection,
            Record::Asks { has_yes_for_other_code: true, .. } => Self::AsksAsYesIsForOtherCode,
            Record::Asks { .. } => Self::Asks,
        }
    }
}
