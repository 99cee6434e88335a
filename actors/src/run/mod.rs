//! A call of a tool: the rule, an ask if it takes one, and the run.

mod call;
pub(crate) mod execute;
pub(crate) mod outcome;
mod outlet;
