//! A connection's `apiDocument`, whose operations an agent finds and runs with no import step.
//!
//! The document is read when something first needs it. Each operation is then stored as the draft of its tool, so that
//! neither a search nor a first use reads the document again.

mod first_use;
pub(crate) mod operation;
mod reading;
pub(crate) mod status;
