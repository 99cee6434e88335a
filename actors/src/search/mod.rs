//! An agent's search of its owner's toolbox.

mod find;
pub(crate) mod indexes;

pub use self::find::Found;
