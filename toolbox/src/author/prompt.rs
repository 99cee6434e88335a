//! All that Graft says to the model.

use graft_domain::{Setup, Wish};

use super::{DryRun, GUIDE};
use crate::check::Diagnostic;

const MAX_EVIDENCE_BYTES: usize = 3_000;
/// Repeated after the docs, which leave the system prompt far behind.
const FORM: &str =
    "Reply with a `json` block that has name, description, inputSchema and testInput, then a `ts` block.";
const AGAIN: &str = "Mend it, and reply again with both blocks in full.";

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
    text + "\n" + FORM
}

pub(super) fn page(url: &str, content: &str) -> String {
    format!("Docs from {url}\n{}", data(content))
}

pub(super) fn malformed(fault: &str) -> String {
    format!("Your reply could not be used. {fault} {AGAIN}")
}

pub(super) fn refused(refusals: &[Diagnostic]) -> String {
    let lines = refusals.iter().take(10).map(|refusal| format!("- {refusal}\n"));
    format!("The check refused the module.\n{}{AGAIN}", lines.collect::<String>())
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
    format!("{fault}\n{}\n{AGAIN}", data(&evidence))
}

/// Feedback as a reader other than the model should get it.
pub(super) fn without_request(feedback: &str) -> &str {
    feedback.trim_end_matches(AGAIN).trim_end()
}

/// Marks others' text, which cannot close its own mark.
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
