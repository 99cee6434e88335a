//! Builds every message that Graft sends to the model.

use graft_domain::{RequestLine, Setup, Wish};
use serde_json::json;

use super::workshop::{Broken, DryRun};
use crate::diagnostic::Diagnostic;
use crate::text::shorten;

/// How to write a tool. It is the model's prompt, and what an agent is told when it has to write one by hand.
pub const GUIDE: &str = include_str!("guide.md");
const MAX_EVIDENCE_BYTES: usize = 3_000;
const MAX_SOURCE_CHARS: usize = 32_000;
const MAX_INPUT_CHARS: usize = 800;
const FAILURES_SHOWN: usize = 3;
const REPAIR_HEADING: &str = "\nThis is a repair. Write the next version of the tool below, as one file. ";
/// This is repeated after the docs, because a model may lose track of the system prompt after a long page.
const FORMAT_REMINDER: &str =
    "Reply with a `json` block that has name, description, inputSchema and testInput, then a `ts` block.";
const RETRY_REQUEST: &str = "Mend it, and reply again with both blocks in full.";

pub(super) fn system() -> String {
    let task = "You write the smallest tool that meets a goal against a vendor's HTTP API.";
    format!("{task}\n\n{GUIDE}\n{}", include_str!("reply_format.md"))
}

/// The first message. Of the connection it tells only the vendor and the hosts.
pub(super) fn opening(wish: &Wish, connection: &Setup, docs: Option<&str>, broken: Option<&Broken>) -> String {
    let mut text = format!("Vendor: {}\nPrimary host and base path: {}\n", connection.vendor, connection.primary_host);
    if !connection.hosts.is_empty() {
        text += &format!("Other hosts: {}\n", connection.hosts.join(", "));
    }
    text +=
        &format!("\n{}\n\nGoal: {}\n", docs.unwrap_or("There are no docs. Use what you know of this API."), wish.goal);
    text.extend(wish.hints.as_ref().map(|hints| format!("Hints: {hints}\n")));
    text.extend(broken.map(repair));
    text + "\n" + FORMAT_REMINDER
}

fn repair(Broken { tool, files, failures }: &Broken) -> String {
    let header =
        json!({"name": tool.name, "description": tool.current.description, "inputSchema": tool.current.input_schema});
    let source: String = files.iter().map(|file| format!("// {}\n{}\n", file.path, file.content)).collect();
    let mut text = format!(
        "{REPAIR_HEADING}Its callers rely on its input and on the form of its result, so change those only if the vendor \
         leaves no choice. Take testInput from a failed run if there is one.\n{}\n",
        data(&shorten(&format!("{header}\n{source}"), MAX_SOURCE_CHARS))
    );
    for run in failures.iter().take(FAILURES_SHOWN) {
        let input = shorten(&json!(run.input).to_string(), MAX_INPUT_CHARS);
        let outcome = run.failure.as_ref().map_or_else(|| run.outcome.clone(), |failure| json!(failure).to_string());
        text += &format!("A run that failed:\n{}\n", evidence(format!("Input: {input}\n"), &run.requests, &outcome));
    }
    text
}

/// A message without its part on a broken tool. That part holds an account's data, whose links are not the docs' own.
pub(super) fn without_repair(message: &str) -> &str {
    message.split_once(REPAIR_HEADING).map_or(message, |(before, _)| before)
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
    let outcome = match &run.result {
        Ok(result) => format!("Result: {result}"),
        Err(failure) => json!(failure).to_string(),
    };
    format!("{fault}\n{}\n{RETRY_REQUEST}", evidence(String::new(), &run.requests, &outcome))
}

/// Adds a run's requests and its outcome to `text`, and marks the whole as data.
fn evidence(mut text: String, requests: &[RequestLine], outcome: &str) -> String {
    for request in requests.iter().take(10) {
        let status = request.status.map_or_else(|| "not sent, or no reply".into(), |status| status.to_string());
        text += &format!("{} {}{} -> {status}\n", request.method, request.host, request.path);
    }
    text += outcome;
    text.truncate(text.floor_char_boundary(MAX_EVIDENCE_BYTES));
    data(&text)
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
