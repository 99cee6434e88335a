//! The records as the API shows them.
//!
//! A view is apart from its record, so that a change to what is stored does not change a reply. The names and doc
//! comments of the views are published in the OpenAPI document.

mod account;
mod activity;
mod agent;
mod approval;
mod ask;
mod call;
mod channel;
mod connection;
mod convert;
mod job;
mod person;
mod tool;

pub use self::account::{Invite, Token};
pub use self::activity::Activity;
pub use self::agent::{Agent, Promotion};
pub use self::approval::{Approvals, NextCall};
pub use self::ask::{Ask, PlannedWrite};
pub use self::call::{Call, RunOutcome};
pub use self::channel::{Channel, Delivery};
pub use self::connection::Connection;
pub use self::convert::each;
pub use self::job::{Job, TranscriptEntry};
pub use self::person::Person;
pub use self::tool::{Skipped, ToolSummary, Version};
