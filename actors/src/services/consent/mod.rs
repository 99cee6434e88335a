//! Signing in at a vendor, by OAuth or through Pipedream.
//!
//! A consent is begun, opened by one browser, and finished once. It is a row meanwhile, so any node can finish it, also
//! after a restart. What it yields goes to the ask's or the connection's actor, like any other answer or change.

pub(crate) mod begin;
pub(crate) mod finish;
mod state;
