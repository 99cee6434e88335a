//! A version's directory: written whole in a staging folder, renamed into place, and checked against its digest when
//! loaded.

mod cache;
mod directory;
mod loaded;
mod staging;

pub(crate) use self::cache::Cache;
pub(crate) use self::directory::{Directory, digest};
pub(crate) use self::loaded::Compiled;
pub use self::loaded::Loaded;
pub use self::staging::Staged;
pub(crate) use self::staging::{Staging, StagingFolder};
