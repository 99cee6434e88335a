//! Tries a credential before it is stored.

use graft_domain::{Health, PersonId, Scheme};
use graft_proxy::RenewError;

use super::grant::{Grant, TriedGrant};
use super::rows::new_connection;
use super::test_request::try_credential;
use crate::system::System;

/// Tries an OAuth client or a key file at its token endpoint, and any other key with its recipe's test request. A vendor
/// that does not answer never stops the save.
pub(crate) async fn try_grant(system: &System, person: PersonId, mut grant: Grant) -> TriedGrant {
    let (health, note) = match (&grant.setup.scheme, &grant.credential.tokens) {
        (Scheme::AuthorizationCode(_), None) => (Health::NeedsReconnect, None),
        (scheme, None) if scheme.fetches_tokens() => match system.proxy.renew(&grant.setup, &grant.credential).await {
            Ok(tokens) => {
                grant.credential.tokens = Some(tokens);
                (Health::Working, None)
            }
            Err(RenewError::Refused(why)) => (Health::NeedsReconnect, Some(why)),
            Err(RenewError::Passing(_)) => (Health::NotTried, None),
        },
        // The vendor has just granted these tokens, or this account at Pipedream.
        (_, Some(_)) | (Scheme::Pipedream { .. }, _) => (Health::Working, None),
        (_, None) => {
            let connection = new_connection(person, grant.setup.clone(), system.now());
            try_credential(system, &connection, &grant.credential).await.unwrap_or((Health::NotTried, None))
        }
    };
    TriedGrant { grant, health, note }
}
