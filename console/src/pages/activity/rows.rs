//! Selects and describes activity rows, for both the page and its downloads.

use graft_storage::{Activity, ActivityFilter, AskId, RequestLine, is_write};

use crate::pages::{Fields, PageError};

pub(super) fn filter(fields: &Fields) -> Result<ActivityFilter, PageError> {
    Ok(ActivityFilter {
        kind: fields.choice("kind")?,
        agent: fields.parsed("agent")?,
        connection: fields.parsed("connection")?,
        tool: fields.optional("tool").map(str::to_ascii_lowercase),
        outcome: fields.optional("outcome").map(str::to_owned),
        since: fields.parsed("since")?,
        until: fields.parsed("until")?,
        before: fields.parsed("before")?,
    })
}

/// The ask that a row is about, or whose yes it ran under.
pub(super) fn ask_of(row: &Activity) -> Option<AskId> {
    row.ask_id.or(row.approval.as_ref().and_then(|given| given.ask_id))
}

pub(super) fn request_line(row: &Activity, RequestLine { method, host, path, status, .. }: &RequestLine) -> String {
    match status {
        Some(status) => format!("{method} {host}{path} {status}"),
        None if row.dry_run && is_write(method) => format!("{method} {host}{path} (not sent)"),
        None => format!("{method} {host}{path} (no reply)"),
    }
}
