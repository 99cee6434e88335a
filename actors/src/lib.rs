//! The agent, connection, ask and job actors, and the approval rule.
//!
//! [`Graft`] is the handle on all of them. An agent's operations take a [`Caller`] and end in a value or a [`Stop`];
//! an owner's take their id and end in a value or an [`Error`].

mod agent;
mod ask;
mod caller;
mod channel;
mod connection;
mod consent;
mod error;
mod graft;
mod import;
mod job;
mod metrics;
mod publish;
mod run;
mod services;
mod supervisor;
mod timer;
mod wake;

pub use agent::{AgentChange, NewAgent, WORKING_SET_CAP, WORKING_SET_IDLE};
pub use ask::{Choices, LinkRefusal};
pub use caller::Caller;
pub use channel::{Answer, Notice, Offer, Receiver, ReplyHandle, Settled, WaitingCall};
pub use connection::{ConnectionChange, Grant, Tested};
pub use consent::{Accepted, Returned, VendorReturn};
pub use error::{Error, Stop};
pub use graft::{Graft, Parts, Settings};
pub use import::{DocumentSource, Imported, MAX_IMPORTED, Matches, Skipped};
pub use job::{Acquired, JobNews};
pub use metrics::{Metrics, RunTimes};
pub use publish::{BuildApproval, Publication, Published};
pub use run::{Call, DryRun, Ran};
pub use services::accounts;
pub use supervisor::Parked;
