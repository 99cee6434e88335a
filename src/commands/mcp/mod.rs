//! `graft mcp`: serves MCP on stdin and stdout, by relaying each message to a server's `/mcp`.
//!
//! rmcp's client is not used, because it parses and rewrites messages, and may send a request again.

mod endpoint;
mod message;
mod relay;

use std::sync::Arc;

use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::sync::mpsc;

use self::endpoint::Endpoint;
use self::relay::Relay;
use super::login::server_in_environment;
use crate::error::Result;
use crate::settings::client::AGENT_TOKEN;

pub async fn run() -> Result {
    let token = AGENT_TOKEN.in_environment()?.ok_or("set GRAFT_AGENT_TOKEN to the agent's token")?;
    // The last login is never read, because this program runs as the agent.
    let endpoint = Endpoint::new(&server_in_environment()?, &token)?;
    let (output, lines) = mpsc::unbounded_channel();
    let relay = Arc::new(Relay::new(endpoint, output));
    let writing = tokio::spawn(write_lines(lines));
    let mut input = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(line) = input.next_segment().await? {
        relay.take(&line).await;
    }
    relay.finish().await;
    drop(relay);
    // A client that has closed stdout wants no more of it.
    writing.await?.ok();
    Ok(())
}

async fn write_lines(mut lines: mpsc::UnboundedReceiver<String>) -> std::io::Result<()> {
    let mut stdout = tokio::io::stdout();
    while let Some(line) = lines.recv().await {
        // JSON has a line break only as white space.
        stdout.write_all((line.replace(['\r', '\n'], " ") + "\n").as_bytes()).await?;
        stdout.flush().await?;
    }
    Ok(())
}
