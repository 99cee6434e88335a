use std::io;
use std::path::PathBuf;

use crate::Failure;

/// A read or a write failed. Its text is for the log, not for an agent or a page.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("a stored record cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("a stored id cannot be read")]
    Id(#[from] crate::NotAnId),
    #[error("a sealed secret does not belong to its row, or was changed")]
    Seal,
    #[error("a password could not be hashed")]
    Password,
    #[error("the database's file was deleted or replaced")]
    FileGone,
    #[error("the store is shutting down")]
    Closed,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::internal(error)
    }
}

/// Why a store cannot be opened, in words for the operator.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{path}: {source}")]
    File { path: PathBuf, source: io::Error },
    #[error("another Graft is serving from {0}; stop it, or use PostgreSQL for several nodes")]
    InUse(PathBuf),
    #[error("the store was written by a newer release of Graft (migration {0}); it was left untouched")]
    Newer(i64),
    #[error("the key does not open this store's vault: set GRAFT_KEYRING_SECRET, or the key file, as it was")]
    WrongKey,
    #[error("the store has a vault but its key file {0} is missing: put it back, or set GRAFT_KEYRING_SECRET")]
    KeyFileMissing(PathBuf),
    #[error("the store could not be migrated: {0}")]
    Migrate(#[from] sqlx::migrate::MigrateError),
    #[error("cannot open the database of GRAFT_DATABASE_URL: {0}")]
    Connect(#[from] sqlx::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl OpenError {
    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.into(), source }
    }
}
