//! The one place that turns an outcome into a tool's result.

use graft_actors::{Ran, Stop};
use graft_domain::{ConnectionId, Failure};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

/// The longest result, in characters. A common harness cuts at 64,000.
pub(super) const MOST_CHARS: usize = 60_000;

/// What a tool answers: compact JSON, and perhaps a note for the agent.
pub(super) struct Output {
    pub(super) json: String,
    pub(super) note: Option<String>,
}

impl Output {
    pub(super) fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self { json: value.to_string(), note: None }
    }
}

impl From<Ran> for Output {
    fn from(ran: Ran) -> Self {
        let planned = ran.planned.map(|writes| {
            format!(
                "This was a dry run: no write left, and each got a stand-in reply. It would have sent: {}",
                json!(writes)
            )
        });
        let notes: Vec<_> = ran.note.into_iter().chain(planned).collect();
        Output { json: ran.json, note: (!notes.is_empty()).then(|| notes.join(" ")) }
    }
}

pub(super) fn result(outcome: Result<Output, Stop>) -> CallToolResult {
    result_on(outcome, None)
}

/// Makes a result that names the account of its call, if one is given. A tool's own value is never changed, so there
/// the account starts the note.
pub(super) fn result_on(outcome: Result<Output, Stop>, account: Option<&(ConnectionId, String)>) -> CallToolResult {
    let Output { json, note } = match outcome {
        Ok(Output { json, note }) => {
            let named = account.map(|(id, name)| format!("Account: {} (connectionId {id}).", json!(name)));
            let notes: Vec<_> = named.into_iter().chain(note).collect();
            Output { json, note: (!notes.is_empty()).then(|| notes.join(" ")) }
        }
        Err(stop) => {
            let is_error = matches!(stop, Stop::Failed(_));
            let mut status = status(stop);
            // A failure that tells of an earlier call has that call's account already.
            if let Some((id, name)) = account.filter(|_| status.get("account").is_none()) {
                status["account"] = json!({"connectionId": id, "displayName": name});
            }
            if is_error {
                return CallToolResult::error(vec![ContentBlock::text(status.to_string())]);
            }
            status.into()
        }
    };
    let json = within_limit(json);
    let note = note.map(|note| head(&note, MOST_CHARS + NOTE_ROOM - json.len().min(MOST_CHARS)).to_owned());
    CallToolResult::success([json].into_iter().chain(note).map(ContentBlock::text).collect())
}

/// Returns the JSON for a call that ended without a value.
pub(super) fn stopped(stop: Stop) -> String {
    status(stop).to_string()
}

fn status(stop: Stop) -> Value {
    match stop {
        Stop::Failed(failure) => failed(failure),
        Stop::Awaiting { ask, url, message } => json!({
            "status": "awaiting_approval",
            "kind": ask.question.kind(),
            "pendingActionId": ask.id,
            "url": url,
            "expiresAt": ask.expires_at,
            "message": message,
        }),
        Stop::Unfinished { ask, state, message } => {
            json!({"status": state, "pendingActionId": ask, "message": message})
        }
        Stop::Declined { message, note, url } => declined(message, note, url),
    }
}

fn declined(message: String, note: Option<String>, url: Option<String>) -> Value {
    let mut declined = json!({"status": "declined", "message": message});
    for (field, text) in [("note", note), ("url", url)] {
        if let Some(text) = text {
            declined[field] = text.into();
        }
    }
    declined
}

/// Returns a failure's JSON. Help that does not fit is left out, so that the JSON is never cut.
fn failed(failure: Failure) -> Value {
    let message = head(&failure.message, MOST_CHARS / 4);
    let mut failed = json!({"status": "failed", "reason": failure.reason, "message": message});
    let mut room = MOST_CHARS * 3 / 4 - FRAME;
    for (field, value) in *failure.help {
        match room.checked_sub(field.len() + 4 + value.to_string().chars().count()) {
            Some(left) if failed.get(&field).is_none() => (room, failed[field]) = (left, value),
            Some(_) => {}
            None => failed["truncated"] = true.into(),
        }
    }
    failed
}

fn within_limit(json: String) -> String {
    if fits(&json) {
        return json;
    }
    let note = format!(
        "The call succeeded, but its result has {} characters and the limit is {MOST_CHARS}. `head` is the start of its \
         JSON. To read more, ask for less at a time: a page, a filter or fewer fields. Do not repeat a write.",
        json.chars().count()
    );
    json!({"truncated": true, "head": head(&json, MOST_CHARS - FRAME), "note": note}).to_string()
}

pub(super) fn fits(json: &str) -> bool {
    json.len() <= MOST_CHARS || json.chars().nth(MOST_CHARS).is_none()
}

/// The longest start of `text` that takes at most `room` characters inside a JSON string.
pub(super) fn head(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflows = |c: char| {
        used += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => c.len_utf16(),
        };
        used > room
    };
    &text[..text.find(overflows).unwrap_or(text.len())]
}

/// This many characters are left free for the JSON fields around a long text.
pub(super) const FRAME: usize = 500;
/// A note may add this many characters to the longest result.
const NOTE_ROOM: usize = 3000;

#[cfg(test)]
mod tests {
    use graft_storage::Reason;

    use super::*;

    #[test]
    fn a_result_is_cut_only_past_the_limit_and_then_fits_it() {
        let exact = json!("é".repeat(MOST_CHARS - 2)).to_string();
        assert_eq!(within_limit(exact.clone()), exact);
        for unit in ["é", "\"", "😀"] {
            let whole = json!(unit.repeat(MOST_CHARS - 1)).to_string();
            let cut = within_limit(whole.clone());
            assert!(cut.encode_utf16().count() <= MOST_CHARS);
            let cut: Value = serde_json::from_str(&cut).unwrap();
            assert_eq!(cut["truncated"], true);
            assert!(whole.starts_with(cut["head"].as_str().unwrap()));
        }
    }

    #[test]
    fn a_huge_failure_keeps_its_reason_and_the_help_that_fits() {
        let huge = "\u{1}".repeat(MOST_CHARS);
        let failure = Failure::new(Reason::ToolThrew, &huge).with("body", huge).with("status", 500).with("line", 3);
        let text = failed(failure).to_string();
        assert!(fits(&text));
        let failed: Value = serde_json::from_str(&text).unwrap();
        assert_eq!((&failed["status"], &failed["reason"]), (&json!("failed"), &json!("tool_threw")));
        assert_eq!((&failed["line"], &failed["truncated"]), (&json!(3), &json!(true)));
    }
}
