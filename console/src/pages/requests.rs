//! A run's requests in words, for the cards and the activity.

use graft_storage::{Activity, RequestLine};

/// The method, host, path and query.
pub(super) fn target(RequestLine { method, host, path, query, .. }: &RequestLine) -> String {
    let query = query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{method} {host}{path}{query}")
}

/// The vendor's status or why there is none, and the tone of its badge.
pub(super) fn reply(run: &Activity, request: &RequestLine) -> (String, &'static str) {
    match request.status {
        _ if request.not_sent.is_some() => ("not sent".to_owned(), "warn"),
        Some(status) if request.is_accepted_write() => (status.to_string(), "good"),
        Some(status) => (status.to_string(), if status >= 400 { "bad" } else { "" }),
        // A dry run that 0.1.0 stored has no reason beside its writes.
        None if run.dry_run && request.is_write() => ("not sent".to_owned(), "warn"),
        None => ("no reply".to_owned(), "warn"),
    }
}
