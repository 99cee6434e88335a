//! Asks as messages with buttons, on a Telegram bot that the owner makes. Graft polls, so it needs no public address.
//!
//! Each bot has a worker on every node, and the one that holds the bot's lease does the work. Its outbox compares the
//! asks with what the chat is known to show, and makes the one change that is most due. So a restart, another node or
//! an outage needs no path of its own.

mod adapter;
mod api;
mod bot;
mod buttons;
mod call_text;
mod inbox;
mod message;
mod outbox;
mod plan;
mod setup;
mod state;
mod text;
mod worker;

pub use adapter::Telegram;
pub use api::ApiConfig;
pub use setup::{BotStatus, Pairing};
