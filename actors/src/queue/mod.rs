//! The queue actor, one for each agent and connection. It runs their approved calls, one at a time and in order.

pub(crate) mod actor;
pub(crate) mod message;
mod run;
