//! Agents and their working sets, as the API shows them.

use std::collections::BTreeSet;

use graft_domain::{AgentId, Cards, ConnectionId, Harness, PersonId, Scope, Timestamp, ToolId};

use super::convert::view;

view! {
    /// One MCP client of a person, known by its token.
    struct Agent from graft_domain::Agent {
        id: AgentId,
        person_id: PersonId,
        name: String,
        harness: Harness,
        cards: Cards,
        /// The most characters in one result. Null leaves it to the harness.
        result_cap: Option<usize>,
        /// `"all"`, a list of connection ids, or `{"allBut": [ids]}`.
        #[schema(value_type = Value)]
        scope: Scope,
        /// The connections that it may acquire and publish tools against.
        build_approvals: BTreeSet<ConnectionId>,
        created_at: Timestamp,
        revoked_at: Option<Timestamp>,
    }
}

view! {
    /// A tool's place in an agent's working set.
    struct Promotion from graft_domain::Promotion {
        tool_id: ToolId,
        promoted_at: Timestamp,
        /// Its last run, or its promotion if that is later.
        used_at: Timestamp,
    }
}
