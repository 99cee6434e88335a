//! The agent actor, one for each agent, and the operations that go through it.

pub(crate) mod actor;
mod authenticate;
pub(crate) mod change;

pub(crate) mod in_flight;
pub(crate) mod known_tokens;
pub(crate) mod lookup;
pub(crate) mod message;
pub(crate) mod promotion;
mod raise;
mod working_set;
