//! The MCP endpoint, and the channels that carry asks out and answers back.
//!
//! A channel is one type that implements [`Adapter`], and one call of [`register`].

mod actor;
mod adapter;
pub mod call_status;
pub mod channels;
mod cors;
mod desk;
mod headers;
mod hosts;
pub mod kit;
pub mod mcp;
pub mod oauth;
mod offer;
mod script_wording;
#[cfg(test)]
mod testing;
mod wording;

pub use actor::register;
pub use adapter::{Adapter, ChannelError, Offers};
pub use channels::console::Console;
pub use channels::hermes::Hermes;
pub use channels::openclaw::OpenClaw;
pub use channels::remote::{self, Remote};
pub use channels::telegram::{self, Telegram};
pub use channels::wake::Wakes;
pub use channels::webhook::Webhooks;
pub use desk::{Ack, Desk};
pub use hosts::AllowedHosts;
pub use offer::Offer;
pub use wording::headline;
