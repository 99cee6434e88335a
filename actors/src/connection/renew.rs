//! Refreshes a token. A lease keeps other nodes from doing so too, and the new token is stored before any call uses it.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::{Connection, Credential, Failure, Health, Reason, Tokens};
use graft_proxy::RenewError;
use graft_storage::StoreError;

use super::message::Access;
use crate::adapter::message::Notice;
use crate::system::System;

/// Succeeds once `old` has been replaced, by this node or another, or has been marked as needing Reconnect.
pub(super) async fn renew(system: System, old: Arc<Access>) -> Result<(), Failure> {
    let lease = format!("refresh {}", old.connection.id);
    loop {
        let held = system.store.take_lease(&lease, system.now(), LEASE).await?;
        // The row is read after the lease is taken, because a rotated refresh token must never be sent twice.
        let row = system.store.read().connection(old.connection.person_id, old.connection.id).await;
        let replaced = row.map(|row| row.is_none_or(|row| is_replaced(&row, &old)));
        if held {
            let outcome = match replaced {
                Ok(true) => Ok(()),
                Ok(false) => fetch_and_store(&system, &old).await,
                Err(error) => Err(error.into()),
            };
            system.store.release_lease(&lease).await.ok();
            return outcome;
        }
        if replaced? {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

async fn fetch_and_store(system: &System, old: &Access) -> Result<(), Failure> {
    let granted = match system.proxy.renew(&old.connection.setup, &old.credential).await {
        Ok(tokens) => Ok(tokens),
        Err(RenewError::Refused(why)) => Err(why),
        Err(RenewError::Passing(why)) => {
            let message =
                format!("The connection's token could not be renewed just now; its credential is kept. {why}");
            return Err(Failure::new(Reason::VendorError, message));
        }
    };
    // The old refresh token may be spent by now, so a database that is briefly away must not lose the new one.
    for _ in 1..STORE_ATTEMPTS {
        match store(system, old, &granted).await {
            Ok(()) => return Ok(()),
            Err(error) => tracing::warn!(%error, connection = %old.connection.id, "cannot store new tokens yet"),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(store(system, old, &granted).await?)
}

async fn store(system: &System, old: &Access, granted: &Result<Tokens, String>) -> Result<(), StoreError> {
    let mut tx = system.store.begin(old.connection.person_id).await?;
    let row = tx.read().connection(old.connection.person_id, old.connection.id).await?;
    // A revoke raises the revision too, so new tokens cannot undo one.
    let row = row.filter(|row| row.credential_revision == old.connection.credential_revision);
    let Some(mut connection) = row else { return Ok(()) };
    match granted {
        Ok(tokens) => {
            // This node's lease lapsed, and the vendor refused another node the refresh token that this one had used.
            if connection.health == Health::NeedsReconnect {
                connection.health = Health::Working;
                connection.health_note = None;
            }
            let credential = Credential { secrets: old.credential.secrets.clone(), tokens: Some(tokens.clone()) };
            tx.put_credential(&mut connection, Some(&credential)).await?;
            tx.commit().await
        }
        Err(_) if connection.health == Health::NeedsReconnect => Ok(()),
        Err(why) => {
            connection.health = Health::NeedsReconnect;
            connection.health_note = Some(why.clone());
            tx.put_connection(&connection).await?;
            tx.commit().await?;
            system.notify(&Notice::NeedsReconnect(Arc::new(connection)));
            Ok(())
        }
    }
}

fn is_replaced(row: &Connection, old: &Access) -> bool {
    row.credential_revision != old.connection.credential_revision || row.health == Health::NeedsReconnect
}

const LEASE: Duration = Duration::from_secs(60);
const STORE_ATTEMPTS: usize = 20;
