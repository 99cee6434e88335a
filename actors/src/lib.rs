//! The supervised actors, and the services beside them.
//!
//! [`Graft`] starts and stops them, and hands out one handle for each kind of caller: [`AgentHandle`] through the
//! [`AgentDoor`], [`OwnerHandle`] and [`ChannelHandle`].

mod adapter;
mod agent;
mod ask;
mod budget;
mod call;
mod connection;
mod error;
mod files;
mod graft;
mod handles;
mod health;
mod job;
mod kept;
mod memory;
mod metrics;
mod queue;
mod run;
mod script;
mod search;
mod services;
mod settings;
mod supervisor;
mod system;
mod timer;
mod upstream;
mod wake;

pub use adapter::message::{
    Answer, ClientReply, Link, Notice, OfferedAsk, ReplyHandle, ScriptCalls, Settled, WaitingCall,
};
pub use adapter::spec::{AdapterSpec, Receiver};
pub use agent::change::{NewAgent, checked_result_cap};
pub use agent::message::AgentChange;
pub use agent::promotion::{WORKING_SET_CAP, WORKING_SET_IDLE};
pub use ask::answer::{ChannelChoices, Choices};
pub use ask::link::LinkRefusal;
pub use budget::{Budget, Reservation};
pub use call::pending::PendingCall;
pub use connection::change::ConnectionChange;
pub use connection::grant::Grant;
pub use connection::probe::Tested;
pub use error::{Error, Stop};
pub use files::link::{FileLink, OpenedLink, Upload};
pub use graft::Graft;
pub use handles::agent::AgentHandle;
pub use handles::channel::ChannelHandle;
pub use handles::door::AgentDoor;
pub use handles::owner::OwnerHandle;
pub use health::WriteHealth;
pub use job::request::{Acquired, JobNews};
pub use memory::release_free_memory;
pub use metrics::Metrics;
pub use run::outcome::{Call, DryRun, Ran, ResultRoom};
pub use script::{CallLine, LineState, OwedReplies, ReadCall, ScriptProgress, ScriptRun};
pub use search::Found;
pub use services::accounts;
pub use services::api_document::status::DocumentStatus;
pub use services::authorization;
pub use services::channels::{NewWebhook, WEBHOOK_SECRET_PREFIX, WebhookEdit, new_webhook_secret};
pub use services::consent::begin::Accepted;
pub use services::consent::finish::{Returned, VendorReturn};
pub use services::documents::DocumentSource;
pub use services::import::{Imported, MAX_IMPORTED, Matches, Skipped};
pub use services::publish::approval::BuildApproval;
pub use services::publish::request::Publication;
pub use services::publish::version::Published;
pub use services::wakes::CheckedWake;
pub use settings::{Parts, Settings};
pub use supervisor::Parked;
pub use upstream::marks::{ServerTools, marks_digest};
