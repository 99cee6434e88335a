//! `graft agent wake`.

use clap::{ArgGroup, Args};
use secrecy::ExposeSecret as _;
use serde_json::json;

use super::client::Client;
use super::prompt;
use crate::error::Result;
use crate::output::cell;

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true))]
pub struct Wake {
    /// The agent's name or id
    agent: String,
    /// Where the harness listens. The secret is asked for, or read from stdin
    #[arg(long, group = "action")]
    url: Option<String>,
    /// Send it a test message
    #[arg(long, group = "action")]
    test: bool,
    /// Stop waking it
    #[arg(long, group = "action")]
    off: bool,
}

pub async fn run(client: &Client, Wake { agent, url, test, .. }: Wake) -> Result {
    let id = client.agent_id(&agent).await?;
    if test {
        return client.show_delivery(&client.post(&["agents", &id, "wake", "test"], json!({})).await?);
    }
    let wake = match url {
        Some(url) => json!({ "url": url, "secret": prompt::password("Secret")?.expose_secret() }),
        None => json!(null),
    };
    let reply = client.patch(&["agents", &id], json!({ "wake": wake })).await?;
    let words = match wake.is_null() {
        true => format!("{agent} is no longer woken."),
        false => format!("{agent} is woken at {}. `--test` checks that.", cell(&reply["wake"]["origin"])),
    };
    client.show(&reply, &words);
    Ok(())
}
