//! Writes a file, and removes it again unless it is kept.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use aws_lc_rs::digest::{Context, SHA256};
use tokio::fs::File;
use tokio::io::AsyncWriteExt as _;

use super::cipher::{CHUNK_BYTES, Cipher};
use super::error::FileError;
use super::stored::StoredFile;
use crate::queries::files::FileRecord;
use crate::{FileFacts, FileId, MAX_FILE_BYTES, picture_type, random_bytes};

/// A file that is being written. Dropping it leaves nothing behind.
pub struct FileWriter {
    id: FileId,
    file: File,
    key: [u8; 32],
    cipher: Cipher,
    digest: Context,
    start: Vec<u8>,
    chunk: Vec<u8>,
    chunks_written: u64,
    room: Room,
    unkept: Unkept,
}

/// What an agent may still write.
pub(super) struct Room {
    /// The bytes of all its files on this node that have no row yet.
    pub(super) unkept_bytes: Arc<AtomicU64>,
    pub(super) most_unkept_bytes: u64,
    pub(super) quota_mib: u64,
}

/// A whole file that has no row. It can be read, and is removed when this is dropped, unless it has been kept.
pub struct NewFile {
    pub file: StoredFile,
    pub(super) unkept: Unkept,
}

pub(super) struct Unkept {
    path: PathBuf,
    size: u64,
    unkept_bytes: Arc<AtomicU64>,
    is_kept: AtomicBool,
}

impl FileWriter {
    pub(super) async fn create(id: FileId, path: PathBuf, room: Room) -> Result<Self, FileError> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path).await;
        let file = file.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => FileError::Exists,
            _ => error.into(),
        })?;
        let key = random_bytes();
        Ok(Self {
            id,
            file,
            key,
            cipher: Cipher::new(&key),
            digest: Context::new(&SHA256),
            start: Vec::new(),
            chunk: Vec::new(),
            chunks_written: 0,
            unkept: Unkept { path, size: 0, unkept_bytes: Arc::clone(&room.unkept_bytes), is_kept: false.into() },
            room,
        })
    }

    /// Fails if this many more bytes will not fit, so that a file of known size is refused before it is moved.
    pub fn check_room(&self, bytes: u64) -> Result<(), FileError> {
        if self.unkept.size.saturating_add(bytes) > MAX_FILE_BYTES {
            Err(FileError::TooLarge)
        } else if self.room.unkept_bytes.load(Ordering::Relaxed) + bytes > self.room.most_unkept_bytes {
            Err(FileError::QuotaFull(self.room.quota_mib))
        } else {
            Ok(())
        }
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<(), FileError> {
        self.check_room(bytes.len() as u64)?;
        self.room.unkept_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.unkept.size += bytes.len() as u64;
        self.digest.update(bytes);
        self.start.extend_from_slice(&bytes[..bytes.len().min(START_BYTES - self.start.len())]);
        while !bytes.is_empty() {
            let (fitting, rest) = bytes.split_at(bytes.len().min(CHUNK_BYTES as usize - self.chunk.len()));
            self.chunk.extend_from_slice(fitting);
            bytes = rest;
            if self.chunk.len() == CHUNK_BYTES as usize {
                self.write_chunk().await?;
            }
        }
        Ok(())
    }

    /// `content_type` is the declared one. A picture gets its real type instead.
    pub async fn finish(mut self, content_type: &str, is_masked: bool) -> Result<NewFile, FileError> {
        if !self.chunk.is_empty() {
            self.write_chunk().await?;
        }
        self.file.flush().await?;
        let Self { id, key, digest, start, unkept, .. } = self;
        let picture = picture_type(&start, unkept.size);
        let facts = FileFacts {
            id,
            name: String::new(),
            content_type: picture.unwrap_or_default().to_owned(),
            size: unkept.size,
            sha256: hex::encode(digest.finish()),
            is_picture: picture.is_some(),
            is_masked,
        };
        let record = Arc::new(FileRecord { facts: facts.labelled("", content_type), key });
        Ok(NewFile { file: StoredFile { record, path: unkept.path.clone() }, unkept })
    }

    async fn write_chunk(&mut self) -> Result<(), FileError> {
        // The database may be on the same disk, and must still be able to record calls and answers.
        if self.chunks_written.is_multiple_of(CHUNKS_BETWEEN_LOOKS)
            && let Ok(disk) = rustix::fs::fstatvfs(&self.file)
            && disk.f_blocks > 0
            && disk.f_bavail.saturating_mul(disk.f_frsize) < BYTES_LEFT_FREE
        {
            // Removing the file would not free its room while a write to it is still under way.
            self.file.set_len(0).await?;
            return Err(FileError::DiskFull);
        }
        self.cipher.seal(self.chunks_written, &mut self.chunk)?;
        self.file.write_all(&self.chunk).await?;
        self.chunk.clear();
        self.chunks_written += 1;
        Ok(())
    }
}

impl Unkept {
    /// From now on the file counts by its row, and the sweep removes it.
    pub(super) fn keep(&self) {
        if !self.is_kept.swap(true, Ordering::Relaxed) {
            self.unkept_bytes.fetch_sub(self.size, Ordering::Relaxed);
        }
    }
}

impl Drop for Unkept {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut() {
            self.unkept_bytes.fetch_sub(self.size, Ordering::Relaxed);
            std::fs::remove_file(&self.path).ok();
        }
    }
}

/// A picture is known by this much of its start.
const START_BYTES: usize = 24;
const BYTES_LEFT_FREE: u64 = 32 << 20;
const CHUNKS_BETWEEN_LOOKS: u64 = 16;
