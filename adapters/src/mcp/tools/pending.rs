//! An agent's open and uncollected calls.

use graft_actors::PendingCall;
use graft_domain::RequestLine;
use serde_json::{Value, json};

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, PENDING_ID, required};
use crate::mcp::results::{Output, head, stopped};

impl ToolCall<'_> {
    pub(super) async fn list_pending(&self, arguments: &Arguments) -> Outcome {
        let offset = arguments.parsed("offset", "a whole number")?.unwrap_or(0);
        let ids: Vec<_> = self.caller.pending_call_ids().await?.into_iter().skip(offset).collect();
        let mut items = Vec::new();
        let mut shown_outcomes = Vec::new();
        let mut used = 0;
        for &id in &ids {
            let call = self.caller.pending_call(id).await?;
            let account = self.caller.account_among_several(&call.ask).await?;
            let (mut item, has_outcome) = item(call);
            if let Some((connection, name)) = account {
                item["account"] = json!({"connectionId": connection, "displayName": name});
            }
            used += item.to_string().len();
            if used > LIST_BYTES && !items.is_empty() {
                break;
            }
            items.push(item);
            shown_outcomes.extend(has_outcome.then_some(id));
        }
        self.caller.mark_collected(&shown_outcomes).await?;
        let more = ids.len() - items.len();
        let note = (more > 0).then(|| {
            // Each call whose result is shown leaves the list.
            let next = offset + items.len() - shown_outcomes.len();
            format!("{more} more calls did not fit. list_pending with the offset {next} goes on.")
        });
        Ok(Output { note, ..json!({"items": items, "more": more}).into() })
    }

    pub(super) async fn cancel_pending(&self, arguments: &Arguments) -> Outcome {
        let id = required("pendingActionId", arguments.parsed("pendingActionId", PENDING_ID)?)?;
        let sent = self.caller.cancel_pending(id).await?;
        let mut result = json!({"status": "cancelled", "pendingActionId": id});
        if sent.is_empty() {
            return Ok(result.into());
        }
        result["writesDone"] = RequestLine::accepted_writes(&sent).into();
        let note = "The call had sent writes before it asked. Calling it again sends them again.";
        Ok(Output { note: Some(note.to_owned()), ..result.into() })
    }
}

/// Returns a call's entry in the list, and whether the entry holds the call's outcome.
fn item(PendingCall { ask, outcome }: PendingCall) -> (Value, bool) {
    let Some(run) = ask.run() else { return (Value::Null, false) };
    let mut item = json!({"pendingActionId": ask.id, "tool": run.tool, "input": run.input, "state": run.call.state});
    item["account"] = ask.connection.display_name.as_str().into();
    let input = run.input.to_string();
    if input.len() > PART_BYTES {
        item["input"] = json!({"truncated": true, "head": head(&input, PART_BYTES)});
    }
    let (json, note) = match outcome {
        None => return (item, false),
        Some(Ok(ran)) => (ran.json, ran.note),
        Some(Err(stop)) => (stopped(stop), None),
    };
    let whole = (json.len() <= PART_BYTES).then(|| serde_json::from_str(&json).ok()).flatten();
    item["result"] = whole.unwrap_or_else(|| json!({"truncated": true, "head": head(&json, PART_BYTES), "note": "run_tool with the pendingActionId gives all of it."}));
    if let Some(note) = note {
        item["note"] = note.into();
    }
    (item, true)
}

/// The list stays under the smallest size at which a common harness cuts a result. An outcome that was cut off would
/// still count as collected.
const LIST_BYTES: usize = 14_000;
const PART_BYTES: usize = 2_500;
