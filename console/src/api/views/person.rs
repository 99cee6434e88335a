//! People, as the API shows them.

use graft_domain::{PersonId, Timestamp};

use super::convert::view;

view! {
    /// An account. It owns agents, connections and tools.
    struct Person from graft_domain::Person {
        id: PersonId,
        /// Trimmed and in lower case.
        email: String,
        /// The first account, which alone invites and disables people.
        admin: bool,
        disabled: bool,
        created_at: Timestamp,
    }
}
