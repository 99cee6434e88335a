//! The records. Their JSON is the stored format, so a field added later needs a default.
//!
//! The API replies with views of its own. The doc comments of the types that derive `ToSchema` are published in its
//! OpenAPI document.

mod account;
mod activity;
mod agent;
mod api_document;
mod approval;
mod ask;
mod call;
mod channel;
mod client_grant;
mod connection;
mod consent;
mod credential;
mod file;
mod job;
mod person;
mod preview;
mod sent_write;
mod served;
mod tool;
mod wake;
mod yes_limits;

pub use account::*;
pub use activity::*;
pub use agent::*;
pub use api_document::*;
pub use approval::*;
pub use ask::*;
pub use call::*;
pub use channel::*;
pub use client_grant::*;
pub use connection::*;
pub use consent::*;
pub use credential::*;
pub use file::*;
pub use job::*;
pub use person::*;
pub use preview::*;
pub use sent_write::*;
pub use served::*;
pub use tool::*;
pub use wake::*;
pub use yes_limits::*;
