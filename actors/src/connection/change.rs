//! What an owner does to a connection.

use graft_domain::{Connection, ConnectionId, Credential, Digest, Health, PersonId, Scheme, Secrets, Setup};
use graft_proxy::Proposal;
use serde_json::Map;

use super::grant::{Grant, TriedGrant};
use super::message::{CheckedChange, ConnectionMessage};
use super::rows::{create_connection, delete_connection, edit_connection, replace_credential, revoke_connection};
use super::secrets::{grant_for_edit, grant_for_secrets};
use super::trial::try_grant;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::services::host_trust::check_owners_proposal;
use crate::services::starter_tools;
use crate::system::System;
use crate::upstream::refresh::refresh_briefly;
use crate::upstream::sign_in::{check_and_discover, check_edit_and_discover};

#[derive(Clone)]
pub enum ConnectionChange {
    Rename(String),
    /// Replaces the settings. A secret that is left out keeps its value, unless the scheme or the token endpoint is new.
    Edit {
        proposal: Box<Proposal>,
        secrets: Option<Secrets>,
        /// The [`Setup::digest`] of the settings that the edit started from. If they have changed, it is refused.
        seen: Option<Digest>,
    },
    /// Replaces the secrets that are given, and restores a revoked connection.
    Secrets(Secrets),
    /// Stores the credential from a sign-in at the vendor, which began when the connection had this revision.
    Granted {
        revision: u32,
        grant: Box<Grant>,
    },
    Revoke,
}

impl OwnerHandle {
    /// Makes a connection, after trying its credential. One that needs an OAuth consent starts as needing Reconnect.
    pub async fn create_connection(
        &self,
        person: PersonId,
        proposal: &Proposal,
        secrets: Secrets,
    ) -> Result<Connection, Error> {
        let setup = check_and_discover(&self.system, person, proposal, &secrets, None).await?;
        let grant = Grant::of_secrets(setup, secrets)?;
        let grant = try_grant(&self.system, person, grant).await;
        let mut tx = self.system.store.begin(person).await?;
        let connection = create_connection(&mut tx, person, &grant, self.system.now()).await?;
        tx.commit().await?;
        starter_tools::publish(&self.system, &connection, &[]).await;
        self.with_server_listed(connection).await
    }

    pub async fn change_connection(
        &self,
        person: PersonId,
        id: ConnectionId,
        change: ConnectionChange,
    ) -> Result<Connection, Error> {
        // An actor starts with its first message, so an unknown id is refused before it is sent one.
        let found = self.system.store.read().connection_with_credential(person, id).await?;
        let (connection, stored) = found.ok_or(Error::NotFound("connection"))?;
        let checked = match change {
            ConnectionChange::Rename(name) => CheckedChange::Rename(checked_name(&name)?),
            ConnectionChange::Edit { seen: Some(seen), .. } if seen != connection.setup.digest() => {
                return Err(stale_edit());
            }
            ConnectionChange::Edit { proposal, secrets, .. } => {
                self.check_edit(connection, &stored, *proposal, secrets.unwrap_or_default()).await?
            }
            ConnectionChange::Secrets(_) if matches!(connection.setup.scheme, Scheme::Pipedream { .. }) => {
                return Err(Error::Conflict("This connection signs in through Pipedream: use Reconnect.".to_owned()));
            }
            ConnectionChange::Secrets(typed) => {
                let grant = grant_for_secrets(&connection, &stored, connection.setup.clone(), typed)?;
                let Some(grant) = self.tried_if_any(person, grant).await else { return Ok(connection) };
                CheckedChange::Credential(connection.revision, grant)
            }
            ConnectionChange::Granted { revision, grant } => {
                CheckedChange::Credential(revision, try_grant(&self.system, person, *grant).await)
            }
            ConnectionChange::Revoke => CheckedChange::Revoke,
        };
        let is_new_access = !matches!(checked, CheckedChange::Rename(_) | CheckedChange::Revoke);
        let changed = self.send_change(person, id, checked).await?;
        if is_new_access { self.with_server_listed(changed).await } else { Ok(changed) }
    }

    /// Waits a little for an MCP server's tools, and reads the health that the server's answer gave the connection.
    async fn with_server_listed(&self, connection: Connection) -> Result<Connection, Error> {
        if connection.setup.mcp_url.is_none() {
            return Ok(connection);
        }
        refresh_briefly(&self.system, &connection).await;
        Ok(self.system.store.read().connection(connection.person_id, connection.id).await?.unwrap_or(connection))
    }

    /// Revokes a connection, and takes it out of every list. Its tools stay, and Activity keeps its name.
    pub async fn delete_connection(&self, person: PersonId, id: ConnectionId) -> Result<(), Error> {
        self.system.store.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
        self.send_change(person, id, CheckedChange::Delete).await.map(drop)
    }

    async fn check_edit(
        &self,
        connection: Connection,
        stored: &Credential,
        proposal: Proposal,
        typed: Secrets,
    ) -> Result<CheckedChange, Error> {
        let old = &connection.setup;
        let owner = connection.person_id;
        // Nobody can propose Pipedream's scheme, so the other settings of such a connection are checked without it.
        let setup = if matches!(old.scheme, Scheme::Pipedream { .. }) && proposal.scheme == old.scheme.name() {
            let keyless =
                Proposal { scheme: Scheme::None.name().to_owned(), scheme_config: Map::new(), ..proposal.clone() };
            let checked = check_owners_proposal(&self.system, owner, &keyless, Some(old)).await?;
            let setup = Setup { scheme: old.scheme.clone(), ..checked };
            if !setup.origins().eq(old.origins()) || proposal.scheme_config != Proposal::of(old).scheme_config {
                return Err(Error::Conflict("Pipedream decides this connection's hosts and its app.".to_owned()));
            }
            setup
        } else {
            check_edit_and_discover(&self.system, &connection, &proposal, &typed).await?
        };
        if setup.mcp_url.is_some() != old.mcp_url.is_some() {
            return Err(Error::invalid("mcpUrl", "A connection cannot gain or lose its `mcpUrl`. Add a new one."));
        }
        if setup.vendor != old.vendor {
            let message = "A connection's vendor cannot change, since its tools are named after it.";
            return Err(Error::invalid("vendor", message));
        }
        let grant = grant_for_edit(&connection, stored, setup.clone(), typed)?;
        let grant = self.tried_if_any(connection.person_id, grant).await;
        Ok(CheckedChange::Edit { from: Box::new(connection), setup: Box::new(setup), grant })
    }

    async fn tried_if_any(&self, person: PersonId, grant: Option<Grant>) -> Option<TriedGrant> {
        Some(try_grant(&self.system, person, grant?).await)
    }

    async fn send_change(
        &self,
        person: PersonId,
        id: ConnectionId,
        change: CheckedChange,
    ) -> Result<Connection, Error> {
        let message = |reply| ConnectionMessage::Change(Box::new(change.clone()), reply);
        self.system.connections.call((person, id), message).await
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
    match change {
        CheckedChange::Rename(display_name) => {
            edit_connection(&mut tx, &mut connection, Setup { display_name, ..old.setup.clone() }, now).await?;
        }
        CheckedChange::Edit { from, .. } if from.setup != old.setup || from.revision != connection.revision => {
            return Err(stale_edit());
        }
        CheckedChange::Edit { setup, grant, .. } => {
            edit_connection(&mut tx, &mut connection, *setup, now).await?;
            if let Some(grant) = grant {
                replace_credential(&mut tx, &mut connection, &grant, "console", now).await?;
            }
        }
        CheckedChange::Credential(revision, _) if revision != connection.revision => {
            let message = "The connection was changed or revoked during the sign-in, so nothing was saved.";
            return Err(Error::Conflict(message.to_owned()));
        }
        CheckedChange::Credential(_, grant) => {
            replace_credential(&mut tx, &mut connection, &grant, "console", now).await?;
        }
        CheckedChange::Revoke => revoke_connection(&mut tx, &mut connection, now).await?,
        CheckedChange::Delete => delete_connection(&mut tx, &mut connection, now).await?,
    }
    tx.commit().await?;
    if connection.health == Health::Revoked || connection.setup.scheme.name() != old.setup.scheme.name() {
        release(system, person, id, old);
    }
    Ok(connection)
}

fn stale_edit() -> Error {
    let message = "This connection's settings were changed elsewhere after this edit began, so nothing was saved. \
                   Open it again to see them.";
    Error::Conflict(message.to_owned())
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
