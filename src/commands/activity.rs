//! `graft activity`.

use clap::Args;
use serde_json::Value;

use super::login;
use crate::error::Result;
use crate::output::{cell, time};

#[derive(Args)]
pub struct Activity {
    #[arg(long, value_parser = ["run", "ask", "answer"])]
    kind: Option<String>,
    #[arg(long)]
    agent: Option<String>,
    #[arg(long)]
    connection: Option<String>,
    /// <vendor>__<name>
    #[arg(long)]
    tool: Option<String>,
    /// How many rows
    #[arg(long, short = 'n', default_value_t = 30)]
    limit: usize,
    /// Print the API's JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(wanted: Activity) -> Result {
    let client = login::client(wanted.json)?;
    let mut agent = String::new();
    let mut connection = String::new();
    if let Some(name) = &wanted.agent {
        agent = client.agent_id(name).await?;
    }
    if let Some(name) = &wanted.connection {
        connection = client.connection_id(name).await?;
    }
    let kind = wanted.kind.unwrap_or_default();
    let tool = wanted.tool.unwrap_or_default();
    let filters = [("kind", &*kind), ("tool", &tool), ("agentId", &agent), ("connectionId", &connection)];
    let agents = client.list(&["agents"]).await?;
    let name =
        |row: &Value| agents.iter().find(|agent| agent["id"] == row["agentId"]).map(|agent| cell(&agent["name"]));
    client.show_list(
        &client.pages(&["activity"], &filters, wanted.limit).await?,
        &[
            ("TIME", &|row| time(&row["at"])),
            ("AGENT", &|row| name(row).unwrap_or_else(|| "-".to_owned())),
            ("KIND", &|row| if row["dryRun"] == true { "dry run".to_owned() } else { cell(&row["kind"]) }),
            ("TOOL", &|row| cell(&row["tool"])),
            ("OUTCOME", &|row| cell(&row["outcome"])),
            ("CHANNEL", &|row| cell(&row["channel"])),
        ],
        "No activity fits.",
    );
    Ok(())
}
