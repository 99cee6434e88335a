//! The adapter actor, one for each channel. What a channel does is in the `adapters` crate.

pub(crate) mod actor;
pub(crate) mod message;
mod request;
pub(crate) mod spec;
mod state;
