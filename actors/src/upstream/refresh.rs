//! Keeps a connection's tools in step with its server.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::{Connection, Failure, Health, Reason};
use tokio::time::{Instant, timeout};

use super::client::Client;
use super::publish::publish;
use super::servers::{Server, ToolList};
use crate::supervisor::lock;
use crate::system::System;

/// The server's tools as it listed them at most `max_age` ago.
pub(crate) async fn list(
    system: &System,
    connection: &Connection,
    max_age: Duration,
) -> Result<Arc<ToolList>, Failure> {
    let server = system.servers.of(connection);
    let began = Instant::now();
    let kept = || lock(&server.state).list.clone();
    let will_do = |list: &Arc<ToolList>| !list.is_outdated() && list.asked_at + max_age >= began;
    if let Some(list) = kept().filter(will_do) {
        return Ok(list);
    }
    let fetching = async {
        let _turn = server.listing.lock().await;
        let session = match kept() {
            Some(list) if will_do(&list) => return Ok(list),
            list => list.map(|list| list.session.clone()),
        };
        let asked_at = Instant::now();
        let (session, tools) = Client { system, connection }.list(session).await?;
        let list = Arc::new(ToolList::new(session, tools, asked_at));
        lock(&server.state).list = Some(Arc::clone(&list));
        Ok(list)
    };
    let fetched = timeout(LIST_TIMEOUT, Box::pin(fetching)).await;
    let fetched =
        fetched.unwrap_or_else(|_| Err(Failure::new(Reason::Timeout, "The MCP server did not answer in time.")));
    lock(&server.state).problem = fetched.as_ref().err().cloned();
    fetched
}

/// Publishes the server's tools as it listed them at most `max_age` ago. It goes on if its caller stops waiting.
pub(crate) async fn refresh(system: &System, connection: &Connection, max_age: Duration) -> Result<(), Failure> {
    let work = list_and_publish(system.clone(), connection.clone(), max_age, Publishing::Always);
    system.tasks.spawn(work).await.map_err(Failure::internal)?
}

/// Publishes the server's present tools at the owner's wish, however often it has changed them, and counts anew.
pub(crate) async fn refresh_for_owner(system: &System, connection: &Connection) -> Result<(), Failure> {
    let work = list_and_publish(system.clone(), connection.clone(), Duration::ZERO, Publishing::ForOwner);
    system.tasks.spawn(work).await.map_err(Failure::internal)?
}

/// Begins a refresh, unless there was one lately. Nothing waits for it, so a server that is down delays nobody.
pub(crate) fn refresh_soon(system: &System, connection: &Connection) {
    if !is_listable(connection) {
        return;
    }
    let server = system.servers.of(connection);
    let mut state = lock(&server.state);
    if state.refreshed_at.is_none_or(|at| at.elapsed() >= REFRESH_EVERY) {
        state.refreshed_at = Some(Instant::now());
        system.tasks.spawn(list_and_publish(
            system.clone(),
            connection.clone(),
            REFRESH_EVERY / 2,
            Publishing::IfChanged,
        ));
    }
}

/// Refreshes the tools of a connection that has just been made or changed, and waits a little for them.
pub(crate) async fn refresh_briefly(system: &System, connection: &Connection) {
    if is_listable(connection) {
        let work = list_and_publish(system.clone(), connection.clone(), REFRESH_EVERY / 2, Publishing::IfChanged);
        timeout(BRIEF_WAIT, system.tasks.spawn(work)).await.ok();
    }
}

/// Why this node's last try to list the server's tools failed, or why it takes no further change.
pub(super) fn problem(system: &System, connection: &Connection) -> Option<Failure> {
    let server = system.servers.of(connection);
    let mut state = lock(&server.state);
    state.problem.clone().or_else(|| state.check_changes().err())
}

#[derive(PartialEq)]
enum Publishing {
    /// The rows are compared with the list even if that is as it was, since the owner may have changed them.
    Always,
    /// This works like `Always`, and is not held to the limit on changes.
    ForOwner,
    IfChanged,
}

async fn list_and_publish(
    system: System,
    connection: Connection,
    max_age: Duration,
    publishing: Publishing,
) -> Result<(), Failure> {
    let server: Arc<Server> = system.servers.of(&connection);
    let listed = system.closing.run_until_cancelled(list(&system, &connection, max_age)).await;
    let listed = listed.ok_or_else(|| Failure::new(Reason::Cancelled, "Graft is stopping."))??;
    let mut published = server.published.lock().await;
    // A newer list may have come during the wait, and an older one must not undo it.
    let newest = lock(&server.state).list.clone().unwrap_or(listed);
    match publishing {
        Publishing::IfChanged if published.as_ref() == Some(&newest.digest) => return Ok(()),
        Publishing::ForOwner => lock(&server.state).changes.clear(),
        Publishing::Always | Publishing::IfChanged => lock(&server.state).check_changes()?,
    }
    let mut has_added = false;
    let outcome = publish(&system, &connection, &newest, &mut has_added).await;
    if has_added && publishing != Publishing::ForOwner {
        lock(&server.state).changes.push(Instant::now());
    }
    outcome?;
    *published = Some(newest.digest.clone());
    Ok(())
}

fn is_listable(connection: &Connection) -> bool {
    connection.setup.mcp_url.is_some() && !matches!(connection.health, Health::NeedsReconnect | Health::Revoked)
}

const REFRESH_EVERY: Duration = Duration::from_secs(10);
const LIST_TIMEOUT: Duration = Duration::from_secs(20);
const BRIEF_WAIT: Duration = Duration::from_secs(5);
