//! Agents' files: a row for each, and its encrypted bytes in a folder that all nodes share.
//!
//! A file is written whole before it gets its row, and loses its row before it is removed. So a row never names part of
//! a file, and bytes without a row cannot be decrypted.

mod cipher;
mod error;
mod stored;
mod writer;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use self::error::FileError;
pub use self::stored::{ByteStream, StoredFile};
use self::writer::Room;
pub use self::writer::{FileWriter, NewFile};
pub use crate::queries::files::FileOwner;
use crate::queries::files::{FileRecord, charge};
use crate::{AgentId, Clock, FILE_LIFE, FileFacts, FileId, LONGEST_TRANSFER, Store};

/// Stores, finds and removes files.
pub struct FileStore {
    store: Store,
    clock: Clock,
    folder: PathBuf,
    quota_bytes: u64,
    unkept_bytes: Mutex<HashMap<AgentId, Arc<AtomicU64>>>,
    opened_at: Instant,
}

impl FileStore {
    /// The folder is made with the first file. The quota is for each agent.
    pub fn new(store: Store, clock: Clock, folder: PathBuf, quota_bytes: u64) -> Self {
        Self { store, clock, folder, quota_bytes, unkept_bytes: Mutex::default(), opened_at: Instant::now() }
    }

    /// Begins a file. It fails if one with this id exists or is being written.
    pub async fn create(&self, owner: FileOwner, id: FileId) -> Result<FileWriter, FileError> {
        let used = self.store.read().file_bytes(owner.agent, self.clock.now()).await?;
        let unkept_bytes = {
            let mut by_agent = self.unkept_bytes.lock().unwrap_or_else(PoisonError::into_inner);
            by_agent.retain(|_, bytes| Arc::strong_count(bytes) > 1);
            Arc::clone(by_agent.entry(owner.agent).or_default())
        };
        let most_unkept_bytes = self.quota_bytes.saturating_sub(used) + PASSING_BYTES;
        tokio::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).await?;
        let room = Room { unkept_bytes, most_unkept_bytes, quota_mib: self.quota_bytes >> 20 };
        FileWriter::create(id, self.path(id), room).await
    }

    /// Gives a new file its row, with this name and type, if the quota has room.
    pub async fn keep(
        &self,
        owner: FileOwner,
        new: &NewFile,
        name: &str,
        content_type: &str,
    ) -> Result<FileFacts, FileError> {
        let facts = new.file.facts().clone().labelled(name, content_type);
        tokio::fs::File::open(&new.file.path).await?.sync_all().await?;
        let mut tx = self.store.begin(owner.person).await?;
        let now = self.clock.now();
        if tx.read().file_bytes(owner.agent, now).await? + charge(&facts) > self.quota_bytes {
            return Err(FileError::QuotaFull(self.quota_bytes >> 20));
        }
        tx.insert_file(owner, &FileRecord { facts: facts.clone(), key: new.file.record.key }, now + FILE_LIFE).await?;
        // A commit that fails or is dropped may still take effect, so the bytes are left to the sweep.
        new.unkept.keep();
        tx.commit().await?;
        Ok(facts)
    }

    /// Finds a file that is just like this one, and starts its life again. A file that is fetched twice then takes its
    /// room once, and a call that sends it is identical to the one before.
    pub async fn renew_like(&self, owner: FileOwner, facts: &FileFacts) -> Result<Option<FileFacts>, FileError> {
        let Some(record) = self.store.read().file_like(owner, facts, self.clock.now()).await? else { return Ok(None) };
        let file = self.stored(record);
        let is_renewed = file.is_present().await? && self.extend(owner, file.facts().id, FILE_LIFE).await?;
        Ok(is_renewed.then(|| file.facts().clone()))
    }

    /// One of the owner's files. It lasts long enough to be moved, even if it was about to expire.
    pub async fn find(&self, owner: FileOwner, id: FileId) -> Result<Option<StoredFile>, FileError> {
        let now = self.clock.now();
        let Some((record, expires_at)) = self.store.read().file(owner, id, now).await? else { return Ok(None) };
        let file = self.stored(record);
        let lasts = expires_at > now + LONGEST_TRANSFER || self.extend(owner, id, LONGEST_USE).await?;
        Ok((lasts && file.is_present().await?).then_some(file))
    }

    /// Removes the files that have expired or lost their agent, and what a crash left. Any node may do so at any time.
    pub async fn sweep(&self) -> Result<(), FileError> {
        self.store.delete_expired_files(self.clock.now()).await?;
        let mut entries = match tokio::fs::read_dir(&self.folder).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        while let Some(entry) = entries.next_entry().await? {
            let Some(id) = entry.file_name().to_str().and_then(FileId::recognise) else { continue };
            let age = entry.metadata().await.ok().and_then(|it| it.modified().ok()?.elapsed().ok()).unwrap_or_default();
            // A younger file without a row may be in use by a run, unless the only node has started since.
            let is_idle = age > LONGEST_USE || (!self.store.is_shared_by_nodes() && age > self.opened_at.elapsed());
            if is_idle && !self.store.read().knows_file(id).await? {
                tokio::fs::remove_file(entry.path()).await.ok();
            }
        }
        Ok(())
    }

    async fn extend(&self, owner: FileOwner, id: FileId, span: Duration) -> Result<bool, FileError> {
        let mut tx = self.store.begin(owner.person).await?;
        let exists = tx.extend_file(id, self.clock.now() + span).await?;
        tx.commit().await?;
        Ok(exists)
    }

    fn stored(&self, record: FileRecord) -> StoredFile {
        StoredFile { path: self.path(record.facts.id), record: Arc::new(record) }
    }

    fn path(&self, id: FileId) -> PathBuf {
        self.folder.join(id.to_string())
    }
}

/// Files without a row may pass the quota by this much, so that a tool that only reads a reply works when it is full.
const PASSING_BYTES: u64 = 10 << 20;
const LONGEST_USE: Duration = LONGEST_TRANSFER.saturating_mul(2);
