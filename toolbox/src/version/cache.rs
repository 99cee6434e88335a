//! Keeps recently used versions in memory.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use graft_domain::Digest;

use super::directory::FileStamps;
use super::loaded::Loaded;

/// Loaded versions by directory. The least recently used go first.
#[derive(Default)]
pub(crate) struct Cache(Mutex<State>);

#[derive(Default)]
struct State {
    entries: HashMap<PathBuf, Entry>,
    uses: u64,
}

struct Entry {
    digest: Digest,
    loaded: Arc<Loaded>,
    stamps: Arc<FileStamps>,
    bytes: usize,
    last_use: u64,
}

impl Cache {
    /// The version in this directory, unless its files were touched since it was loaded.
    pub fn get(&self, directory: &PathBuf, digest: &Digest) -> Option<Arc<Loaded>> {
        let (loaded, stamps) = {
            let mut state = self.lock();
            state.uses += 1;
            let uses = state.uses;
            let entry = state.entries.get_mut(directory).filter(|entry| entry.digest == *digest)?;
            entry.last_use = uses;
            (Arc::clone(&entry.loaded), Arc::clone(&entry.stamps))
        };
        stamps.are_unchanged().then_some(loaded)
    }

    pub fn put(&self, directory: PathBuf, digest: Digest, loaded: Arc<Loaded>, stamps: FileStamps, bytes: usize) {
        let mut state = self.lock();
        let entry = Entry { digest, loaded, stamps: Arc::new(stamps), bytes, last_use: state.uses };
        let entries = &mut state.entries;
        entries.remove(&directory);
        while entries.len() >= MAX_ENTRIES || entries.values().map(|it| it.bytes).sum::<usize>() + bytes > MAX_BYTES {
            let Some((oldest, _)) = entries.iter().min_by_key(|(_, entry)| entry.last_use) else { break };
            entries.remove(&oldest.clone());
        }
        entries.insert(directory, entry);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const MAX_ENTRIES: usize = 512;
const MAX_BYTES: usize = 64 << 20;
