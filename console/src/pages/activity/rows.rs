//! Describes activity rows, for both the pages and the downloads.

use graft_domain::DOCUMENT_READ;
use graft_storage::{Activity, ActivityKind, AskId, RequestLine};

use crate::pages::requests;

/// The ask that a row is about, or whose yes it ran under.
pub(super) fn ask_of(row: &Activity) -> Option<AskId> {
    row.ask_id.or(row.approval.as_ref().and_then(|given| given.ask_id))
}

/// A request with its reply, on one line.
pub(super) fn request_line(row: &Activity, request: &RequestLine) -> String {
    let target = requests::target(request);
    let (reply, _) = requests::reply(row, request);
    match (&request.not_sent, request.status) {
        (Some(why), _) => format!("{target} ({reply}: {why})"),
        (None, Some(_)) => format!("{target} {reply}"),
        (None, None) => format!("{target} ({reply})"),
    }
}

/// A run's input as JSON, or as much of it as was kept.
pub(super) fn input_text(row: &Activity) -> Option<String> {
    let input = row.input.as_ref()?;
    Some(input.as_str().filter(|_| row.input_truncated).map_or_else(|| input.to_string(), str::to_owned))
}

/// A row's outcome in words, and the tone of its badge.
pub(super) fn outcome(row: &Activity) -> (String, &'static str) {
    let words = row.outcome.replace('_', " ");
    match (row.kind, row.outcome.as_str()) {
        (ActivityKind::Run, "ok") => (if row.dry_run { "dry run" } else { "ran" }.to_owned(), ""),
        (ActivityKind::Run, DOCUMENT_READ) => (words, ""),
        (ActivityKind::Run, "declined") => ("refused by your no".to_owned(), "bad"),
        (ActivityKind::Run, _) => (if row.dry_run { format!("dry run: {words}") } else { words }, "bad"),
        (ActivityKind::Ask, _) => (format!("asked: {words}"), "warn"),
        (ActivityKind::Answer, "approved" | "approved_ahead") => (words, "good"),
        (ActivityKind::Answer, "declined" | "declined_ahead" | "client_revoked_for_reuse") => (words, "bad"),
        (ActivityKind::Answer, _) => (words, ""),
    }
}
