//! An agent's call of a tool, from its request to its result.
//!
//! A read, or a write that a standing yes covers, runs in its request. Any other call becomes the record in its ask.
//! A yes puts that record in a queue, whose actor runs it, and a request only watches it.

mod covered;
pub(crate) mod decide;
mod owner;
pub(crate) mod pending;
pub(crate) mod preview;
mod request;
pub(crate) mod result;
pub(crate) mod rows;
mod watch;
