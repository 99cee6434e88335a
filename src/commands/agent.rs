//! `graft agent`.

use clap::{Args, Subcommand};
use graft_domain::Timestamp;
use serde_json::{Value, json};

use super::limits::{self, Limits};
use super::{Client, approvals, moment, wake};
use crate::error::Result;
use crate::output::{cell, facts, short, time};

#[derive(Subcommand)]
pub enum Command {
    /// List your agents
    #[command(alias = "ls")]
    List,
    /// Create an agent
    ///
    /// It prints the token, once.
    #[command(alias = "add")]
    Create {
        /// What cards and lists call it
        name: String,
        /// The program that it runs in, which decides how asks reach you
        #[arg(long, ignore_case = true, value_parser = ["hermes", "openclaw", "other"], default_value = "other")]
        harness: String,
        #[command(flatten)]
        access: Access,
    },
    /// Show its settings
    Show {
        /// The agent's name or id
        agent: String,
    },
    /// Change its settings
    Edit {
        /// The agent's name or id
        agent: String,
        /// What cards and lists call it
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        access: Access,
    },
    /// Set or test waking
    ///
    /// Graft then tells the harness when you answer after the call has stopped waiting, so that the agent goes on.
    Wake(wake::Wake),
    /// Replace its token
    ///
    /// The old one stops at once.
    Rotate {
        /// The agent's name or id
        agent: String,
    },
    /// End it for good
    ///
    /// Its token stops, and its asks close.
    Revoke {
        /// The agent's name or id
        agent: String,
    },
    /// Revoke and unlist it
    ///
    /// Activity keeps its name.
    #[command(alias = "rm")]
    Delete {
        /// The agent's name or id
        agent: String,
    },
    /// List its OAuth clients
    Clients {
        /// The agent's name or id
        agent: String,
    },
    /// Revoke an OAuth client
    ///
    /// It also cancels the agent's approved calls that have not been sent.
    RevokeClient {
        /// The agent's name or id
        agent: String,
        /// As `graft agent clients` lists it
        id: String,
    },
    /// List your answers for each tool
    Approvals {
        /// The agent's name or id
        agent: String,
    },
    /// List its standing yeses
    ///
    /// Each has its id and its limits.
    Yeses {
        /// The agent's name or id
        agent: String,
    },
    /// Approve a tool ahead
    ///
    /// The yes is for the tool's current version.
    Approve {
        #[command(flatten)]
        of: AgentTool,
        /// The connection that the yes is for [default: the tool's own]
        #[arg(long)]
        connection: Option<String>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Decline a tool ahead
    ///
    /// This also stops a tool that only reads.
    #[command(alias = "deny")]
    Decline {
        #[command(flatten)]
        of: AgentTool,
        /// Refuse its calls until then: a span such as 2h, a date in UTC, or RFC 3339
        #[arg(long, value_name = "WHEN", value_parser = moment::future_end)]
        until: Option<Timestamp>,
        /// A reason, which the agent is told
        #[arg(long)]
        note: Option<String>,
    },
    /// Take back a tool's answers
    ///
    /// Every yes and no goes, so that the tool asks again.
    Withdraw {
        #[command(flatten)]
        of: AgentTool,
        /// Take back only the yes with this id, which `graft agent yeses` lists
        #[arg(value_name = "YES_ID")]
        yes: Option<String>,
    },
    /// Make a tool always ask
    AskEveryTime {
        #[command(flatten)]
        of: AgentTool,
        /// Whether it holds from now on
        #[arg(ignore_case = true, value_parser = ["on", "off"])]
        switch: String,
    },
    /// Give or withdraw the build approval
    ///
    /// With it, the agent may acquire and publish tools against the connection.
    Build {
        /// The agent's name or id
        agent: String,
        /// The connection's name, vendor or id
        connection: String,
        /// Whether it holds from now on
        #[arg(ignore_case = true, value_parser = ["on", "off"])]
        switch: String,
    },
    /// List its working set
    ///
    /// These are the tools in the agent's own tool list.
    Tools {
        /// The agent's name or id
        agent: String,
    },
    /// Add to its working set
    Promote(AgentTool),
    /// Remove from its working set
    Demote(AgentTool),
}

#[derive(Args)]
pub struct Access {
    /// Which asks it may show as a card in the harness
    #[arg(long, ignore_case = true, value_parser = ["all", "not-destructive", "off"])]
    cards: Option<String>,
    /// `all`, `none`, or the connections that it may use, between commas
    #[arg(long, value_delimiter = ',')]
    scope: Vec<String>,
}

#[derive(Args)]
pub struct AgentTool {
    /// The agent's name or id
    agent: String,
    /// The tool, as <vendor>__<name>
    tool: String,
}

pub async fn run(command: Command, client: &Client) -> Result {
    let (reply, words) = match command {
        Command::List => return list(client).await,
        Command::Wake(wanted) => return wake::run(client, wanted).await,
        Command::Approvals { agent } => return approvals::list(client, &agent).await,
        Command::Yeses { agent } => return approvals::list_yeses(client, &agent).await,
        Command::Tools { agent } => return working_set(client, &agent).await,
        Command::Clients { agent } => return oauth_clients(client, &agent).await,
        Command::RevokeClient { agent, id } => {
            let path = ["agents", &client.agent_id(&agent).await?, "grants", id.trim()];
            (client.delete(&path).await?, format!("That client can no longer act as {agent}."))
        }
        Command::Create { name, harness, access } => {
            let mut body = access.body(client, Some(name)).await?;
            body["harness"] = harness.to_lowercase().into();
            with_token(client.post(&["agents"], body).await?)
        }
        Command::Show { agent } => {
            described(client, client.get(&["agents", &client.agent_id(&agent).await?]).await?).await?
        }
        Command::Edit { agent, name, access } => {
            let id = client.agent_id(&agent).await?;
            let body = access.body(client, name).await?;
            described(client, client.patch(&["agents", &id], body).await?).await?
        }
        Command::Rotate { agent } => {
            with_token(client.post(&["agents", &client.agent_id(&agent).await?, "token"], json!({})).await?)
        }
        Command::Revoke { agent } => {
            let path = ["agents", &client.agent_id(&agent).await?, "revoke"];
            (client.post(&path, json!({})).await?, format!("Revoked {agent}."))
        }
        Command::Delete { agent } => {
            (client.delete(&["agents", &client.agent_id(&agent).await?]).await?, format!("Deleted {agent}."))
        }
        Command::Approve { of: AgentTool { agent, tool }, connection, limits } => {
            let mut body = limits.for_schema(&client.get(&["tools", &tool]).await?["inputSchema"])?;
            if let Some(connection) = connection {
                body["connectionId"] = client.connection_id(&connection).await?.into();
            }
            let words = format!("{agent} may run this version of {tool} without asking{}.", limits_clause(&body));
            (client.put(&["agents", &client.agent_id(&agent).await?, "approvals", &tool], body).await?, words)
        }
        Command::Decline { of: AgentTool { agent, tool }, until, note } => {
            let body = json!({ "allow": false, "until": until, "note": note });
            let words = format!("{agent} may not run {tool}{}.", limits_clause(&body));
            (client.put(&["agents", &client.agent_id(&agent).await?, "approvals", &tool], body).await?, words)
        }
        Command::Withdraw { of: AgentTool { agent, tool }, yes: Some(yes) } => {
            let path = ["agents", &client.agent_id(&agent).await?, "approvals", &tool, "yeses", &yes];
            (client.delete(&path).await?, format!("That yes to {tool} is withdrawn for {agent}."))
        }
        Command::Withdraw { of: AgentTool { agent, tool }, yes: None } => {
            let path = ["agents", &client.agent_id(&agent).await?, "approvals", &tool];
            (client.delete(&path).await?, format!("{tool} will ask again for {agent}."))
        }
        Command::AskEveryTime { of: AgentTool { agent, tool }, switch } => {
            let path = ["agents", &client.agent_id(&agent).await?, "approvals", &tool, "ask-every-time"];
            let reply = client.put(&path, json!({ "on": switch.eq_ignore_ascii_case("on") })).await?;
            (reply, format!("Ask every time is {switch} for {agent} and {tool}."))
        }
        Command::Build { agent, connection, switch } => {
            let path = [
                "agents",
                &client.agent_id(&agent).await?,
                "build-approvals",
                &client.connection_id(&connection).await?,
            ];
            match switch.eq_ignore_ascii_case("on") {
                true => (client.put(&path, json!({})).await?, format!("{agent} may build tools against {connection}.")),
                false => (client.delete(&path).await?, format!("{agent} has to ask to build against {connection}.")),
            }
        }
        Command::Promote(AgentTool { agent, tool }) => {
            let path = ["agents", &client.agent_id(&agent).await?, "working-set", &tool];
            (client.put(&path, json!({})).await?, format!("Promoted {tool} for {agent}."))
        }
        Command::Demote(AgentTool { agent, tool }) => {
            let path = ["agents", &client.agent_id(&agent).await?, "working-set", &tool];
            (client.delete(&path).await?, format!("Demoted {tool} for {agent}."))
        }
    };
    client.show(&reply, &words);
    Ok(())
}

impl Access {
    async fn body(self, client: &Client, name: Option<String>) -> Result<Value> {
        let mut ids = Vec::new();
        let scope = match &self.scope[..] {
            [] => Value::Null,
            [word] if word.eq_ignore_ascii_case("all") => json!("all"),
            [word] if word.eq_ignore_ascii_case("none") => json!([]),
            connections => {
                for connection in connections {
                    ids.push(client.connection_id(connection).await?);
                }
                json!(ids)
            }
        };
        Ok(json!({ "name": name, "cards": self.cards.map(|cards| cards.to_lowercase()), "scope": scope }))
    }
}

async fn list(client: &Client) -> Result {
    let connections = client.list(&["connections"]).await?;
    client.show_list(
        &client.list(&["agents"]).await?,
        &[
            ("NAME", &|agent| cell(&agent["name"])),
            ("HARNESS", &|agent| cell(&agent["harness"])),
            ("CARDS", &|agent| cell(&agent["cards"])),
            ("SCOPE", &|agent| short(&named(&agent["scope"], &connections))),
            ("STATE", &|agent| if agent["revokedAt"].is_null() { "active" } else { "revoked" }.to_owned()),
            ("ID", &|agent| cell(&agent["id"])),
        ],
        "No agents yet. Create one with `graft agent create NAME`.",
    );
    Ok(())
}

async fn working_set(client: &Client, agent: &str) -> Result {
    client.show_list(
        &client.list(&["agents", &client.agent_id(agent).await?, "working-set"]).await?,
        &[
            ("TOOL", &|tool| cell(&tool["tool"])),
            ("LABEL", &|tool| cell(&tool["label"])),
            ("USED", &|tool| time(&tool["usedAt"])),
            ("DESCRIPTION", &|tool| short(&tool["description"])),
        ],
        "No tool is promoted. Add one with `graft agent promote AGENT TOOL`.",
    );
    Ok(())
}

async fn oauth_clients(client: &Client, agent: &str) -> Result {
    client.show_list(
        &client.list(&["agents", &client.agent_id(agent).await?, "grants"]).await?,
        &[
            ("ID", &|grant| cell(&grant["id"])),
            ("ALLOWED", &|grant| time(&grant["createdAt"])),
            ("RENEWED", &|grant| time(&grant["refreshedAt"])),
            ("RETURNED TO", &|grant| cell(&grant["redirectUri"])),
            ("CALLS ITSELF", &|grant| cell(&grant["clientName"])),
        ],
        "No OAuth client is signed in as this agent.",
    );
    Ok(())
}

async fn described(client: &Client, agent: Value) -> Result<(Value, String)> {
    let connections = client.list(&["connections"]).await?;
    let words = facts([
        ("Name", cell(&agent["name"])),
        ("Id", cell(&agent["id"])),
        ("Harness", cell(&agent["harness"])),
        ("Cards", cell(&agent["cards"])),
        ("Scope", cell(&named(&agent["scope"], &connections))),
        ("May build against", cell(&named(&agent["buildApprovals"], &connections))),
        ("Woken at", cell(&agent["wake"]["origin"])),
        ("Created", time(&agent["createdAt"])),
        ("Revoked", time(&agent["revokedAt"])),
    ]);
    Ok((agent, words))
}

fn limits_clause(body: &Value) -> String {
    limits::in_words(body).map(|words| format!(": {words}")).unwrap_or_default()
}

fn with_token(agent: Value) -> (Value, String) {
    let rows = [("Name", "name"), ("Id", "id"), ("MCP URL", "mcpUrl"), ("Token", "token")];
    let words = facts(rows.map(|(label, field)| (label, cell(&agent[field]))));
    (agent, words + "\n\nThe token is shown only this once. The harness sends it as `Authorization: Bearer TOKEN`.")
}

/// A scope, or a list of connection ids, in names.
fn named(ids: &Value, connections: &[Value]) -> Value {
    let name = |id: &Value| connections.iter().find(|it| it["id"] == *id).map_or(id, |it| &it["displayName"]).clone();
    match ids.as_array() {
        Some(ids) if ids.is_empty() => json!("none"),
        Some(ids) => ids.iter().map(name).collect(),
        None if ids["allBut"].is_array() => json!(format!("all but {}", cell(&named(&ids["allBut"], connections)))),
        None => ids.clone(),
    }
}
