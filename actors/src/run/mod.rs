//! One run of a module under a permit.

pub(crate) mod execute;
pub(crate) mod log;
mod masking;
pub(crate) mod outcome;
pub(crate) mod outlet;
mod repeats;
pub(crate) mod sent_before;
mod served;
