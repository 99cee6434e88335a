//! The job actor, one for each running acquire job, and the operations on jobs.

pub(crate) mod actor;
mod candidate;
pub(crate) mod message;
mod repair;
pub(crate) mod request;
mod rows;
mod work;
mod workshop;
