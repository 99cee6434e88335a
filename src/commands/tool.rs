//! `graft tool`.

use clap::{Args, Subcommand};
use graft_storage::tool_key;
use serde_json::{Value, json};

use super::Client;
use super::client::diagnostics;
use super::import::Import;
use super::module::Module;
use crate::error::{About, Result};
use crate::output::{cell, facts, remark, short, time};

#[derive(Subcommand)]
pub enum Command {
    /// List your toolbox
    #[command(alias = "ls")]
    List,
    /// Show its current version
    Show {
        /// The tool, as <vendor>__<name>
        tool: String,
    },
    /// Print its source
    Source {
        /// The tool, as <vendor>__<name>
        tool: String,
        /// The version's number [default: the current one]
        version: Option<u32>,
    },
    /// List its versions
    Versions {
        /// The tool, as <vendor>__<name>
        tool: String,
    },
    /// Make another version current
    Use {
        /// The tool, as <vendor>__<name>
        tool: String,
        /// The version's number
        version: u32,
    },
    /// Change its default connection
    #[command(alias = "mv")]
    Move {
        /// The tool, as <vendor>__<name>
        tool: String,
        /// The connection's name, vendor or id
        connection: String,
    },
    /// Delete it and its approvals
    ///
    /// Its versions stay on disk.
    #[command(alias = "rm")]
    Delete {
        /// The tool, as <vendor>__<name>
        tool: String,
    },
    /// Check a module without publishing
    Check(Module),
    /// Publish a tool's next version
    ///
    /// A republish keeps the description and the schema, unless it is given new ones.
    Publish(Publish),
    /// List or publish an API's operations
    ///
    /// It fails if a named operation is skipped.
    Import(Import),
}

#[derive(Args)]
pub struct Publish {
    /// The tool, as <vendor>__<name>
    tool: String,
    #[command(flatten)]
    module: Module,
    /// What it does, for the agent [default: as it is]
    #[arg(long)]
    description: Option<String>,
    /// Its default connection [default: the vendor's only one]
    #[arg(long)]
    connection: Option<String>,
    /// The agents whose tool lists get it, between commas
    #[arg(long, value_delimiter = ',', value_name = "AGENTS")]
    promote_for: Vec<String>,
    /// Publish only if a dry run with this input passes
    #[arg(long, value_name = "JSON")]
    test_input: Option<String>,
}

pub async fn run(command: Command, client: &Client) -> Result {
    let reply = match command {
        Command::List => return list(client).await,
        Command::Source { tool, version } => return source(client, &tool, version).await,
        Command::Versions { tool } => return versions(client, &tool).await,
        Command::Check(module) => return check(client, &module).await,
        Command::Import(import) => return import.run(client).await,
        Command::Show { tool } => client.get(&["tools", &tool]).await?,
        Command::Use { tool, version } => client.patch(&["tools", &tool], json!({ "version": version })).await?,
        Command::Move { tool, connection } => {
            let body = json!({ "connectionId": client.connection_id(&connection).await? });
            let words = format!("{tool} now runs on {connection}, unless a call names another connection.");
            client.show(&client.patch(&["tools", &tool], body).await?, &words);
            return Ok(());
        }
        Command::Delete { tool } => {
            client.show(&client.delete(&["tools", &tool]).await?, &format!("Deleted {tool}."));
            return Ok(());
        }
        Command::Publish(publish) => client.post(&["tools"], publish.body(client).await?).await?,
    };
    diagnostics(&reply["advice"]).for_each(|line| remark(&line));
    let rows = [
        ("Tool", "tool"),
        ("Version", "version"),
        ("Label", "label"),
        ("Description", "description"),
        ("Input", "inputSchema"),
        ("Path", "path"),
    ];
    client.show(&reply, &facts(rows.map(|(label, field)| (label, cell(&reply[field])))));
    Ok(())
}

impl Publish {
    /// What is not given is taken from the current version.
    async fn body(self, client: &Client) -> Result<Value> {
        let (vendor, name) = self.tool.trim().split_once("__").ok_or("a tool's name is <vendor>__<name>")?;
        let files = self.module.files()?;
        let schema = self.module.schema()?;
        let test_input =
            self.test_input.map(|text| serde_json::from_str::<Value>(&text)).transpose().about("--test-input")?;
        let mut tools = client.list(&["tools"]).await?.into_iter();
        let old = tools.find(|old| tool_key(&cell(&old["tool"])) == tool_key(&self.tool)).unwrap_or_default();
        let description = self.description.as_deref().or(old["description"].as_str());
        let connections = client.list(&["connections"]).await?;
        let has_own = connections.iter().any(|it| it["id"] == old["connectionId"] && it["health"] != "revoked");
        let connection =
            self.connection.as_deref().or(old["connectionId"].as_str().filter(|_| has_own)).unwrap_or(vendor);
        let mut agents = Vec::new();
        for agent in &self.promote_for {
            agents.push(client.agent_id(agent).await?);
        }
        Ok(json!({
            "vendor": vendor,
            "name": name,
            "description": description.ok_or("a new tool needs --description")?,
            "inputSchema": schema.or(old.get("inputSchema").cloned()).unwrap_or(json!({ "type": "object" })),
            "files": files,
            "connectionId": client.connection_id(connection).await?,
            "testInput": test_input,
            "promoteFor": agents,
        }))
    }
}

async fn list(client: &Client) -> Result {
    client.show_list(
        &client.list(&["tools"]).await?,
        &[
            ("TOOL", &|tool| cell(&tool["tool"])),
            ("VERSION", &|tool| cell(&tool["version"])),
            ("LABEL", &|tool| cell(&tool["label"])),
            ("DESCRIPTION", &|tool| short(&tool["description"])),
        ],
        "No tools yet. Your agent can acquire one, or publish your own with `graft tool publish`.",
    );
    Ok(())
}

async fn versions(client: &Client, tool: &str) -> Result {
    client.show_list(
        &client.list(&["tools", tool, "versions"]).await?,
        &[
            ("VERSION", &|it| cell(&it["number"]) + if it["current"] == true { " (current)" } else { "" }),
            ("LABEL", &|it| cell(&it["label"])),
            ("PUBLISHED", &|it| time(&it["publishedAt"])),
            ("BY", &|it| if it["publishedBy"].is_null() { "you" } else { "an agent" }.to_owned()),
            ("DESCRIPTION", &|it| short(&it["description"])),
        ],
        "",
    );
    Ok(())
}

async fn source(client: &Client, tool: &str, version: Option<u32>) -> Result {
    let version = match version {
        Some(version) => version.to_string(),
        None => cell(&client.get(&["tools", tool]).await?["version"]),
    };
    let reply = client.get(&["tools", tool, "versions", &version]).await?;
    let content = |file: &Value| file["content"].as_str().unwrap_or_default().trim_end().to_owned();
    let text = match reply["files"].as_array().map_or(&[][..], Vec::as_slice) {
        [only] => content(only),
        files => files
            .iter()
            .map(|file| format!("==> {} <==\n{}\n", cell(&file["path"]), content(file)))
            .collect::<Vec<_>>()
            .join("\n"),
    };
    client.show(&reply, &text);
    Ok(())
}

async fn check(client: &Client, module: &Module) -> Result {
    let report = client.post(&["checks"], json!({ "files": module.files()?, "inputSchema": module.schema()? })).await?;
    let verdict = (report["ok"] == true).then(|| format!("The module passes, as {}.", cell(&report["label"])));
    let findings = diagnostics(&report["refusals"]).chain(diagnostics(&report["advice"]));
    client.show(&report, &findings.chain(verdict.clone()).collect::<Vec<_>>().join("\n"));
    verdict.map(drop).ok_or_else(|| "the check refused this module".into())
}
