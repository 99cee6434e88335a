//! The ask actor, one for each open ask, and the operations that go through it.

pub(crate) mod actor;
pub(crate) mod answer;
pub(crate) mod checks;
mod connection_answer;
pub(crate) mod link;
pub(crate) mod message;
pub(crate) mod rows;
mod run_answer;
mod store_answer;
mod wait;
