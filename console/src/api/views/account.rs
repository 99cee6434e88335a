//! Operator tokens and invites, as the API shows them.

use graft_domain::{PersonId, Timestamp, TokenId, TokenKind};

use super::convert::view;

view! {
    /// A sign-in or an operator token. Only the digest of its secret is stored.
    struct Token from graft_domain::Token {
        id: TokenId,
        person_id: PersonId,
        kind: TokenKind,
        /// What its owner calls it.
        name: String,
        created_at: Timestamp,
        /// Kept to the hour.
        used_at: Option<Timestamp>,
        /// Absent for an operator token, which lasts until it is revoked.
        expires_at: Option<Timestamp>,
    }
}

view! {
    /// The admin's offer of an account to one email address.
    struct Invite from graft_domain::Invite {
        id: TokenId,
        email: String,
        created_at: Timestamp,
        expires_at: Timestamp,
    }
}
