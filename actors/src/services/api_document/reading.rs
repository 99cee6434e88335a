//! Fetches a connection's document and stores its operations, on one node at a time.

use std::time::Duration;

use graft_domain::{Connection, Digest, DocumentIndex, Failure, Setup};
use graft_proxy::api_document;
use graft_storage::Reads;
use graft_toolbox::openapi::Document;
use serde_json::json;

use super::operation::rows_of;
use crate::error::Error;
use crate::services::documents::DocumentSource;
use crate::services::publish::approval::standing_build_approval;
use crate::system::System;

/// Where a connection's document is, and the digest of all that its operations' drafts depend on.
#[derive(Clone, PartialEq)]
pub(crate) struct Source {
    pub(super) url: String,
    pub(super) digest: Digest,
}

impl Source {
    pub(super) fn of(setup: &Setup) -> Option<Self> {
        let url = api_document(setup)?;
        let Setup { primary_host, hosts, scheme, .. } = setup;
        Some(Self { digest: Digest::of_json(&json!([FORMAT, url, primary_host, hosts, scheme])), url })
    }
}

/// Reads the document, unless another node does so after `seen` was stored.
pub(super) async fn read_once(
    system: &System,
    connection: &Connection,
    source: &Source,
    seen: Option<DocumentIndex>,
) -> Result<(), Error> {
    let lease = format!("document {}", connection.id);
    while !system.store.take_lease(&lease, system.now(), LEASE).await? {
        tokio::time::sleep(LEASE_POLL).await;
    }
    let read = async {
        match stored(&mut system.store.clone(), connection, source).await? == seen {
            true => read(system, connection, source).await,
            false => Ok(()),
        }
    };
    let outcome = read.await;
    system.store.release_lease(&lease).await?;
    outcome
}

async fn read(system: &System, connection: &Connection, source: &Source) -> Result<(), Error> {
    let Connection { person_id, id, credential_revision, .. } = *connection;
    let owner = standing_build_approval(system, &mut system.store.clone(), person_id, None, id).await?.for_indexing();
    let setup = connection.setup.clone();
    let now = system.now();
    let draft_all = move |document: &Document| rows_of(document, &setup, now);
    let drafted = owner.with_document(DocumentSource::Url(source.url.clone()), draft_all).await;
    let drafted = drafted.unwrap_or_else(|error| Err(Failure::from(error).message));

    let mut tx = system.store.begin(person_id).await?;
    // The connection may have been edited or deleted while its document was fetched.
    if tx.read().connection(person_id, id).await?.and_then(|it| Source::of(&it.setup)).as_ref() != Some(source) {
        return Ok(());
    }
    let (contents, error) = match drafted {
        Ok((contents, rows)) => {
            tx.replace_operations(id, &rows).await?;
            (Some(contents), None)
        }
        Err(error) => (stored(&mut tx, connection, source).await?.and_then(|index| index.contents), Some(error)),
    };
    if contents.is_none() {
        tx.replace_operations(id, &[]).await?;
    }
    let source = source.digest.clone();
    let index =
        DocumentIndex { connection_id: id, source, contents, error, tried_at: system.now(), credential_revision };
    tx.put_document_index(person_id, &index).await?;
    Ok(tx.commit().await?)
}

async fn stored(
    rows: &mut impl Reads,
    connection: &Connection,
    source: &Source,
) -> Result<Option<DocumentIndex>, Error> {
    let indexes = rows.read().document_indexes(connection.person_id).await?;
    Ok(indexes.into_iter().find(|index| index.connection_id == connection.id && index.source == source.digest))
}

/// Raising this makes every document be read again, as a change to how operations are drafted or stored needs.
const FORMAT: u32 = 2;
/// If a reading outlasts its lease, another node may read the document too, which does no harm.
const LEASE: Duration = Duration::from_secs(90);
const LEASE_POLL: Duration = Duration::from_millis(250);
