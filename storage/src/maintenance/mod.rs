//! Work on a store as a whole: copying its rows out and in, and replacing its key.
//!
//! None of it goes through [`crate::Store`], which would migrate the database and need the key.

mod error;
mod restore;
mod rotate;
mod schema;
mod snapshot;
mod transaction;

pub use self::error::MaintenanceError;
pub use self::restore::Restore;
pub use self::rotate::{Rotation, rotate_key};
pub use self::snapshot::{Contents, Snapshot, TableContents};
