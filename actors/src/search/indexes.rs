//! Keeps each person's search index in step with their toolbox.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use graft_domain::{Failure, PersonId, ToolId};
use graft_storage::{Change, Feed, Store};
use graft_toolbox::ToolIndex;
use tokio::sync::OwnedMutexGuard;

use crate::supervisor::lock;

/// A person's index is built at their first search.
#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<PersonId, Arc<tokio::sync::Mutex<PersonIndex>>>>);

pub(crate) struct PersonIndex {
    pub(crate) tools: ToolIndex,
    feed: Feed,
    is_stale: bool,
    /// Another node's publish may not have reached the feed yet, so it is noticed by this.
    stamp: Option<(i64, i64)>,
}

impl Indexes {
    /// The index, with every publish that was committed before this call.
    pub(crate) async fn current(
        &self,
        store: &Store,
        person: PersonId,
    ) -> Result<OwnedMutexGuard<PersonIndex>, Failure> {
        let new = || PersonIndex { tools: ToolIndex::default(), feed: store.feed(), is_stale: true, stamp: None };
        let index = Arc::clone(lock(&self.0).entry(person).or_insert_with(|| Arc::new(new().into())));
        let mut index = index.lock_owned().await;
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
