//! The MCP endpoint, and the channels that carry asks out and answers back.
//!
//! A channel is one type that implements [`Adapter`], and one call of [`register`].

mod adapter;
pub mod channels;
pub mod console;
mod desk;
pub mod hermes;
mod hosts;
mod hub;
pub mod kit;
pub mod mcp;
pub mod openclaw;
pub mod remote;
mod shell;
#[cfg(test)]
mod testing;
mod webhook;
mod wording;

pub use adapter::{Adapter, ChannelError, Offer, Offers};
pub use desk::{Ack, Desk};
pub use hermes::Hermes;
pub use hosts::AllowedHosts;
pub use mcp::McpSettings;
pub use openclaw::OpenClaw;
pub use remote::Remote;
pub use shell::register;
pub use webhook::Webhooks;
pub use wording::headline;

pub use self::console::Console;
