//! The signed-in person's channels, by what the server has recorded of each. No test message is sent.

use serde_json::Value;

use super::finding::{Check, Finding};
use super::session::Session;
use crate::error::Result;
use crate::output::{cell, time};

pub(super) struct Channels {
    pub findings: Vec<Finding>,
    /// This is absent if it could not be found out.
    pub has_working_bot: Option<bool>,
}

pub(super) async fn check(session: Option<&Session>) -> Channels {
    let Some(session) = session else {
        let findings = CHECKS.map(|name| Check::new(name).unchecked("This needs a sign-in."));
        return Channels { findings: findings.into(), has_working_bot: None };
    };
    let (bot, channels, wakes) =
        tokio::join!(session.get_optional("/telegram"), session.list("/channels"), wakes(session));
    let works = |bot: &Value| bot["state"] == "paired" && bot["problem"].is_null();
    let has_working_bot = bot.as_ref().ok().map(|bot| bot.as_ref().is_some_and(works));
    let results = [
        bot.map(|bot| bot.iter().map(telegram).collect()),
        channels.map(|channels| channels.iter().map(webhook_or_remote).collect()),
        wakes,
    ];
    let findings = CHECKS.into_iter().zip(results).flat_map(|(name, result)| match result {
        Ok(findings) if findings.is_empty() => vec![Check::new(name).ok("None is set up.")],
        Ok(findings) => findings,
        Err(error) => vec![Check::new(name).unchecked(format!("Its state could not be read: {error}"))],
    });
    Channels { findings: findings.collect(), has_working_bot }
}

pub(super) fn without_server() -> Vec<Finding> {
    CHECKS.map(|name| Check::new(name).needs_server()).into()
}

/// The pairing code is left out, because whoever has it can answer asks.
fn telegram(bot: &Value) -> Finding {
    let check = Check::of("telegram", &format!("@{}", cell(&bot["username"])));
    match (bot["problem"].as_str(), bot["state"].as_str()) {
        (Some(problem), _) => check.broken(
            problem,
            "If Telegram is out of reach, check the server's network and GRAFT_UPSTREAM_PROXY. If it refuses the bot, \
             give a new token or bot with `graft telegram add`.",
        ),
        (None, Some("paired")) => check.ok(format!("It is paired with {}.", cell(&bot["pairedWith"]))),
        (None, Some("pairing")) => check.warning(
            "It is not paired yet, so it sends no ask.",
            "Open the link that `graft telegram show` prints, and press Start.",
        ),
        (None, _) => check.broken(
            "It is not paired, and its code has expired.",
            "Run `graft telegram pair`, open the link, and press Start.",
        ),
    }
}

fn webhook_or_remote(channel: &Value) -> Finding {
    let check = Check::of("channel", &cell(&channel["name"]));
    let id = cell(&channel["id"]);
    if channel["kind"] == "webhook" {
        let mend = format!("Start the receiver, or correct its URL with `graft webhook edit {id} --url`.");
        return last_delivery(check, channel, &mend, &format!("graft webhook test {id}"));
    }
    match channel["connected"].as_bool() {
        Some(true) => check.ok("The remote adapter is connected."),
        // With several nodes it may be connected to another, so this is not certain to be broken.
        Some(false) => check.warning(
            "The remote adapter is not connected to this node.",
            "Start its program with its token, or remove it on the console's Channels page.",
        ),
        None => check.unchecked("The server does not say whether the remote adapter is connected."),
    }
}

async fn wakes(session: &Session) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for agent in session.list("/agents").await?.iter().filter(|agent| agent["revokedAt"].is_null()) {
        let id = cell(&agent["id"]);
        let wake = session.get(&format!("/agents/{id}")).await?["wake"].take();
        if !wake.is_null() {
            let mend = format!("Start the harness's gateway, or correct it with `graft agent wake {id} --url URL`.");
            let test = format!("graft agent wake {id} --test");
            findings.push(last_delivery(Check::of("wake", &cell(&agent["name"])), &wake, &mend, &test));
        }
    }
    Ok(findings)
}

/// Judges a webhook or a wake target by its latest try.
fn last_delivery(check: Check, target: &Value, mend: &str, test: &str) -> Finding {
    let origin = cell(&target["origin"]);
    let last = &target["lastDelivery"];
    let at = time(&last["at"]);
    match last["delivered"].as_bool() {
        Some(true) => check.ok(format!("{origin} took the last message, at {at}.")),
        Some(false) => check.broken(
            format!("The last message to {origin} failed, at {at}: {}", cell(&last["message"])),
            format!("{mend} Then run `{test}`."),
        ),
        None => check
            .unchecked(format!("Nothing has been sent to {origin} yet."))
            .with_remedy(format!("`{test}` sends a test message.")),
    }
}

const CHECKS: [&str; 3] = ["telegram", "channel", "wake"];
