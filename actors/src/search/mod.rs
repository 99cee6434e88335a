//! An agent's search of its owner's toolbox, and of the operations of its connections' API documents.

mod find;
pub(crate) mod indexes;
pub(crate) mod readings;
mod while_used;

pub use self::find::Found;
