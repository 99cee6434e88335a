use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{PersonId, Timestamp, TokenId};

/// A sign-in or an operator token. Only the digest of its secret is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: TokenId,
    pub person_id: PersonId,
    pub kind: TokenKind,
    /// The name that its owner gave it.
    pub name: String,
    pub created_at: Timestamp,
    /// When it was last used. This is updated at most once an hour.
    pub used_at: Option<Timestamp>,
    /// An operator token has no expiry, and lasts until it is revoked.
    pub expires_at: Option<Timestamp>,
}

/// What a token opens. Neither kind stands in for the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TokenKind {
    /// The console, as a cookie.
    SignIn,
    /// The operator API.
    Operator,
}

impl fmt::Display for TokenKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The admin's offer of an account to one email address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invite {
    pub id: TokenId,
    pub email: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}
