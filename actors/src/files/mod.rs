//! What agents, their runs and their owners do with stored files.

pub(crate) mod input;
pub(crate) mod link;
mod owner;
mod pictures;
pub(crate) mod run;
