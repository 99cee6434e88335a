//! `graft ask`.

use clap::Subcommand;
use graft_adapters::headline;
use graft_domain::text::visible;
use graft_storage::{Ask, Label, PlannedWrite, Question, RunFacts};
use serde_json::{Value, json};

use super::connection::setup_facts;
use super::{Client, Group, prompt, watch};
use crate::error::Result;
use crate::output::{cell, facts, remark, time};

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    ApiCommand(ApiCommand),
    /// Show asks as they come, and answer them here
    Watch(watch::Watch),
}

#[derive(Subcommand)]
pub enum ApiCommand {
    /// List the open asks
    #[command(alias = "ls")]
    List {
        /// List the latest 100, settled ones too
        #[arg(long)]
        all: bool,
    },
    /// Show an ask's card
    Show { id: String },
    /// Say yes; any secrets come from a prompt, or a line each on stdin
    Approve {
        id: String,
        /// Turn on Ask every time, so that the yes is for this call alone
        #[arg(long)]
        ask_every_time: bool,
        /// Also let the agent build tools against the connection
        #[arg(long)]
        build: bool,
    },
    /// Say no
    #[command(alias = "deny")]
    Decline {
        id: String,
        /// For the agent
        #[arg(long)]
        note: Option<String>,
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
    let approves = matches!(command, ApiCommand::Approve { .. });
    let reply = match command {
        ApiCommand::List { all } => return list(client, all).await,
        ApiCommand::Show { id } => client.get(&["asks", &id]).await?,
        ApiCommand::Approve { id, ask_every_time, build } => {
            let secrets = secrets_for(&client.get(&["asks", &id]).await?)?;
            let switch = ask_every_time.then_some(true);
            let body = json!({ "allow": true, "askEveryTime": switch, "approveBuild": build, "secrets": secrets });
            client.post(&["asks", &id, "answer"], body).await?
        }
        ApiCommand::Decline { id, note } => {
            client.post(&["asks", &id, "answer"], json!({ "allow": false, "note": note })).await?
        }
    };
    client.show(&reply, &card(&reply)?);
    if approves && reply["settlement"]["callWaiting"] == false {
        remark("No call was waiting, so nothing has run yet. Tell the agent to go on.");
    }
    Ok(())
}

async fn list(client: &Client, all: bool) -> Result {
    let (state, most) = if all { ("", 100) } else { ("open", usize::MAX) };
    let subject = |ask: &Value| cell(ask.get("tool").unwrap_or(&ask["connection"]["displayName"]));
    client.show_list(
        &client.pages(&["asks"], &[("state", state)], most).await?,
        &[
            ("ID", &|ask| cell(&ask["id"])),
            ("AGENT", &|ask| cell(&ask["agentName"])),
            ("KIND", &|ask| cell(&ask["kind"])),
            ("ABOUT", &subject),
            ("LABEL", &|ask| cell(&ask["label"])),
            ("STATE", &|ask| cell(&ask["state"])),
            ("ASKED", &|ask| time(&ask["askedAt"])),
        ],
        "Nothing is waiting for an answer.",
    );
    Ok(())
}

/// Prints the card before it asks for secrets, because the card names the hosts that they will go to.
fn secrets_for(reply: &Value) -> Result<Value> {
    let ask: Ask = serde_json::from_value(reply.clone())?;
    if !matches!(ask.question, Question::Connect { .. } | Question::Credential { .. }) || reply["state"] != "open" {
        return Ok(Value::Null);
    }
    if ask.connection.scheme.signs_in() {
        return Err(format!("this needs a sign-in at the vendor: open {}", cell(&reply["url"])).into());
    }
    remark(&(card(reply)? + "\n"));
    prompt::named_secrets(ask.connection.scheme.secret_names())
}

fn card(reply: &Value) -> Result<String> {
    let ask: Ask = serde_json::from_value(reply.clone())?;
    let mut rows = setup_facts(&ask.connection);
    if let Some(run) = ask.run() {
        // The answer may have turned Ask every time on or off.
        let answered = ask.settlement.as_ref().filter(|settlement| settlement.channel.is_some());
        rows.extend(run_facts(run, answered.map_or(run.ask_every_time, |settlement| settlement.one_call)));
    }
    rows.extend([
        ("Goal, in the agent's words", cell(&reply["goal"])),
        ("Reason, in the agent's words", cell(&reply["reason"])),
        ("Adds the hosts", cell(&reply["addedHosts"])),
        ("Adds the scopes", cell(&reply["addedScopes"])),
        ("Asked", time(&reply["askedAt"])),
        ("Expires", time(&reply["expiresAt"])),
        ("State", ask.state.to_string()),
        ("Answered through", cell(&reply["settlement"]["channel"])),
        ("Note", cell(&reply["settlement"]["note"])),
        ("Page", cell(&reply["url"])),
    ]);
    Ok(format!("{}\n\n{}", cell(&json!(headline(&ask))), facts(rows)))
}

fn run_facts(run: &RunFacts, one_call: bool) -> Vec<(&'static str, String)> {
    let risk = match run.methods.label() {
        Label::Destructive => "destructive: it can delete or overwrite data".to_owned(),
        label => label.to_string(),
    };
    let mut rows = vec![
        ("Risk", risk + if run.methods.any { "; it may send any method" } else { "" }),
        ("Version", run.version.to_string()),
        ("You last approved version", cell(&json!(run.last_approved_version.filter(|last| *last != run.version)))),
        ("Written by the agent's model", cell(&json!(run.description))),
        ("Input", run.input.to_string()),
        ("An answer covers", if one_call { "this call" } else { "this call and later ones" }.to_owned()),
        ("The dry run failed", cell(&json!(run.preview.failure))),
    ];
    rows.extend(run.preview.writes.iter().map(|write| ("It would send", write_line(write))));
    if run.preview.writes.is_empty() && run.preview.failure.is_none() {
        rows.push(("It would send", "no write in a dry run; the real call still may".to_owned()));
    }
    rows
}

/// One line, which keeps the body's spaces and says what the dry run did not keep of it.
fn write_line(write: &PlannedWrite) -> String {
    let body = write.body.as_deref().unwrap_or_default();
    let size = write.body_bytes;
    let unshown = match body {
        _ if body.len() >= size => String::new(),
        "" => format!("(a body of {size} bytes that is not text)"),
        _ => format!("(the start of a body of {size} bytes) "),
    };
    let line = format!("{} {} {unshown}{body}", write.method, write.url);
    visible(&line).replace('\r', "<U+000D>").replace('\n', "<U+000A>")
}
