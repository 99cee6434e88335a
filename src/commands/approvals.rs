//! The lists of what a person has said about one agent's tools.

use graft_storage::{Clock, Timestamp};
use serde_json::Value;

use super::{Client, limits};
use crate::error::Result;
use crate::output::{cell, time};

/// Lists each tool with what a call on its default connection would do.
pub(super) async fn list(client: &Client, agent: &str) -> Result {
    client.show_list(
        &client.list(&["agents", &client.agent_id(agent).await?, "approvals"]).await?,
        &[("TOOL", &|row| cell(&row["tool"])), ("STANDING", &standing)],
        "Nothing has been approved or declined for this agent.",
    );
    Ok(())
}

pub(super) async fn list_yeses(client: &Client, agent: &str) -> Result {
    let mut yeses = Vec::new();
    for row in client.list(&["agents", &client.agent_id(agent).await?, "approvals"]).await? {
        for mut yes in row["yeses"].as_array().into_iter().flatten().filter(|yes| yes.is_object()).cloned() {
            yes["tool"] = row["tool"].clone();
            yeses.push(yes);
        }
    }
    let connections = client.list(&["connections"]).await?;
    let connection = |yes: &Value| {
        let found = connections.iter().find(|connection| connection["id"] == yes["connectionId"]);
        cell(found.map_or(&yes["connectionId"], |connection| &connection["displayName"]))
    };
    client.show_list(
        &yeses,
        &[
            ("ID", &|yes| cell(&yes["id"])),
            ("TOOL", &|yes| cell(&yes["tool"])),
            ("VERSION", &|yes| cell(&yes["version"])),
            ("CONNECTION", &connection),
            ("LIMITS", &|yes| limits::in_words(yes).unwrap_or_else(|| "none".to_owned())),
        ],
        "This agent has no standing yes.",
    );
    Ok(())
}

fn standing(row: &Value) -> String {
    let no = &row["no"];
    let ends = no["until"].as_str().and_then(|until| until.parse::<Timestamp>().ok());
    // A no is shown even if the default connection cannot be used, because it holds on every connection.
    if row["nextCall"] == "declined" || (no.is_object() && ends.is_none_or(|ends| Clock::system().now() < ends)) {
        return if ends.is_some() { format!("no, until {}", time(&no["until"])) } else { "no".to_owned() };
    }
    let words = match row["nextCall"].as_str().unwrap_or_default() {
        "agent_revoked" => "refused: the agent is revoked",
        "out_of_scope" => "refused: its connection is out of scope",
        "wrong_vendor" => "refused: its connection is to another vendor",
        "connection_revoked" => "refused: its connection is revoked",
        "runs_as_read" => "runs: it only reads",
        "runs_under_yes" => "yes",
        "runs_with_some_inputs" => "yes, for some inputs",
        "asks_every_time" => "asks every time",
        "asks_as_yes_ended" => "asks: the yes has run out",
        "asks_as_yes_is_for_another_connection" => "asks: the yes is for another connection",
        "asks_as_yes_is_for_other_code" => "asks: the yes is for another version",
        _ => return cell(&row["nextCall"]),
    };
    words.to_owned()
}
