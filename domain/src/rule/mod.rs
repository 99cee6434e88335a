//! The approval rule: whether a call runs, is refused or asks, and what answers do to approvals.

mod answers;
mod decide;
mod only_reads;
mod permit;
#[cfg(test)]
pub(crate) mod tests;

pub use self::answers::{
    RunAnswer, answer, forget_connection, say_no, say_yes, set_ask_every_time, withdraw, withdraw_yes,
};
pub use self::decide::{DecisionInputs, Ruling, call_key, decide, decide_dry_run, permit_approved, question_key};
pub use self::only_reads::read_rules;
pub use self::permit::{Allowance, Permit, WriteCheck, WritePermit, WriteRefusal};
