//! Rows of the activity log, as the API shows them.

use graft_domain::{ActivityId, ActivityKind, AgentId, AskId, ConnectionId, PersonId, Timestamp};

use super::approval::Given;
use super::convert::{each, optional, view};

view! {
    /// One run, refused call, ask or answer.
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
        /// For a run, `ok`, `write_refused`, `declined` or a failure's reason. For an ask, its kind. For an answer, the
        /// ask's new state, or what the owner changed: `withdrawn`, `approved_ahead`, `declined_ahead`,
        /// `ask_every_time_on` or `ask_every_time_off`. For an OAuth client, `client_allowed`, `client_signed_out`,
        /// `client_revoked` or `client_revoked_for_reuse`.
        outcome: String,
        /// The OAuth client that the row is about, by the name that it gave itself.
        #[serde(skip_serializing_if = "Option::is_none")]
        client: Option<String>,
        /// Where an answer came from.
        channel: Option<String>,
        /// The yes that a write ran under.
        approval: Option<Given> = optional,
        dry_run: bool,
        /// A run's input. One whose JSON is over 64 KiB is the start of that text.
        input: Option<serde_json::Value>,
        input_truncated: bool,
        requests: Vec<RequestLine> = each,
        /// What a run that failed told its agent: `reason`, `message` and whatever else helps.
        #[serde(skip_serializing_if = "Option::is_none")]
        failure: Option<serde_json::Value> = as_json,
        duration_ms: Option<u64>,
    }
}

view! {
    /// One request of a run as the vendor saw it, with the credential masked. Each hop of a redirect has its own.
    struct RequestLine from graft_domain::RequestLine {
        method: String,
        /// Absent for a request that was refused before the proxy judged it, and in older rows.
        effect: Option<graft_domain::Effect>,
        host: String,
        /// Without the query.
        path: String,
        query: Option<String>,
        /// The first 64 KiB of a write's body, unless it is empty or not text.
        body: Option<String>,
        body_bytes: usize,
        /// Absent when no reply came, or the request never left.
        status: Option<u16>,
        /// Why it never left, if it did not.
        not_sent: Option<String>,
    }
}

fn as_json(failure: Option<graft_domain::Failure>) -> Option<serde_json::Value> {
    failure.map(|failure| serde_json::json!(failure))
}
