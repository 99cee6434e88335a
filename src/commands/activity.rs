//! `graft activity`.

use clap::Args;
use graft_domain::{RequestLine, Timestamp};
use serde_json::Value;

use super::card::{body_line, outcome_facts};
use super::{login, moment};
use crate::error::Result;
use crate::output::{cell, exact, facts, time};

#[derive(Args)]
pub struct Activity {
    /// Show this one row, with its input, requests and result
    #[arg(conflicts_with_all = ["kind", "agent", "connection", "tool", "outcome", "since", "until"])]
    id: Option<String>,
    /// Only rows of this kind
    #[arg(long, value_parser = ["run", "ask", "answer"])]
    kind: Option<String>,
    /// Only this agent's rows, by name or id
    #[arg(long)]
    agent: Option<String>,
    /// Only this connection's rows, by name, vendor or id
    #[arg(long)]
    connection: Option<String>,
    /// Only this tool's rows, as <vendor>__<name>
    #[arg(long)]
    tool: Option<String>,
    /// Such as ok, write_refused, declined, or a failure's reason
    #[arg(long)]
    outcome: Option<String>,
    /// From then on: a span back from now such as 2h, a date in UTC, or RFC 3339
    #[arg(long, value_name = "WHEN", value_parser = moment::past_start)]
    since: Option<Timestamp>,
    /// Up to then; a date includes that day
    #[arg(long, value_name = "WHEN", value_parser = moment::past_end)]
    until: Option<Timestamp>,
    /// How many rows
    #[arg(long, short = 'n', default_value_t = 30)]
    limit: usize,
    /// Print the API's JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(wanted: Activity) -> Result {
    let client = login::client(wanted.json)?;
    if let Some(id) = &wanted.id {
        let row = client.get(&["activity", id]).await?;
        client.show(&row, &described(&row)?);
        return Ok(());
    }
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
    let outcome = wanted.outcome.unwrap_or_default();
    let [since, until] = [wanted.since, wanted.until].map(|at| at.map(|at| at.to_string()).unwrap_or_default());
    let filters = [
        ("kind", &*kind),
        ("tool", &tool),
        ("agentId", &agent),
        ("connectionId", &connection),
        ("outcome", &outcome),
        ("since", &since),
        ("until", &until),
    ];
    client.show_list(
        &client.pages(&["activity"], &filters, wanted.limit).await?,
        &[
            ("TIME", &|row| time(&row["at"])),
            ("AGENT", &|row| cell(&row["agentName"])),
            ("KIND", &|row| if row["dryRun"] == true { "dry run".to_owned() } else { cell(&row["kind"]) }),
            ("TOOL", &|row| cell(&row["tool"])),
            ("OUTCOME", &|row| cell(&row["outcome"])),
            ("CHANNEL", &|row| cell(&row["channel"])),
            ("ID", &|row| cell(&row["id"])),
        ],
        "No activity fits.",
    );
    Ok(())
}

fn described(row: &Value) -> Result<String> {
    let mut rows = vec![
        ("Time", time(&row["at"])),
        ("Kind", if row["dryRun"] == true { "dry run".to_owned() } else { cell(&row["kind"]) }),
        ("Agent", cell(&row["agentName"])),
        ("Connection", cell(&row["connectionName"])),
        ("Tool", cell(&row["tool"])),
        ("Version", cell(&row["version"])),
        ("Outcome", cell(&row["outcome"])),
        ("Client", cell(&row["client"])),
        ("Ask", cell(&row["askId"])),
        ("Channel", cell(&row["channel"])),
        ("Approved through", cell(&row["approval"]["channel"])),
    ];
    match &row["input"] {
        Value::Null => {}
        Value::String(start) if row["inputTruncated"] == true => rows.push(("The start of the input", exact(start))),
        input => rows.push(("Input", input.to_string())),
    }
    for request in serde_json::from_value::<Vec<RequestLine>>(row["requests"].clone())? {
        rows.push(("Request", request_line(&request)));
        if request.body_bytes > 0 {
            rows.push(("  Body", body_line(request.body.as_deref(), request.body_bytes)));
        }
    }
    rows.extend(outcome_facts(row));
    Ok(facts(rows))
}

/// The status comes first, so that no path or query can pass for one.
fn request_line(request: &RequestLine) -> String {
    let status = match (&request.not_sent, request.status) {
        (Some(why), _) => format!("not sent ({why})"),
        (None, Some(status)) => status.to_string(),
        (None, None) => "no reply".to_owned(),
    };
    let query = request.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
    exact(&format!("{status}: {} {}{}{query}", request.method, request.host, request.path))
}
