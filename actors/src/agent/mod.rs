//! The agent actor, one for each agent, and the operations that go through it.

pub(crate) mod actor;
mod authenticate;
pub(crate) mod change;
mod decide;
pub(crate) mod known_tokens;
pub(crate) mod limits;
pub(crate) mod lookup;
pub(crate) mod message;
pub(crate) mod promotion;
mod working_set;
