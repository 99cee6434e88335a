//! An ask's card for the terminal, with what has become of its call.

use graft_adapters::headline;
use graft_storage::{Ask, Label, PlannedWrite, Preview, Question, RunFacts};
use serde_json::{Value, json};

use super::connection::setup_facts;
use crate::error::Result;
use crate::output::{cell, exact, facts, time};

type Rows = Vec<(&'static str, String)>;

/// Reads the ask from the API's reply. The reply's `call` is left out, because it has a shape of its own.
pub(super) fn ask_of(reply: &Value) -> Result<Ask> {
    let fields = reply.as_object().into_iter().flatten().filter(|(name, _)| *name != "call");
    Ok(serde_json::from_value(fields.map(|(name, value)| (name.clone(), value.clone())).collect())?)
}

pub(super) fn card(reply: &Value) -> Result<String> {
    let ask = ask_of(reply)?;
    let mut rows = setup_facts(&ask.connection);
    if let Some(run) = ask.run() {
        // The answer may have been given once, or may have turned Ask every time on or off.
        let answered = ask.settlement.as_ref().filter(|settlement| settlement.channel.is_some());
        rows.extend(run_facts(run, answered.map_or(run.ask_every_time, |settlement| settlement.one_call)));
        rows.extend(preview_facts(&run.preview));
    }
    if let Question::Replace(new) = &ask.question {
        rows.extend([
            ("Replaces", format!("version {} ({})", new.version, new.current_label)),
            ("Whose yes it voids", cell(&json!(new.approved_for))),
            ("Risk of the new code", new.label.to_string()),
            ("Description", format!("({}) {}", new.author.mark(), cell(&json!(new.description)))),
        ]);
    }
    let like = reply["likeConnections"].as_array().into_iter().flatten();
    rows.extend(like.map(|it| {
        ("You already have", format!("{}: approve with --connection {}", cell(&it["displayName"]), cell(&it["id"])))
    }));
    rows.extend([
        ("Goal, in the agent's words", cell(&reply["goal"])),
        ("Reason, in the agent's words", cell(&reply["reason"])),
        ("Adds the hosts", cell(&reply["addedHosts"])),
        ("Adds the scopes", cell(&reply["addedScopes"])),
        ("Asked", time(&reply["askedAt"])),
        ("Expires", time(&reply["expiresAt"])),
        ("State", state(reply)),
        ("Answered through", cell(&reply["settlement"]["channel"])),
        ("Note", cell(&reply["settlement"]["note"])),
    ]);
    rows.extend(call_facts(&reply["call"]));
    rows.push(("Page", cell(&reply["url"])));
    Ok(format!("{}\n\n{}", cell(&json!(headline(&ask))), facts(rows)))
}

/// The ask's state, and after a yes its call's too.
pub(super) fn state(reply: &Value) -> String {
    let call = &reply["call"];
    let progress = match call["state"].as_str() {
        Some(_) if reply["state"] != "approved" => return cell(&reply["state"]),
        None => return cell(&reply["state"]),
        Some("queued") if call["hold"].is_object() => "held".to_owned(),
        Some("unknown") => "outcome unknown".to_owned(),
        Some("done") if call["writesRefused"] != 0 => "write refused".to_owned(),
        Some(_) => cell(&call["state"]),
    };
    format!("approved, {progress}")
}

/// The `result` or the `failure` of a call or of a row of activity.
pub(super) fn outcome_facts(run: &Value) -> Rows {
    let result = run.get("result").map(|result| ("Result, from the tool", result.to_string()));
    let failure =
        run.get("failure").map(|it| ("Failure", format!("{}: {}", cell(&it["reason"]), cell(&it["message"]))));
    result.into_iter().chain(failure).collect()
}

/// A request's body on one line. It says how much of the body was not kept.
pub(super) fn body_line(body: Option<&str>, size: usize) -> String {
    match body.unwrap_or_default() {
        body if body.len() >= size => exact(body),
        "" => format!("(a body of {size} bytes that is not text)"),
        body => format!("(the start of a body of {size} bytes) {}", exact(body)),
    }
}

fn run_facts(run: &RunFacts, one_call: bool) -> Rows {
    let risk = match run.methods.label() {
        Label::Destructive => "destructive: it can delete or overwrite data".to_owned(),
        label => label.to_string(),
    };
    vec![
        ("Risk", risk + if run.methods.any { "; it may send any method" } else { "" }),
        ("Version", run.version.to_string()),
        ("You last approved version", cell(&json!(run.last_approved_version.filter(|last| *last != run.version)))),
        ("It asks because", cell(&json!(run.asks_because))),
        ("Description", format!("({}) {}", run.author.mark(), cell(&json!(run.description)))),
        ("Input", run.input.to_string()),
        ("An answer covers", if one_call { "this call" } else { "this call and later ones" }.to_owned()),
    ]
}

fn preview_facts(preview: &Preview) -> Rows {
    let mut count = preview.write_count.to_string();
    if preview.writes.len() < preview.write_count {
        count += &format!(", of which {} are shown", preview.writes.len());
    }
    if !preview.complete {
        count += "; the dry run did not see all of the call, so it may send more";
    }
    let mut rows = vec![("Writes", count), ("The dry run failed", cell(&json!(preview.failure)))];
    let mut writes: Vec<_> = preview.writes.iter().collect();
    writes.sort_by_key(|write| !write.is_delete());
    rows.extend(writes.into_iter().map(|write| ("It would send", write_line(write))));
    rows
}

fn write_line(write: &PlannedWrite) -> String {
    let request = exact(&format!("{} {}", write.method, write.url));
    format!("{request} {}", body_line(write.body.as_deref(), write.body_bytes))
}

fn call_facts(call: &Value) -> Rows {
    let mut rows = Vec::new();
    let hold = &call["hold"];
    let cause = cell(&hold["askId"]);
    if hold["reason"] == "rate_limited" {
        rows.push(("Hold", format!("the vendor asked for a pause until {}", time(&hold["until"]))));
    } else if hold.is_object() {
        let advice = format!("a write got no reply: check at the vendor, then run `graft ask go-on {cause}`");
        rows.push(("Hold", advice));
    }
    if call["activityId"].is_string() {
        let sent =
            format!("{}, of which the vendor refused {}", cell(&call["writesSent"]), cell(&call["writesRefused"]));
        rows.push(("Writes sent", sent));
        rows.push(("Its requests", format!("graft activity {}", cell(&call["activityId"]))));
    }
    if call["answerStands"] == false {
        rows.push(("Since then", "the answer no longer holds for later calls".to_owned()));
    }
    rows.extend([("Withdrawn", cell(&call["withdrawn"])), ("Asked again as", cell(&call["askedAgain"]))]);
    rows.extend(outcome_facts(call));
    rows
}
