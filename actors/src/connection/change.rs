//! What an owner does to a connection.

use graft_domain::{Connection, ConnectionId, Credential, Health, PersonId, Scheme, Secrets, Setup};
use graft_proxy::Proposal;

use super::grant::Grant;
use super::message::{CheckedChange, ConnectionMessage};
use super::rows::{create_connection, edit_connection, replace_credential, revoke_connection};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

#[derive(Clone)]
pub enum ConnectionChange {
    Rename(String),
    /// Replaces the settings. The credential stays unless secrets are given, and a new scheme or token endpoint needs
    /// them.
    Edit {
        proposal: Box<Proposal>,
        secrets: Option<Secrets>,
    },
    /// Replaces the credential, and restores a revoked connection.
    Secrets(Secrets),
    /// Stores the credential from a sign-in at the vendor, which began when the connection had this revision.
    Granted {
        revision: u32,
        grant: Box<Grant>,
    },
    Revoke,
}

impl OwnerHandle {
    /// Makes a connection. One that needs an OAuth consent starts as needing Reconnect.
    pub async fn create_connection(
        &self,
        person: PersonId,
        proposal: &Proposal,
        secrets: Secrets,
    ) -> Result<Connection, Error> {
        let grant = Grant::of_secrets(check_proposal(&self.system, proposal).await?, secrets)?;
        let mut tx = self.system.store.begin(person).await?;
        let connection = create_connection(&mut tx, person, &grant, self.system.now()).await?;
        tx.commit().await?;
        Ok(connection)
    }

    pub async fn change_connection(
        &self,
        person: PersonId,
        id: ConnectionId,
        change: ConnectionChange,
    ) -> Result<Connection, Error> {
        // An actor starts with its first message, so an unknown id is refused before it is sent one.
        self.system.store.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
        let checked = match change {
            ConnectionChange::Rename(name) => CheckedChange::Rename(checked_name(&name)?),
            ConnectionChange::Edit { proposal, secrets } => {
                CheckedChange::Edit(check_proposal(&self.system, &proposal).await?, secrets)
            }
            ConnectionChange::Secrets(secrets) => CheckedChange::Secrets(secrets),
            ConnectionChange::Granted { revision, grant } => CheckedChange::Granted(revision, *grant),
            ConnectionChange::Revoke => CheckedChange::Revoke,
        };
        self.system
            .connections
            .call((person, id), |reply| ConnectionMessage::Change(Box::new(checked.clone()), reply))
            .await
    }
}

pub(super) async fn store_change(
    system: &System,
    person: PersonId,
    id: ConnectionId,
    change: CheckedChange,
) -> Result<Connection, Error> {
    let mut tx = system.store.begin(person).await?;
    let now = system.now();
    let found = tx.read().connection_with_credential(person, id).await?;
    let (mut connection, credential) = found.ok_or(Error::NotFound("connection"))?;
    let old = Grant { setup: connection.setup.clone(), credential };
    let (setup, grant) = match change {
        CheckedChange::Rename(display_name) => (Some(Setup { display_name, ..old.setup.clone() }), None),
        CheckedChange::Edit(setup, secrets) => {
            let grant = edited_grant(&connection, &old, setup.clone(), secrets)?;
            (Some(setup), grant)
        }
        CheckedChange::Secrets(_) if matches!(old.setup.scheme, Scheme::Pipedream { .. }) => {
            return Err(Error::Conflict("This connection signs in through Pipedream: use Reconnect.".to_owned()));
        }
        CheckedChange::Secrets(secrets) => (None, Some(Grant::of_secrets(old.setup.clone(), secrets)?)),
        CheckedChange::Granted(revision, _) if revision != connection.revision => {
            return Err(Error::Conflict("The connection was changed or revoked during the sign-in.".to_owned()));
        }
        CheckedChange::Granted(_, grant) => (None, Some(grant)),
        CheckedChange::Revoke => {
            revoke_connection(&mut tx, &mut connection, now).await?;
            tx.commit().await?;
            release(system, person, id, old);
            return Ok(connection);
        }
    };
    if let Some(setup) = setup {
        edit_connection(&mut tx, &mut connection, setup, now).await?;
    }
    if let Some(grant) = grant {
        replace_credential(&mut tx, &mut connection, &grant, "console", now).await?;
    }
    tx.commit().await?;
    if connection.setup.scheme.name() != old.setup.scheme.name() {
        release(system, person, id, old);
    }
    Ok(connection)
}

/// Asks the outside service to forget a credential that Graft has wiped. The wipe holds even if that fails.
fn release(system: &System, person: PersonId, id: ConnectionId, old: Grant) {
    let shared = system.clone();
    if !old.credential.secrets.is_empty() {
        system.tasks.spawn(async move {
            if let Err(error) = shared.proxy.release(person, &old.setup, &old.credential).await {
                tracing::warn!(%error, connection = %id, "a connection's former account was not released");
            }
        });
    }
}

/// Normalises a proposal, and checks that its hosts may be reached.
pub(crate) async fn check_proposal(system: &System, proposal: &Proposal) -> Result<Setup, graft_proxy::Invalid> {
    let setup = proposal.check(system.proxy.rules())?;
    system.proxy.check_addresses(&setup).await?;
    Ok(setup)
}

/// Returns the credential to store with edited settings, or `None` if the old one stays as it is.
fn edited_grant(
    connection: &Connection,
    old: &Grant,
    setup: Setup,
    secrets: Option<Secrets>,
) -> Result<Option<Grant>, Error> {
    if setup.vendor != old.setup.vendor {
        return Err(Error::invalid(
            "vendor",
            "A connection's vendor cannot change, since its tools are named after it.",
        ));
    }
    let destination =
        |scheme: &Scheme| (scheme.name(), scheme.token_endpoint().map(|endpoint| endpoint.token_url.clone()));
    match secrets {
        Some(secrets) => Grant::of_secrets(setup, secrets).map(Some),
        None if connection.health == Health::Revoked || setup.scheme == old.setup.scheme => Ok(None),
        None if destination(&setup.scheme) != destination(&old.setup.scheme) => {
            Grant::of_secrets(setup, Secrets::new()).map(Some)
        }
        // Tokens were granted for the old scopes.
        None => {
            Ok(Some(Grant { setup, credential: Credential { secrets: old.credential.secrets.clone(), tokens: None } }))
        }
    }
}

fn checked_name(name: &str) -> Result<String, Error> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() || name.chars().count() > NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::invalid(
            "displayName",
            format!("A connection's name has 1 to {NAME_CHARS} printable characters."),
        ));
    }
    Ok(name)
}

const NAME_CHARS: usize = 80;
