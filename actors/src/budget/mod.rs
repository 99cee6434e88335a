//! What the work in flight may take of this node's memory and workers, shared fairly among agents.

mod fair_pool;
mod parts;
mod run;

pub use self::fair_pool::Reservation;
pub use self::parts::Budget;
pub(crate) use self::run::{LONGEST_WAIT_TO_START, RunBudget, longest_extension};
