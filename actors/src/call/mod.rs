//! An agent's call of a tool, from its request to its result.
//!
//! A read, or a write that a standing yes covers, runs in its request. A call that must ask is stored in its ask. A yes
//! queues that call, the queue actor runs it, and a request only watches its progress.

mod already_ran;
mod covered;
pub(crate) mod decide;
mod owner;
pub(crate) mod pending;
pub(crate) mod preview;
mod request;
pub(crate) mod result;
pub(crate) mod rows;
pub(crate) mod stopped;
mod watch;
