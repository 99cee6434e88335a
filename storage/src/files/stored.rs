//! Reads a file.

use std::fmt;
use std::io::{ErrorKind, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt as _, TryStreamExt as _};
use tokio::fs::File;
use tokio::io::{AsyncReadExt as _, AsyncSeekExt as _};

use super::cipher::{CHUNK_BYTES, Cipher, TAG_BYTES};
use super::error::FileError;
use crate::queries::files::FileRecord;
use crate::{Failure, FileFacts};

pub type ByteStream = BoxStream<'static, Result<Bytes, Failure>>;

/// A file that can be read. Clones share it.
#[derive(Clone)]
pub struct StoredFile {
    pub(super) record: Arc<FileRecord>,
    pub(super) path: PathBuf,
}

impl StoredFile {
    pub fn facts(&self) -> &FileFacts {
        &self.record.facts
    }

    /// These of its bytes, a chunk at a time. The range is cut at the file's end.
    pub fn read(&self, range: Range<u64>) -> ByteStream {
        let range = range.start..range.end.min(self.facts().size);
        let chunks = stream::try_unfold((self.clone(), None, range), |(stored, opened, range)| async move {
            if range.is_empty() {
                return Ok::<_, FileError>(None);
            }
            let number = range.start / CHUNK_BYTES;
            let (mut file, cipher) = match opened {
                Some(opened) => opened,
                None => stored.open_at(number).await?,
            };
            let start = number * CHUNK_BYTES;
            let end = (start + CHUNK_BYTES).min(stored.facts().size);
            let mut chunk = vec![0; (end - start + TAG_BYTES) as usize];
            file.read_exact(&mut chunk).await?;
            cipher.open(number, &mut chunk)?;
            let wanted =
                Bytes::from(chunk).slice((range.start - start) as usize..(range.end.min(end) - start) as usize);
            Ok(Some((wanted, (stored, Some((file, cipher)), end..range.end))))
        });
        chunks.map_err(Failure::from).boxed()
    }

    /// These of its bytes, in memory.
    pub async fn read_whole(&self, range: Range<u64>) -> Result<Bytes, Failure> {
        Ok(self.read(range).try_collect::<Vec<_>>().await?.concat().into())
    }

    /// Whether its bytes are on this node's disk. They are not after a restore elsewhere, since a backup leaves them out.
    pub(super) async fn is_present(&self) -> Result<bool, FileError> {
        Ok(tokio::fs::try_exists(&self.path).await?)
    }

    async fn open_at(&self, chunk: u64) -> Result<(File, Cipher), FileError> {
        let mut file = File::open(&self.path).await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => FileError::NotFound(self.facts().id),
            _ => error.into(),
        })?;
        file.seek(SeekFrom::Start(chunk * (CHUNK_BYTES + TAG_BYTES))).await?;
        Ok((file, Cipher::new(&self.record.key)))
    }
}

/// The key is left out.
impl fmt::Debug for StoredFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts().id.fmt(f)
    }
}
