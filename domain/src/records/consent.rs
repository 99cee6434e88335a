use serde::{Deserialize, Serialize};

use crate::{AskId, ConnectionId, ConsentId, PersonId, Setup, Timestamp, TokenId};

/// A sign-in at a vendor or at Pipedream that has begun and not yet come back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Consent {
    pub id: ConsentId,
    pub person_id: PersonId,
    pub purpose: Purpose,
    /// Absent for a `connect` ask.
    pub connection_id: Option<ConnectionId>,
    /// The settings that the person saw when it began. The resulting credential is stored only for these.
    pub setup: Setup,
    /// The console sign-in of the browser that went to the vendor. Absent until one has.
    pub browser: Option<TokenId>,
    /// Whether the sign-in runs in a popup, which closes itself at the end.
    pub popup: bool,
    /// The person's Pipedream accounts beforehand, each with its last change, to tell which one the sign-in made.
    pub known_accounts: Vec<(String, String)>,
    pub expires_at: Timestamp,
}

/// Where a consent's credential goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "for", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Purpose {
    /// It answers a `connect` or `credential` ask.
    Ask { id: AskId, approve_build: bool },
    /// It is stored on a connection, if that has not been edited or revoked since.
    Connection { id: ConnectionId, revision: u32 },
}
