//! Builds every message that Graft sends to the model.

use graft_domain::{Setup, Wish};

use super::workshop::DryRun;
use crate::diagnostic::Diagnostic;

/// How to write a tool. It is the model's prompt, and what an agent is told when it has to write one by hand.
pub const GUIDE: &str = include_str!("guide.md");
const MAX_EVIDENCE_BYTES: usize = 3_000;
/// This is repeated after the docs, because a model may lose track of the system prompt after a long page.
const FORMAT_REMINDER: &str =
    "Reply with a `json` block that has name, description, inputSchema and testInput, then a `ts` block.";
const RETRY_REQUEST: &str = "Mend it, and reply again with both blocks in full.";

pub(super) fn system() -> String {
    let task = "You write the smallest tool that meets a goal against a vendor's HTTP API.";
    format!("{task}\n\n{GUIDE}\n{}", include_str!("reply_format.md"))
}

/// The first message. Of the connection it tells only the vendor and the hosts.
pub(super) fn opening(wish: &Wish, connection: &Setup, docs: Option<&str>) -> String {
    let mut text = format!("Vendor: {}\nPrimary host and base path: {}\n", connection.vendor, connection.primary_host);
    if !connection.hosts.is_empty() {
        text += &format!("Other hosts: {}\n", connection.hosts.join(", "));
    }
    text +=
        &format!("\n{}\n\nGoal: {}\n", docs.unwrap_or("There are no docs. Use what you know of this API."), wish.goal);
    text.extend(wish.hints.as_ref().map(|hints| format!("Hints: {hints}\n")));
    text + "\n" + FORMAT_REMINDER
}

pub(super) fn page(url: &str, content: &str) -> String {
    format!("Docs from {url}\n{}", data(content))
}

pub(super) fn malformed(fault: &str) -> String {
    format!("Your reply could not be used. {fault} {RETRY_REQUEST}")
}

pub(super) fn refused(refusals: &[Diagnostic]) -> String {
    let lines = refusals.iter().take(10).map(|refusal| format!("- {refusal}\n"));
    format!("The check refused the module.\n{}{RETRY_REQUEST}", lines.collect::<String>())
}

pub(super) fn failed(fault: &str, run: &DryRun) -> String {
    let mut evidence = String::new();
    for request in run.requests.iter().take(10) {
        let status = request.status.map_or_else(|| "not sent, or no reply".into(), |status| status.to_string());
        evidence += &format!("{} {}{} -> {status}\n", request.method, request.host, request.path);
    }
    match &run.result {
        Ok(result) => evidence += &format!("Result: {result}"),
        Err(failure) => evidence += &serde_json::to_string(failure).unwrap_or_default(),
    }
    evidence.truncate(evidence.floor_char_boundary(MAX_EVIDENCE_BYTES));
    format!("{fault}\n{}\n{RETRY_REQUEST}", data(&evidence))
}

/// The feedback without its request to try again, for a job's report.
pub(super) fn without_request(feedback: &str) -> &str {
    feedback.trim_end_matches(RETRY_REQUEST).trim_end()
}

/// Wraps outside text in `<data>` tags, and escapes any `</data` in it so that it cannot end the block.
fn data(text: &str) -> String {
    let mut marked = String::from("<data>\n");
    for piece in text.trim().split_inclusive("</") {
        let closes = piece.trim_start().get(..4).is_some_and(|name| name.eq_ignore_ascii_case("data"));
        if closes && marked.ends_with("</") {
            marked.insert(marked.len() - 1, '\\');
        }
        marked += piece;
    }
    marked + "\n</data>"
}
