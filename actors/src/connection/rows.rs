//! Changes to a connection's rows, inside the transaction of whatever causes them.

use graft_domain::ask_life::Ending;
use graft_domain::{Agent, Ask, Connection, ConnectionId, Health, PersonId, Question, Setup, Timestamp, rule};
use graft_proxy::api_document;
use graft_storage::{AskFilter, Tx};

use super::grant::TriedGrant;
use crate::ask::rows::{CONNECTION_DELETED, close_outdated, rename_in_open, settle};
use crate::call::rows::{may_yet_send, withdraw_calls};
use crate::error::Error;
use crate::upstream::rows::follow_trust;

pub(crate) async fn create_connection(
    tx: &mut Tx,
    person: PersonId,
    tried: &TriedGrant,
    now: Timestamp,
) -> Result<Connection, Error> {
    let mut setup = tried.grant.setup.clone();
    setup.display_name = unused_name(&setup, &tx.read().connections(person).await?);
    let mut connection = new_connection(person, setup, now);
    put_credential(tx, &mut connection, tried).await?;
    Ok(connection)
}

/// The connection's name, with a number if another account at the vendor has it. Agents tell accounts apart by name.
fn unused_name(setup: &Setup, others: &[Connection]) -> String {
    let is_taken = |name: &String| {
        let mut rivals =
            others.iter().filter(|other| other.setup.vendor == setup.vendor && other.health != Health::Revoked);
        rivals.any(|other| other.setup.display_name.to_lowercase() == name.to_lowercase())
    };
    let numbered = (2..).map(|number| format!("{:.74} {number}", setup.display_name));
    std::iter::once(setup.display_name.clone()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Makes the record of a connection that is not stored yet.
pub(super) fn new_connection(person: PersonId, setup: Setup, now: Timestamp) -> Connection {
    Connection {
        id: ConnectionId::generate(),
        person_id: person,
        setup,
        health: Health::NotTried,
        health_note: None,
        oauth_client_id: None,
        revision: 0,
        credential_revision: 0,
        grant_revision: 0,
        created_at: now,
        skipped_tools: None,
    }
}

/// Stores new settings. Asks that showed the old hosts or scheme are closed, and a new host voids the yeses.
pub(crate) async fn edit_connection(
    tx: &mut Tx,
    connection: &mut Connection,
    setup: Setup,
    now: Timestamp,
) -> Result<(), Error> {
    let old = std::mem::replace(&mut connection.setup, setup);
    // The owner trusted one server's marks, and another server can copy its descriptions.
    connection.setup.trust_hints &= old.mcp_url == connection.setup.mcp_url;
    if !sends_alike(&old, &connection.setup) {
        connection.revision += 1;
    }
    let name = &connection.setup.display_name;
    if old.display_name != *name {
        let rename = |ask: &mut Ask| ask.connection.display_name.clone_from(name);
        rename_in_open(tx, connection.person_id, asks_of(connection), rename).await?;
    }
    if api_document(&old) != api_document(&connection.setup) {
        tx.delete_document_index(connection.id).await?;
    }
    if old.is_moved_by(&connection.setup) {
        for agent in tx.read().agents(connection.person_id).await? {
            drop_yeses(tx, &agent, connection.id).await?;
        }
    }
    // What the old host said of the credential says nothing of the new one.
    let was_seen = matches!(connection.health, Health::Working | Health::Rejected);
    if was_seen && old.primary_host != connection.setup.primary_host {
        connection.health = Health::NotTried;
        connection.health_note = None;
    }
    tx.put_connection(connection).await?;
    if old.trust_hints != connection.setup.trust_hints {
        follow_trust(tx, connection, old.trust_hints).await?;
    }
    close_outdated(tx, connection.person_id, asks_of(connection), now).await
}

/// Whether requests go to the same places under both settings, with the credential in the same form.
fn sends_alike(old: &Setup, new: &Setup) -> bool {
    old.primary_host == new.primary_host
        && old.mcp_url == new.mcp_url
        && old.hosts == new.hosts
        && old.scheme == new.scheme
        && old.download_hosts == new.download_hosts
        && old.private_hosts == new.private_hosts
        && old.pinned_certificates == new.pinned_certificates
}

/// Replaces the credential and leaves all approvals as they are. This settles the open asks for a new credential.
pub(crate) async fn replace_credential(
    tx: &mut Tx,
    connection: &mut Connection,
    tried: &TriedGrant,
    channel: &str,
    now: Timestamp,
) -> Result<(), Error> {
    put_credential(tx, connection, tried).await?;
    let scheme = &tried.grant.setup.scheme;
    let scopes = scheme.token_endpoint().map_or(&[][..], |endpoint| &endpoint.scopes);
    for ask in tx.read().asks(connection.person_id, asks_of(connection), usize::MAX).await?.items {
        let Question::Credential { added_scopes, .. } = &ask.question else { continue };
        if connection.health.may_work() && added_scopes.iter().all(|scope| scopes.contains(scope)) {
            let channel = channel.to_owned();
            let ending =
                Ending::Answered { allow: true, channel, note: None, one_call: false, call_waiting: false, yes: None };
            settle(tx, &ask, ending, now).await?;
        }
    }
    // The grant's settings may be an ask's older copy, so only its scheme, which may have more scopes, is taken.
    let setup = Setup { scheme: scheme.clone(), ..connection.setup.clone() };
    edit_connection(tx, connection, setup, now).await
}

/// Wipes the credential, drops the yeses and build approvals, and closes the asks. All else stays.
pub(super) async fn revoke_connection(tx: &mut Tx, connection: &mut Connection, now: Timestamp) -> Result<(), Error> {
    wipe(tx, connection).await?;
    close_outdated(tx, connection.person_id, asks_of(connection), now).await
}

/// Does what a revoke does, cancels the approved calls, and takes the connection out of every scope and list.
pub(super) async fn delete_connection(tx: &mut Tx, connection: &mut Connection, now: Timestamp) -> Result<(), Error> {
    wipe(tx, connection).await?;
    tx.delete_connection(connection, now).await?;
    let id = connection.id;
    for mut agent in tx.read().agents(connection.person_id).await? {
        let is_bound = |ask: &Ask| ask.connection_id == Some(id) && may_yet_send(ask, now);
        withdraw_calls(tx, &agent, None, is_bound, CONNECTION_DELETED, now).await?;
        if agent.scope.listed().any(|listed| listed == id) {
            agent.scope.forget(id);
            tx.put_agent(&agent).await?;
        }
    }
    close_outdated(tx, connection.person_id, asks_of(connection), now).await
}

/// Wipes the credential, and drops the yeses and the build approvals.
async fn wipe(tx: &mut Tx, connection: &mut Connection) -> Result<(), Error> {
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
        drop_yeses(tx, &agent, connection.id).await?;
    }
    Ok(())
}

async fn drop_yeses(tx: &mut Tx, agent: &Agent, connection: ConnectionId) -> Result<(), Error> {
    for (tool, before) in tx.read().all_approvals(agent.id).await? {
        let mut approvals = before.clone();
        rule::forget_connection(&mut approvals, connection);
        if approvals != before {
            tx.put_approvals(agent, tool, &approvals).await?;
        }
    }
    Ok(())
}

async fn put_credential(tx: &mut Tx, connection: &mut Connection, tried: &TriedGrant) -> Result<(), Error> {
    let TriedGrant { grant, health, note } = tried;
    connection.grant_revision += 1;
    connection.health = *health;
    connection.health_note.clone_from(note);
    // Another scheme's key may be named `clientId` too, and that one is a secret.
    let client_id = grant.setup.scheme.token_endpoint().and(grant.credential.secret("clientId"));
    connection.oauth_client_id = client_id.map(str::to_owned);
    Ok(tx.put_credential(connection, Some(&grant.credential)).await?)
}

fn asks_of(connection: &Connection) -> AskFilter {
    AskFilter { connection: Some(connection.id), ..AskFilter::open() }
}
