//! Says how far each connection's document is indexed, and starts the readings that are due.

use std::collections::HashMap;
use std::time::Duration;

use graft_domain::{Connection, ConnectionId, DocumentContents, DocumentIndex, Health, PersonId, Timestamp};
use tokio::time::{Instant, timeout_at};

use super::reading::{Source, read_once};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::search::readings::Reading;
use crate::system::System;

/// How far a connection's API document is indexed.
#[derive(Clone, Debug)]
pub struct DocumentStatus {
    pub url: String,
    /// This is absent until a reading has succeeded.
    pub contents: Option<DocumentContents>,
    /// Why the last reading failed, if it did.
    pub error: Option<String>,
    /// A reading is under way.
    pub is_reading: bool,
}

/// What a caller does about a document that is not indexed yet. Its reading is started in each case.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    None,
    /// It waits for a first reading, but not for one that only tries again after a failure.
    FirstReading,
    /// It reads even an indexed document again, and waits for that.
    Refresh,
}

impl OwnerHandle {
    /// The status of a connection's document, if it has one. With `wait`, a first reading is given time to end.
    pub async fn document_status(&self, connection: &Connection, wait: bool) -> Result<Option<DocumentStatus>, Error> {
        let patience = if wait { Patience::FirstReading } else { Patience::None };
        Ok(statuses(&self.system, connection.person_id, &[connection], patience).await?.pop().map(|(_, status)| status))
    }

    /// Reads a connection's document again. The tools that were made from it stay as they are.
    pub async fn refresh_document(&self, connection: &Connection) -> Result<DocumentStatus, Error> {
        if !can_read(connection) {
            return Err(Error::Conflict("This connection has no credential now. Connect it again first.".to_owned()));
        }
        let status = statuses(&self.system, connection.person_id, &[connection], Patience::Refresh).await?.pop();
        let none = || Error::Conflict("This connection has no API document. Edit it to give it one.".to_owned());
        status.map(|(_, status)| status).ok_or_else(none)
    }
}

/// The status of each of these connections that has a document.
pub(crate) async fn statuses<'a>(
    system: &System,
    person: PersonId,
    connections: &[&'a Connection],
    patience: Patience,
) -> Result<Vec<(&'a Connection, DocumentStatus)>, Error> {
    let sources: Vec<(&Connection, Source)> =
        connections.iter().filter_map(|connection| Some((*connection, Source::of(&connection.setup)?))).collect();
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let mut stored = by_connection(system, person).await?;
    let mut awaited = Vec::new();
    for (connection, source) in sources.iter().filter(|(connection, _)| can_read(connection)) {
        let index = stored.get(&connection.id).filter(|index| index.source == source.digest);
        let is_first = index.is_none_or(|index| has_new_credential(index, connection));
        if is_first || patience == Patience::Refresh || index.is_some_and(|it| should_retry(it, system.now())) {
            let reading = start(system, connection, source, index.cloned());
            if patience == Patience::Refresh || (is_first && patience == Patience::FirstReading) {
                awaited.push(reading);
            }
        }
    }
    for Reading { started_at, ended } in &awaited {
        // The wait counts from the reading's start, so that a silent host delays only the first searches.
        let since = if patience == Patience::Refresh { Instant::now() } else { *started_at };
        timeout_at(since + LONGEST_WAIT, ended.cancelled()).await.ok();
    }
    if !awaited.is_empty() {
        stored = by_connection(system, person).await?;
    }
    let mut statuses = Vec::new();
    for (connection, Source { url, digest }) in sources {
        let index = stored.remove(&connection.id).filter(|index| index.source == digest);
        let is_reading =
            system.indexes.readings.is_under_way(connection.id, &digest) || (index.is_none() && can_read(connection));
        let (contents, error) = index.map_or((None, None), |index| (index.contents, index.error));
        statuses.push((connection, DocumentStatus { url, contents, error, is_reading }));
    }
    Ok(statuses)
}

async fn by_connection(system: &System, person: PersonId) -> Result<HashMap<ConnectionId, DocumentIndex>, Error> {
    let indexes = system.store.read().document_indexes(person).await?;
    Ok(indexes.into_iter().map(|index| (index.connection_id, index)).collect())
}

fn start(system: &System, connection: &Connection, source: &Source, seen: Option<DocumentIndex>) -> Reading {
    let shared = system.clone();
    let own = (connection.clone(), source.clone());
    system.indexes.readings.start(connection.id, &source.digest, async move {
        let (connection, source) = own;
        let read = Box::pin(read_once(&shared, &connection, &source, seen));
        if let Some(Err(error)) = shared.closing.run_until_cancelled(read).await {
            tracing::warn!(%error, connection = %connection.id, "cannot store the index of an API document");
        }
    })
}

fn can_read(connection: &Connection) -> bool {
    !matches!(connection.health, Health::Revoked | Health::NeedsReconnect)
}

/// Whether a document that was never read may be now, since the credential is another.
fn has_new_credential(index: &DocumentIndex, connection: &Connection) -> bool {
    index.contents.is_none() && index.credential_revision < connection.credential_revision
}

fn should_retry(index: &DocumentIndex, now: Timestamp) -> bool {
    index.contents.is_none() && now.since(index.tried_at) >= RETRY_AFTER
}

const LONGEST_WAIT: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_secs(300);
