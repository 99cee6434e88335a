use serde::{Deserialize, Serialize};

use crate::{AgentId, AskId, ConnectionId, ConsentId, PersonId, Setup, Timestamp, TokenId};

/// A sign-in at a vendor or at Pipedream that has begun and not yet come back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Consent {
    pub id: ConsentId,
    pub person_id: PersonId,
    pub purpose: Purpose,
    /// This is absent for a `connect` ask, whose connection does not exist yet.
    pub connection_id: Option<ConnectionId>,
    /// The settings that the person saw when it began. The resulting credential is stored only for these.
    pub setup: Setup,
    /// This is the console sign-in of the browser that went to the vendor. It is absent until a browser has gone.
    pub browser: Option<TokenId>,
    /// Whether the sign-in runs in a popup, which closes itself at the end.
    pub popup: bool,
    /// These are the person's Pipedream accounts before the sign-in, each with the time of its last change. They are
    /// compared afterwards to find the account that the sign-in made.
    pub known_accounts: Vec<(String, String)>,
    pub expires_at: Timestamp,
}

/// Where a consent's credential goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "for", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Purpose {
    /// The credential answers a `connect` or `credential` ask.
    Ask {
        id: AskId,
        approve_build: bool,
        /// The other agents that get a new connection too.
        #[serde(default)]
        share_with: Vec<AgentId>,
    },
    /// The credential is stored on a connection, if that has not been edited or revoked since.
    Connection { id: ConnectionId, revision: u32 },
}
