//! What has become of an approved call, in the same few words on every channel.

use graft_domain::{Activity, CallProgress, CallState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub name: &'static str,
    /// It is `good`, `warn`, `bad` or empty.
    pub tone: &'static str,
}

/// `is_held` says whether an earlier call keeps the queued ones from starting.
pub fn status(call: &CallProgress, is_held: bool) -> Status {
    let (name, tone) = match call.state {
        CallState::Queued if is_held => ("Held", "warn"),
        CallState::Queued => ("Queued", ""),
        CallState::Running if call.writes_sent > 0 => ("Sent", ""),
        CallState::Running => ("Running", ""),
        CallState::Failed if call.asked_again.is_some() => ("Asked again", "warn"),
        CallState::Done | CallState::Failed if call.writes_refused > 0 => ("Write refused", "bad"),
        CallState::Done => ("Done", "good"),
        CallState::Failed if call.run.is_some() => ("Failed", "bad"),
        CallState::Unknown => ("Outcome unknown", "bad"),
        CallState::Cancelled => ("Cancelled", ""),
        CallState::Failed | CallState::Waiting | CallState::Declined | CallState::Expired => ("Not sent", ""),
    };
    Status { name, tone }
}

/// The HTTP statuses with which the vendor answered a run's writes, each once.
pub fn write_statuses(row: &Activity) -> String {
    let mut statuses: Vec<_> = row.requests.iter().filter(|it| it.is_sent_write()).filter_map(|it| it.status).collect();
    statuses.sort_unstable();
    statuses.dedup();
    statuses.iter().map(u16::to_string).collect::<Vec<_>>().join(", ")
}
