//! The slow checks of a yes to a `connect` or `credential` ask, which are done before the ask's actor stores it.

use graft_domain::{Ask, Connection, Question};
use graft_proxy::Proposal;

use super::answer::Choices;
use super::message::ConnectionAnswer;
use crate::connection::route::{is_like, with_scopes};
use crate::connection::secrets::grant_for_ask;
use crate::connection::trial::try_grant;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::upstream::sign_in::check_and_discover;

impl OwnerHandle {
    /// Lists the connections that a `connect` ask's card offers instead of a new one.
    pub async fn like_connections(&self, ask: &Ask) -> Result<Vec<Connection>, Error> {
        if !matches!(ask.question, Question::Connect { .. }) {
            return Ok(Vec::new());
        }
        let mut connections = self.system.store.read().connections(ask.person_id).await?;
        connections.retain(|connection| is_like(connection, &ask.connection));
        Ok(connections)
    }

    pub(super) async fn connection_answer(&self, ask: &Ask, choices: Choices) -> Result<ConnectionAnswer, Error> {
        check_choices(ask, &choices)?;
        let Choices { proposal, secrets, grant, share_with, use_connection: existing, .. } = choices;
        let takes_credential = matches!(ask.question, Question::Connect { .. } | Question::Credential { .. });
        if existing.is_some() || !takes_credential {
            return Ok(ConnectionAnswer { grant: None, existing, share_with });
        }
        let grant = match grant {
            Some(grant) => grant,
            None => {
                let setup = match &ask.question {
                    Question::Credential { added_scopes, .. } => with_scopes(&ask.connection, added_scopes),
                    _ => {
                        let proposal = proposal.unwrap_or_else(|| Proposal::of(&ask.connection));
                        check_and_discover(&self.system, ask.person_id, &proposal, &secrets, None).await?
                    }
                };
                if setup.scheme.signs_in() {
                    return Err(Error::invalid("allow", NEEDS_SIGN_IN));
                }
                grant_for_ask(&self.system, ask, setup, secrets).await?
            }
        };
        Ok(ConnectionAnswer { grant: Some(try_grant(&self.system, ask.person_id, grant).await), existing, share_with })
    }
}

/// Refuses choices that this answer would not use.
fn check_choices(ask: &Ask, choices: &Choices) -> Result<(), Error> {
    let is_connect = matches!(ask.question, Question::Connect { .. });
    if !is_connect && (choices.use_connection.is_some() || !choices.share_with.is_empty() || choices.proposal.is_some())
    {
        Err(Error::invalid("allow", "`proposal`, `connectionId` and `shareWith` are for a `connect` ask."))
    } else if choices.use_connection.is_some() && (choices.proposal.is_some() || !choices.secrets.is_empty()) {
        let message =
            "`connectionId` gives the agent a connection as it is, so it cannot go with `proposal` or `secrets`.";
        Err(Error::invalid("connectionId", message))
    } else {
        Ok(())
    }
}

const NEEDS_SIGN_IN: &str = "This connection needs a sign-in at the vendor: start it from the ask's card, or by POST \
    /api/v1/asks/{id}/consent.";
