use serde::{Deserialize, Serialize};

use super::activity::{Activity, ActivityKind};
use crate::{AgentId, Digest, GrantId, PersonId, Timestamp};

/// An owner's consent that one OAuth client acts as one agent. Only the digests of its secrets are stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientGrant {
    pub id: GrantId,
    pub person_id: PersonId,
    pub agent_id: AgentId,
    /// The digest of its `client_id`.
    pub client: Digest,
    /// The name that the client gave itself.
    pub client_name: String,
    /// The address of its metadata document, if it has one.
    pub client_url: Option<String>,
    pub redirect_uri: String,
    pub code: Digest,
    pub code_challenge: String,
    /// This is absent until the code is exchanged.
    pub tokens: Option<GrantTokens>,
    pub created_at: Timestamp,
    /// When the code expires, or after its exchange, the newest refresh token.
    pub expires_at: Timestamp,
}

impl ClientGrant {
    /// The row that tells the owner of this event.
    pub fn activity(&self, event: GrantEvent, now: Timestamp) -> Activity {
        Activity {
            agent_id: Some(self.agent_id),
            client: Some(self.client_name.clone()),
            ..Activity::new(self.person_id, ActivityKind::Answer, event.outcome(), now)
        }
    }
}

/// How a grant began or ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantEvent {
    Allowed,
    SignedOut,
    Revoked,
    /// Its code or one of its refresh tokens was used a second time.
    Reused,
}

impl GrantEvent {
    /// The outcome of its row in the activity.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Allowed => "client_allowed",
            Self::SignedOut => "client_signed_out",
            Self::Revoked => "client_revoked",
            Self::Reused => "client_revoked_for_reuse",
        }
    }
}

/// The newest tokens of a grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GrantTokens {
    /// All refresh tokens of a grant start with one secret, so a used one is recognised without a row for each.
    pub family: Digest,
    pub refresh: Digest,
    pub issued_at: Timestamp,
    pub access_expires_at: Timestamp,
    /// Until this moment, the refresh that gave these tokens may arrive again.
    pub repeatable_until: Option<Timestamp>,
}

/// What lets a client act as an agent. Its calls and streams last for as long as this does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AgentAccess {
    /// The digest of the agent's own token.
    Token(Digest),
    /// An OAuth grant, which outlives each of its access tokens.
    Grant(GrantId),
}
