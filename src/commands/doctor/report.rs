//! Prints the findings.

use serde_json::json;

use super::finding::{Finding, Status};
use crate::error::Result;
use crate::output::{say, say_json};

/// Fails if something is broken, which gives the exit status 1.
pub(super) fn print(findings: &[Finding], as_json: bool) -> Result {
    let count = |status| findings.iter().filter(|finding| finding.status == status).count();
    let broken = count(Status::Broken);
    let others = format!("Warnings: {}. Not checked: {}.", count(Status::Warning), count(Status::Unchecked));
    if as_json {
        say_json(&json!({ "broken": broken, "checks": findings }));
    } else {
        findings.iter().for_each(|finding| say(&lines(finding)));
        say(&if broken == 0 { format!("\nNothing was found broken. {others}") } else { String::new() });
    }
    if broken == 0 { Ok(()) } else { Err(format!("Broken: {broken}. {others}").into()) }
}

fn lines(Finding { check, status, message, remedy }: &Finding) -> String {
    let status = match status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Broken => "BROKEN",
        Status::Unchecked => "not checked",
    };
    let subject = check.subject.as_ref().map(|subject| format!(" \"{subject}\"")).unwrap_or_default();
    let remedy = remedy.as_ref().map(|remedy| format!("\n{:13}-> {remedy}", "")).unwrap_or_default();
    format!("{status:13}{}{subject}: {message}{remedy}", check.name)
}
