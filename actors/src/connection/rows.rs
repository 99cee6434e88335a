//! Changes to a connection's rows, inside the transaction of whatever causes them.

use graft_domain::ask_life::Ending;
use graft_domain::{Connection, ConnectionId, Health, PersonId, Question, Scheme, Setup, Timestamp, rule};
use graft_storage::{AskFilter, Tx};

use super::grant::Grant;
use crate::ask::rows::{close_outdated, settle};
use crate::error::Error;

pub(crate) async fn create_connection(
    tx: &mut Tx,
    person: PersonId,
    grant: &Grant,
    now: Timestamp,
) -> Result<Connection, Error> {
    let mut connection = Connection {
        id: ConnectionId::generate(),
        person_id: person,
        setup: grant.setup.clone(),
        health: Health::Working,
        health_note: None,
        oauth_client_id: None,
        revision: 0,
        credential_revision: 0,
        created_at: now,
    };
    put_credential(tx, &mut connection, grant).await?;
    Ok(connection)
}

/// Stores new settings. Asks that showed the old hosts or scheme are closed.
pub(crate) async fn edit_connection(
    tx: &mut Tx,
    connection: &mut Connection,
    setup: Setup,
    now: Timestamp,
) -> Result<(), Error> {
    let old = std::mem::replace(&mut connection.setup, setup);
    let new = &connection.setup;
    if (old.primary_host, old.hosts, old.scheme) != (new.primary_host.clone(), new.hosts.clone(), new.scheme.clone()) {
        connection.revision += 1;
    }
    tx.put_connection(connection).await?;
    close_outdated(tx, connection.person_id, asks_of(connection), now).await
}

/// Replaces the credential and leaves all approvals as they are. This settles the open asks for a new credential.
pub(crate) async fn replace_credential(
    tx: &mut Tx,
    connection: &mut Connection,
    grant: &Grant,
    channel: &str,
    now: Timestamp,
) -> Result<(), Error> {
    put_credential(tx, connection, grant).await?;
    let scopes = grant.setup.scheme.token_endpoint().map_or(&[][..], |endpoint| &endpoint.scopes);
    for ask in tx.read().asks(connection.person_id, asks_of(connection), usize::MAX).await?.items {
        let Question::Credential { added_scopes, .. } = &ask.question else { continue };
        if connection.health == Health::Working && added_scopes.iter().all(|scope| scopes.contains(scope)) {
            let channel = channel.to_owned();
            let ending =
                Ending::Answered { allow: true, channel, note: None, one_call: false, call_waiting: false, yes: None };
            settle(tx, &ask, ending, now).await?;
        }
    }
    // A rename does not close an ask, so the name that the ask recorded may be an old one.
    let setup = Setup { display_name: connection.setup.display_name.clone(), ..grant.setup.clone() };
    edit_connection(tx, connection, setup, now).await
}

/// Wipes the credential, drops the yeses and build approvals, and closes the asks. All else stays.
pub(super) async fn revoke_connection(tx: &mut Tx, connection: &mut Connection, now: Timestamp) -> Result<(), Error> {
    connection.health = Health::Revoked;
    connection.health_note = None;
    connection.revision += 1;
    tx.put_credential(connection, None).await?;
    // A sign-in under way holds a copy of the client's secret.
    for consent in tx.read().consents(connection.person_id).await? {
        if consent.connection_id == Some(connection.id) {
            tx.delete_consent(&consent).await?;
        }
    }
    for mut agent in tx.read().agents(connection.person_id).await? {
        if agent.build_approvals.remove(&connection.id) {
            tx.put_agent(&agent).await?;
        }
        for (tool, before) in tx.read().all_approvals(agent.id).await? {
            let mut approvals = before.clone();
            rule::forget_connection(&mut approvals, connection.id);
            if approvals != before {
                tx.put_approvals(&agent, tool, &approvals).await?;
            }
        }
    }
    close_outdated(tx, connection.person_id, asks_of(connection), now).await
}

async fn put_credential(
    tx: &mut Tx,
    connection: &mut Connection,
    Grant { setup, credential }: &Grant,
) -> Result<(), Error> {
    let lacks_consent = matches!(setup.scheme, Scheme::AuthorizationCode(_)) && credential.tokens.is_none();
    connection.health = if lacks_consent { Health::NeedsReconnect } else { Health::Working };
    connection.health_note = None;
    connection.oauth_client_id = credential.secret("clientId").map(str::to_owned);
    Ok(tx.put_credential(connection, Some(credential)).await?)
}

fn asks_of(connection: &Connection) -> AskFilter {
    AskFilter { connection: Some(connection.id), ..AskFilter::open() }
}
