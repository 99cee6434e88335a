//! Approvals, as the API shows them.

use graft_domain::{AskId, ConnectionId, Digest, Timestamp};

use super::convert::{each, optional, view};

view! {
    /// All that a person has said about one agent's use of one tool. The approval rule reads and changes it.
    struct Approvals from graft_domain::Approvals {
        no: Option<StandingNo> = optional,
        ask_every_time: bool,
        yeses: Vec<StandingYes> = each,
        /// Answers given under Ask every time.
        one_call: Vec<OneCallAnswer> = each,
        /// The version that last got a yes, which the next card's diff starts from. A withdrawal leaves it.
        last_approved_version: Option<u32>,
    }
}

view! {
    /// Who said it, where and when.
    struct Given from graft_domain::Given {
        /// Absent for a yes given ahead.
        ask_id: Option<AskId>,
        channel: String,
        at: Timestamp,
    }
}

view! {
    struct StandingNo from graft_domain::StandingNo {
        note: Option<String>,
        given: Given,
    }
}

view! {
    struct StandingYes from graft_domain::StandingYes {
        connection_id: ConnectionId,
        digest: Digest,
        version: u32,
        given: Given,
    }
}

view! {
    /// A yes or a no for one call with this very input.
    struct OneCallAnswer from graft_domain::OneCallAnswer {
        allow: bool,
        connection_id: ConnectionId,
        digest: Digest,
        input: Digest,
        note: Option<String>,
        /// A spent yes is kept while its run goes on, so that the run can show that it still stands.
        spent: bool,
        lapses_at: Timestamp,
        given: Given,
    }
}
