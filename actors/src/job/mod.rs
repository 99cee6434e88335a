//! The job actor, one for each running acquire job, and the operations on jobs.

pub(crate) mod actor;
pub(crate) mod message;
mod repair;
pub(crate) mod request;
mod work;
