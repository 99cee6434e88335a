//! Gets a credential from its connection's actor, and reports back whether the vendor accepted it.

use std::sync::Arc;

use graft_domain::{Connection, Failure, Health, Reason};
use graft_proxy::{CheckedRead, Recipe, Reply, RequestLog, Verdict};

use super::message::{Access, ConnectionMessage};
use super::test_request::try_credential;
use crate::system::System;

/// Gets the credential for a run. It fails if the connection has been changed since the run was permitted.
pub(crate) async fn credential_for(
    system: &System,
    connection: &Connection,
    rejected: Option<u32>,
) -> Result<Arc<Access>, Failure> {
    let key = (connection.person_id, connection.id);
    let access = system.connections.call(key, |reply| ConnectionMessage::Access { rejected, reply }).await?;
    if access.connection.revision != connection.revision {
        return Err(Failure::new(Reason::ApprovalWithdrawn, "The connection was changed while the tool ran."));
    }
    Ok(access)
}

/// Keeps the connection's health in step with what the vendor says of its credential.
pub(crate) async fn update_health(system: &System, access: &Access, reply: &Reply) {
    let connection = &access.connection;
    let rejected = match (connection.health, Verdict::of(&connection.setup, reply)) {
        (Health::Working | Health::NotTried, Verdict::Refused) => true,
        (Health::Rejected | Health::NotTried, Verdict::Accepted) => false,
        _ => return,
    };
    // The reply may be from a path that needs no credential, which a recipe's test request never is.
    if connection.health == Health::Rejected && Recipe::followed_by(&connection.setup).is_some() {
        let tried = Box::pin(try_credential(system, connection, &access.credential)).await;
        if !matches!(tried, Some((Health::Working, _))) {
            return;
        }
    }
    let credential_revision = connection.credential_revision;
    let observed = |reply| ConnectionMessage::Observed { credential_revision, rejected, reply };
    if let Err(error) = system.connections.call((connection.person_id, connection.id), observed).await {
        tracing::warn!(%error, connection = %connection.id, "cannot store a connection's health");
    }
}

/// Sends a read with the connection's credential. After a 401 it renews the token, if it can, and sends it once more.
pub(crate) async fn send_read(
    system: &System,
    connection: &Connection,
    request: CheckedRead,
    log: &mut dyn RequestLog,
) -> Result<Reply, Failure> {
    let (reply, access) = send_read_unjudged(system, connection, request, log).await?;
    update_health(system, &access, &reply).await;
    Ok(reply)
}

/// Works like [`send_read`], but leaves the connection's health as it is.
pub(crate) async fn send_read_unjudged(
    system: &System,
    connection: &Connection,
    request: CheckedRead,
    log: &mut dyn RequestLog,
) -> Result<(Reply, Arc<Access>), Failure> {
    let mut access = credential_for(system, connection, None).await?;
    let again = access.can_renew().then(|| request.clone());
    let mut reply = system.proxy.send_read(request, &access.credential, &access.mask, log).await?;
    if let Some(request) = again.filter(|_| reply.status == 401 && !reply.without_credential) {
        access = credential_for(system, connection, Some(access.connection.credential_revision)).await?;
        reply = system.proxy.send_read(request, &access.credential, &access.mask, log).await?;
    }
    Ok((reply, access))
}
