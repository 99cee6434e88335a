//! What a connection actor is asked, and what it replies.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::{Connection, Credential, Failure, Scheme, Setup, Timestamp};
use graft_proxy::Mask;
use tokio_util::sync::CancellationToken;

use super::grant::TriedGrant;
use crate::supervisor::Reply;

pub(crate) enum ConnectionMessage {
    /// Asks for a credential to call with. `rejected` is the `credential_revision` that just got a 401.
    Access {
        rejected: Option<u32>,
        reply: Reply<Arc<Access>>,
    },
    Renewed(Result<(), Failure>),
    /// Asks for the cancellation token that stops the connection's runs on a revoke.
    Runs(Reply<CancellationToken>),
    /// The vendor accepted or rejected the credential of this revision.
    Observed {
        credential_revision: u32,
        rejected: bool,
        reply: Reply<()>,
    },
    Change(Box<CheckedChange>, Reply<Connection>),
    /// The row may have changed.
    Read,
}

/// A change whose slow checks are done.
#[derive(Clone)]
pub(crate) enum CheckedChange {
    Rename(String),
    /// `from` is the connection that the edit started from. Without a grant, the credential stays.
    Edit {
        from: Box<Connection>,
        setup: Box<Setup>,
        grant: Option<TriedGrant>,
    },
    /// The credential is for this revision of the connection.
    Credential(u32, TriedGrant),
    Revoke,
    Delete,
}

/// A connection with the credential that belongs to it.
pub(crate) struct Access {
    pub(crate) connection: Connection,
    pub(crate) credential: Credential,
    pub(crate) mask: Mask,
}

impl Access {
    pub(crate) fn can_renew(&self) -> bool {
        match self.connection.setup.scheme {
            Scheme::ClientCredentials(_) | Scheme::JwtBearer(_) => true,
            Scheme::AuthorizationCode(_) => {
                self.credential.tokens.as_ref().is_some_and(|tokens| tokens.refresh.is_some())
            }
            _ => false,
        }
    }

    /// Whether the token is missing or near its end: in its last minute, or the last quarter of a shorter life.
    pub(super) fn is_due(&self, now: Timestamp) -> bool {
        self.credential.tokens.as_ref().is_none_or(|tokens| {
            tokens.expires_at.is_some_and(|end| end - AHEAD.min(end.since(tokens.issued_at) / 4) <= now)
        })
    }

    pub(super) fn is_live(&self, now: Timestamp) -> bool {
        self.credential.tokens.as_ref().is_some_and(|tokens| tokens.expires_at.is_none_or(|end| now < end))
    }
}

const AHEAD: Duration = Duration::from_secs(60);
