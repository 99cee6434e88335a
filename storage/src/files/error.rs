use std::io;

use crate::{Failure, FileId, MAX_FILE_BYTES, Reason, StoreError};

/// Why a file cannot be stored or read. All but the last two can be shown as they are.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("This agent has no file {0}. A file lasts 24 hours: fetch or upload it again.")]
    NotFound(FileId),
    #[error("A file is limited to {} MiB. No part of this one was kept.", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error(
        "This agent's files would pass their quota of {0} MiB, so no part of this one was kept. Each file frees its \
         room after 24 hours, and the owner can raise GRAFT_FILE_QUOTA_MIB."
    )]
    QuotaFull(u64),
    #[error("Graft's disk is full, so no part of this file was kept. Tell the owner.")]
    DiskFull,
    #[error("A file has been sent to this url already. Get another from file_url.")]
    Exists,
    #[error("a stored file cannot be written or read: {0}")]
    Io(io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io(error),
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        let reason = match error {
            FileError::NotFound(_) => Reason::NotFound,
            FileError::TooLarge | FileError::QuotaFull(_) | FileError::DiskFull => Reason::TooLarge,
            FileError::Exists => Reason::AlreadyRan,
            FileError::Io(_) | FileError::Store(_) => return Self::internal(error),
        };
        Self::new(reason, error.to_string())
    }
}
