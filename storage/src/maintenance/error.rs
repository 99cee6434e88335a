use crate::{OpenError, StoreError};

/// Why a backup, a restore or a rotation stopped, in words for the operator.
#[derive(Debug, thiserror::Error)]
pub enum MaintenanceError {
    #[error("the database holds no store: give the server's own GRAFT_DATA_DIR or GRAFT_DATABASE_URL")]
    NoStore,
    #[error("a Graft is running on this store: stop it, on every node, and run this again")]
    Serving,
    #[error("the store is not empty (it has rows in `{0}`): restore into a new data folder or a new database")]
    NotEmpty(String),
    #[error("the rows of `{0}` do not fit its columns")]
    Misfit(String),
    #[error("{0} is sealed in a way that this command does not know")]
    UnknownSeal(String),
    #[error("{0} does not open under the present key: revoke it or enter it again, then rotate")]
    Unreadable(String),
    #[error("set GRAFT_NEW_KEYRING_SECRET to a new secret, such as `openssl rand -hex 32` makes")]
    NeedsNewSecret,
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(super) type Result<T = ()> = std::result::Result<T, MaintenanceError>;
