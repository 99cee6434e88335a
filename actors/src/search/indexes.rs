//! The search indexes that are in memory: of a person's toolbox, and of each API document. All are built from rows.

use std::sync::Arc;

use graft_domain::{Connection, Digest, Failure, PersonId, ToolId};
use graft_storage::{Change, Feed, Store};
use graft_toolbox::search::{Entry, Index, ToolIndex};
use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard};

use super::readings::Readings;
use super::while_used::WhileUsed;

/// An index is built at the first search that needs it, and is dropped when it is idle.
#[derive(Default)]
pub(crate) struct Indexes {
    toolboxes: WhileUsed<PersonId, Mutex<PersonIndex>>,
    documents: WhileUsed<(PersonId, Digest), OnceCell<Arc<Index>>>,
    pub(crate) readings: Readings,
}

pub(crate) struct PersonIndex {
    pub(crate) tools: ToolIndex,
    feed: Feed,
    is_stale: bool,
    /// Another node's publish may not have reached the feed yet, so it is noticed by this.
    stamp: Option<(i64, i64)>,
}

impl Indexes {
    /// The index of a toolbox, with every publish that was committed before this call.
    pub(crate) async fn current(
        &self,
        store: &Store,
        person: PersonId,
    ) -> Result<OwnedMutexGuard<PersonIndex>, Failure> {
        let new = || PersonIndex { tools: ToolIndex::default(), feed: store.feed(), is_stale: true, stamp: None };
        let mut index = self.toolboxes.get_or_insert_with(person, || Mutex::new(new())).lock_owned().await;
        while let Some(change) = index.feed.try_next() {
            index.is_stale |= change == Change::Tools(person) || change == Change::Missed;
        }
        if store.is_shared_by_nodes() {
            let stamp = Some(store.read().toolbox_stamp(person).await?);
            let last = std::mem::replace(&mut index.stamp, stamp);
            index.is_stale |= last != stamp;
        }
        if index.is_stale { refresh(index, store, person).await } else { Ok(index) }
    }

    /// The index of a connection's document, whose contents have this digest.
    pub(crate) async fn of_document(
        &self,
        store: &Store,
        connection: &Connection,
        contents: &Digest,
    ) -> Result<Arc<Index>, Failure> {
        let cell = self.documents.get_or_insert_with((connection.person_id, contents.clone()), OnceCell::new);
        cell.get_or_try_init(|| load(store, connection)).await.cloned()
    }
}

async fn load(store: &Store, connection: &Connection) -> Result<Arc<Index>, Failure> {
    let entries = store.read().operation_entries(connection.id).await?;
    let vendor = connection.setup.vendor.clone();
    let build = move || -> Result<Index, serde_json::Error> {
        let mut index = Index::default();
        for entry in entries {
            index.add(&vendor, &serde_json::from_str::<Entry>(&entry)?);
        }
        Ok(index)
    };
    tokio::task::spawn_blocking(build).await.map_err(Failure::internal)?.map(Arc::new).map_err(Failure::internal)
}

/// Reads only the tools that have changed, a few at a time. It is safe to cancel, and the next call goes on from there.
async fn refresh(
    mut index: OwnedMutexGuard<PersonIndex>,
    store: &Store,
    person: PersonId,
) -> Result<OwnedMutexGuard<PersonIndex>, Failure> {
    let pointers = store.read().tool_pointers(person).await?;
    let lacking: Vec<ToolId> = index.tools.keep_only(&pointers.into_iter().collect());
    for ids in lacking.chunks(TOOLS_AT_ONCE) {
        let tools = store.read().indexed_tools(ids).await?;
        let add = move || {
            for tool in tools {
                index.tools.add(tool.id, &tool.vendor, &tool.name, &tool.current);
            }
            index
        };
        index = tokio::task::spawn_blocking(add).await.map_err(Failure::internal)?;
    }
    index.is_stale = false;
    Ok(index)
}

const TOOLS_AT_ONCE: usize = 100;
