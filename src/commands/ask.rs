//! `graft ask`.

use clap::Subcommand;
use graft_domain::Timestamp;
use graft_storage::Question;
use serde_json::{Value, json};

use super::card::{ask_of, card, state};
use super::limits::{self, Limits};
use super::{Client, Group, moment, prompt, watch};
use crate::error::Result;
use crate::output::{cell, remark, short, time};

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    ApiCommand(ApiCommand),
    /// Answer asks as they come
    Watch(watch::Watch),
}

#[derive(Subcommand)]
pub enum ApiCommand {
    /// List the open asks
    ///
    /// The calls of each agent and tool stand together.
    #[command(alias = "ls")]
    List {
        /// List the latest 100, settled ones too
        #[arg(long)]
        all: bool,
        /// Only this agent's asks, by name or id
        #[arg(long)]
        agent: Option<String>,
        /// Only this tool's asks, as <vendor>__<name>
        #[arg(long)]
        tool: Option<String>,
    },
    /// Show its card, state and result
    Show {
        /// The ask's id, as `graft ask list` shows it
        id: String,
    },
    /// Say yes, which sends the calls
    ///
    /// The calls of one agent and tool are answered all or none. Any secrets come from a prompt, or a line each on
    /// stdin. A sign-in at the vendor needs the console.
    Approve {
        /// The asks' ids, as `graft ask list` shows them
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Only these calls, and no later one
        #[arg(long, conflicts_with_all = ["only", "until", "uses"])]
        once: bool,
        #[command(flatten)]
        limits: Limits,
        /// Turn on Ask every time, so that the yes is for these calls alone
        #[arg(long)]
        ask_every_time: bool,
        /// Also let the agent build tools against the connection
        #[arg(long)]
        build: bool,
        /// The other agents that get a new connection too, between commas
        #[arg(long, value_delimiter = ',', value_name = "AGENTS")]
        share_with: Vec<String>,
        /// Give the agent this connection of yours, instead of a new one
        #[arg(long)]
        connection: Option<String>,
    },
    /// Say no
    #[command(alias = "deny")]
    Decline {
        /// The asks' ids, as `graft ask list` shows them
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Only these calls, and no later one
        #[arg(long, conflicts_with = "until")]
        once: bool,
        /// Refuse later calls until then: a span such as 2h, a date in UTC, or RFC 3339
        #[arg(long, value_name = "WHEN", value_parser = moment::future_end)]
        until: Option<Timestamp>,
        /// A reason, which the agent is told
        #[arg(long)]
        note: Option<String>,
    },
    /// Release calls held behind an unknown outcome
    ///
    /// The call whose outcome is unknown is not sent again.
    GoOn {
        /// The ask's id, as `graft ask list` shows it
        id: String,
    },
    /// Cancel approved, unsent calls
    Cancel {
        /// The asks' ids, as `graft ask list` shows them
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
}

pub async fn main(Group { command, json }: Group<Command>) -> Result {
    match command {
        Command::ApiCommand(command) => Group { command, json }.run(run).await,
        Command::Watch(_) if json => {
            Err("`watch` prints no JSON: a program can read the remote protocol itself".into())
        }
        Command::Watch(arguments) => watch::run(arguments).await,
    }
}

async fn run(command: ApiCommand, client: &Client) -> Result {
    match command {
        ApiCommand::List { all, agent, tool } => list(client, all, agent, tool).await?,
        ApiCommand::Show { id } => {
            let reply = client.get(&["asks", &id]).await?;
            client.show(&reply, &card(&reply)?);
        }
        ApiCommand::Approve { ids, once, limits, ask_every_time, build, share_with, connection } => {
            let mut agents = Vec::new();
            for agent in &share_with {
                agents.push(client.agent_id(agent).await?);
            }
            let connection = match connection {
                Some(name) => Some(client.connection_id(&name).await?),
                None => None,
            };
            let body_for = |ask: &Value| -> Result<Value> {
                let mut body = limits.for_call(&ask["input"])?;
                body["allow"] = true.into();
                body["once"] = once.into();
                body["askEveryTime"] = json!(ask_every_time.then_some(true));
                body["approveBuild"] = build.into();
                body["shareWith"] = json!(agents);
                body["connectionId"] = json!(connection);
                body["secrets"] = if connection.is_some() { Value::Null } else { secrets_for(ask)? };
                Ok(body)
            };
            answer(client, &ids, body_for).await?;
        }
        ApiCommand::Decline { ids, once, until, note } => {
            answer(client, &ids, |_| Ok(json!({ "allow": false, "once": once, "until": until, "note": note }))).await?;
        }
        ApiCommand::GoOn { id } => {
            let reply = client.post(&["asks", &id, "go-on"], json!({})).await?;
            client.show(&reply, "The calls that waited go on. The one with the unknown outcome is not sent again.");
        }
        ApiCommand::Cancel { ids } => {
            let (first, also) = ids.split_first().ok_or("name a call")?;
            let reply = client.post(&["asks", first, "cancel"], json!({ "also": also })).await?;
            client.show(&reply, &format!("Cancelled {} of {}.", cell(&reply["cancelled"]), ids.len()));
        }
    }
    Ok(())
}

async fn list(client: &Client, all: bool, agent: Option<String>, tool: Option<String>) -> Result {
    let agent = match agent {
        Some(name) => client.agent_id(&name).await?,
        None => String::new(),
    };
    let tool = tool.unwrap_or_default();
    let filters = [("state", if all { "" } else { "open" }), ("agentId", &agent), ("tool", &tool)];
    let asks = client.pages(&["asks"], &filters, if all { 100 } else { usize::MAX }).await?;
    show_table(client, &if all { asks } else { grouped(asks).concat() });
    Ok(())
}

/// Answers the calls of each agent and tool in one request, so that they get the answer all or none.
async fn answer(client: &Client, ids: &[String], body_for: impl Fn(&Value) -> Result<Value>) -> Result {
    let mut replies = Vec::new();
    for group in grouped(fetch(client, ids).await?) {
        let Some((first, also)) = group.split_first() else { continue };
        let mut body = body_for(first)?;
        body["also"] = also.iter().map(|ask| ask["id"].clone()).collect();
        let limits = limits::in_words(&body);
        let reply = client.post(&["asks", &cell(&first["id"]), "answer"], body).await.inspect_err(|_| {
            if !replies.is_empty() {
                let answered: Value = replies.iter().map(|ask: &Value| ask["id"].clone()).collect();
                remark(&format!("Only these were answered: {}.", cell(&answered)));
            }
        })?;
        if let Some(limits) = limits {
            remark(&format!("For later calls of {}: {limits}.", cell(&first["tool"])));
        }
        replies.push(reply);
        replies.extend(fetch(client, &also.iter().map(|ask| cell(&ask["id"])).collect::<Vec<_>>()).await?);
    }
    match &replies[..] {
        [reply] => client.show(reply, &card(reply)?),
        _ => show_table(client, &replies),
    }
    if replies.iter().any(|ask| ask["kind"] == "run" && ask["state"] == "approved") {
        remark("Graft sends each approved call in its turn. `graft ask show ID` shows how it went.");
    }
    Ok(())
}

async fn fetch(client: &Client, ids: &[String]) -> Result<Vec<Value>> {
    let mut asks = Vec::new();
    for id in ids {
        asks.push(client.get(&["asks", id.trim()]).await?);
    }
    Ok(asks)
}

/// Puts the calls of each agent and tool together, each once, in the order in which they were made.
fn grouped(asks: Vec<Value>) -> Vec<Vec<Value>> {
    let subject =
        |ask: &Value| (ask["agentId"].clone(), ask[if ask["kind"] == "run" { "toolId" } else { "id" }].clone());
    let mut groups: Vec<Vec<Value>> = Vec::new();
    for ask in asks {
        match groups.iter_mut().find(|group| group.first().map(subject) == Some(subject(&ask))) {
            Some(group) => group.push(ask),
            None => groups.push(vec![ask]),
        }
    }
    for group in &mut groups {
        group.sort_by(|one, other| one["id"].as_str().cmp(&other["id"].as_str()));
        group.dedup_by(|one, other| one["id"] == other["id"]);
    }
    groups
}

fn show_table(client: &Client, asks: &[Value]) {
    let subject = |ask: &Value| cell(ask.get("tool").unwrap_or(&ask["connection"]["displayName"]));
    client.show_list(
        asks,
        &[
            ("ID", &|ask| cell(&ask["id"])),
            ("AGENT", &|ask| cell(&ask["agentName"])),
            ("KIND", &|ask| cell(&ask["kind"])),
            ("ABOUT", &subject),
            ("LABEL", &|ask| cell(&ask["label"])),
            ("STATE", &state),
            ("ASKED", &|ask| time(&ask["askedAt"])),
            ("WRITES", &|ask| writes(&ask["preview"])),
            ("INPUT", &|ask| short(&ask["input"])),
        ],
        "Nothing is waiting for an answer.",
    );
}

/// How many writes a call would send, and whether a delete is among them.
fn writes(preview: &Value) -> String {
    let deletes = preview["writes"].as_array().into_iter().flatten().any(|write| write["method"] == "DELETE");
    let more = if preview["complete"] == false { " or more" } else { "" };
    format!("{}{more}{}", cell(&preview["writeCount"]), if deletes { ", with DELETE" } else { "" })
}

/// Prints the card before it asks for secrets, because the card names the hosts that they will go to.
fn secrets_for(reply: &Value) -> Result<Value> {
    let ask = ask_of(reply)?;
    if !matches!(ask.question, Question::Connect { .. } | Question::Credential { .. }) || reply["state"] != "open" {
        return Ok(Value::Null);
    }
    if ask.connection.scheme.signs_in() {
        return Err(format!("this needs a sign-in at the vendor: open {}", cell(&reply["url"])).into());
    }
    remark(&(card(reply)? + "\n"));
    prompt::scheme_secrets(&ask.connection.scheme)
}
