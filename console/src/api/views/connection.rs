//! Connections, as the API shows them.

use graft_domain::{ConnectionId, Health, PersonId, Setup, Timestamp};

use super::convert::view;

view! {
    /// One account at a vendor. Its credential is sealed in a column of its own.
    struct Connection from graft_domain::Connection {
        id: ConnectionId,
        person_id: PersonId,
        #[serde(flatten)]
        setup: Setup,
        health: Health,
        /// What the vendor or its token endpoint said, when the health is not `working`.
        health_note: Option<String>,
        /// Not secret. It outlives a revoke, so that Reconnect needs only the client secret.
        oauth_client_id: Option<String>,
        /// Rises when the hosts or the scheme change, and on a revoke: an ask or a permit holds for one revision.
        revision: u32,
        /// Rises with each stored credential, so that a slow refresh cannot overwrite a newer one or undo a revoke.
        credential_revision: u32,
        created_at: Timestamp,
    }
}
