//! The database, the vault and the change feed.
//!
//! Read through [`Store::read`]. Write through a [`Tx`], which holds one person's lock until it commits.

mod activity_queue;
mod clock;
mod db;
mod driver;
mod error;
mod feed;
mod files;
mod maintenance;
mod open;
mod password;
mod queries;
mod store;
#[cfg(test)]
mod tests;
mod vault;

pub use clock::Clock;
pub use error::{OpenError, StoreError};
pub use feed::{CallQueue, Change, Feed, Signal};
pub use files::{ByteStream, FileError, FileOwner, FileStore, FileWriter, NewFile, StoredFile};
pub use maintenance::{Contents, MaintenanceError, Restore, Rotation, Snapshot, TableContents, rotate_key};
pub use open::{Database, knows_migration};
pub use password::PasswordHash;
pub use queries::*;
pub use store::{Reader, Reads, Store, Tx};
// The types that this crate's functions take are re-exported, so that an adapter needs no other crate for them.
pub use graft_domain::*;
pub use vault::{Keyring, SealedKey, Vault};
