//! The commands besides `serve` and `demo`. Most are clients of the operator API; the rest open the store.

pub mod activity;
pub mod adapter;
pub mod agent;
mod approvals;
pub mod archive;
pub mod ask;
mod card;
mod client;
pub mod connection;
pub mod doctor;
mod import;
mod limits;
pub mod login;
pub mod mcp;
mod module;
mod moment;
mod prompt;
pub mod reset_password;
pub mod rotate_key;
pub mod setup;
pub mod telegram;
pub mod tool;
mod wake;
mod watch;
pub mod webhook;

use clap::{Args, Subcommand};

pub use self::client::{Client, http_client};
use crate::error::Result;

/// A group of commands that share `--json` and a signed-in client.
#[derive(Args)]
pub struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
    /// Print the API's JSON
    #[arg(long, global = true)]
    json: bool,
}

impl<C: Subcommand> Group<C> {
    /// Hands the chosen command and the client to `run`.
    pub async fn run(self, run: impl AsyncFnOnce(C, &Client) -> Result) -> Result {
        run(self.command, &login::client(self.json)?).await
    }
}
