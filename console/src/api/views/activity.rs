//! Rows of the activity log, as the API shows them.

use graft_domain::{ActivityId, ActivityKind, AgentId, AskId, ConnectionId, PersonId, Timestamp};

use super::approval::Given;
use super::convert::{each, optional, view};

view! {
    /// One run, ask or answer. It never holds an input, a body or a query.
    struct Activity from graft_domain::Activity {
        id: ActivityId,
        person_id: PersonId,
        at: Timestamp,
        kind: ActivityKind,
        /// Absent for what the owner ran.
        agent_id: Option<AgentId>,
        connection_id: Option<ConnectionId>,
        /// The wire name.
        tool: Option<String>,
        version: Option<u32>,
        ask_id: Option<AskId>,
        /// For a run, `ok` or a failure's reason. For an ask, its kind. For an answer, the ask's new state, or what
        /// the owner changed: `withdrawn`, `approved_ahead`, `ask_every_time_on` or `ask_every_time_off`.
        outcome: String,
        /// Where an answer came from.
        channel: Option<String>,
        /// The yes that a write ran under.
        approval: Option<Given> = optional,
        dry_run: bool,
        requests: Vec<RequestLine> = each,
        duration_ms: Option<u64>,
    }
}

view! {
    /// One request of a run.
    struct RequestLine from graft_domain::RequestLine {
        method: String,
        host: String,
        /// Without the query.
        path: String,
        /// Absent when no reply came, or a dry run stopped the request.
        status: Option<u16>,
    }
}
