//! `graft tool import`.

use std::path::Path;

use clap::Args;
use serde_json::{Value, json};

use super::Client;
use crate::error::Result;
use crate::output::{cell, remark, short, table};
use crate::text;

#[derive(Args)]
pub struct Import {
    /// The connection's name, vendor or id
    connection: String,
    /// OpenAPI, Google Discovery or a GraphQL schema: a file, or the http(s) URL of one or of a GraphQL endpoint
    document: String,
    /// Operation ids, "METHOD /path", or GraphQL fields. Without any, it lists the operations
    operations: Vec<String>,
    /// List only the operations that match these words
    #[arg(long, short, value_name = "WORDS", conflicts_with = "operations")]
    query: Option<String>,
    /// The agents whose tool lists get the tools, between commas
    #[arg(long, value_delimiter = ',', value_name = "AGENTS", requires = "operations")]
    promote_for: Vec<String>,
    /// Suggested POST operations that you confirm only read, between commas. They then never ask
    #[arg(long, value_delimiter = ',', value_name = "OPERATIONS", conflicts_with = "query")]
    reads: Vec<String>,
}

impl Import {
    pub async fn run(self, client: &Client) -> Result {
        let mut body = json!({ "connectionId": client.connection_id(&self.connection).await? });
        if self.document.contains("://") {
            body["url"] = self.document.into();
        } else {
            body["document"] = text::read(Path::new(&self.document))?.into();
        }
        if self.operations.is_empty() && self.reads.is_empty() {
            body["limit"] = if self.query.is_some() { 20 } else { 1000 }.into();
            body["query"] = self.query.into();
            return search(client, body).await;
        }
        let mut agents = Vec::new();
        for agent in &self.promote_for {
            agents.push(client.agent_id(agent).await?);
        }
        body["operations"] = self.operations.into();
        body["reads"] = self.reads.into();
        body["promoteFor"] = agents.into();
        import(client, body).await
    }
}

async fn search(client: &Client, body: Value) -> Result {
    let found = client.post(&["imports", "search"], body).await?;
    let operations = list(&found["operations"]);
    client.show_list(
        operations,
        &[
            ("OPERATION", &|it| cell(&it["operation"])),
            ("LABEL", &|it| cell(&it["label"])),
            ("SUMMARY", &|it| short(&it["summary"])),
        ],
        "No operation matches.",
    );
    if found["total"] != operations.len() {
        remark(&format!("These are {} of {}. --query narrows them.", operations.len(), found["total"]));
    }
    if found["warning"].is_string() {
        remark(&cell(&found["warning"]));
    }
    let is_listed = |read: &&Value| operations.iter().any(|it| it["operation"] == read["operation"]);
    let reads: Vec<_> =
        list(&found["suggestedReads"]).iter().filter(is_listed).map(|it| cell(&it["operation"])).collect();
    if !reads.is_empty() {
        remark(&format!("These seem only to read, which --reads confirms: {}", reads.join(",")));
    }
    Ok(())
}

async fn import(client: &Client, body: Value) -> Result {
    let imported = client.post(&["imports"], body).await?;
    let tools = table(
        list(&imported["tools"]),
        &[
            ("TOOL", &|tool| cell(&tool["tool"])),
            ("VERSION", &|tool| cell(&tool["version"])),
            ("LABEL", &|tool| cell(&tool["label"])),
        ],
    );
    client.show(&imported, &tools);
    let unlisted: Vec<_> = list(&imported["notPromoted"]).iter().map(cell).collect();
    if !unlisted.is_empty() {
        remark(&format!(
            "These did not fit an agent's tool list, though it can find and run them: {}",
            unlisted.join(", ")
        ));
    }
    let skipped = list(&imported["skipped"]).iter();
    let skipped: String = skipped.map(|it| format!("\n{}: {}", cell(&it["operation"]), cell(&it["reason"]))).collect();
    if skipped.is_empty() { Ok(()) } else { Err(format!("these operations were skipped:{skipped}").into()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
