//! An agent's open and uncollected calls.

use graft_actors::{PendingCall, Stop};
use graft_domain::{Failure, Reason, RequestLine, ScriptId};
use serde_json::{Value, json};

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, PENDING_ID, required};
use crate::mcp::results::{FRAME, Output, head, stopped};

impl ToolCall<'_> {
    pub(super) async fn list_pending(&self, arguments: &Arguments) -> Outcome {
        let offset = arguments.parsed("offset", "a whole number")?.unwrap_or(0);
        let ids: Vec<_> = self.caller.pending_call_ids().await?.into_iter().skip(offset).collect();
        let mut items = Vec::new();
        let mut shown_outcomes = Vec::new();
        let mut ended_scripts = 0;
        let mut used = 0;
        let room = LIST_CHARS.min(self.cap.chars - FRAME);
        for &id in &ids {
            let call = self.caller.pending_call(id).await?;
            if let Some(script) = call.ask.script() {
                // Reading a script's outcomes collects them, so its entry must be sure of its room.
                if used > room / 2 {
                    break;
                }
                let item = self.script_item(script).await?;
                used += self.cap.cost(&item.to_string());
                ended_scripts += usize::from(!["waiting", "queued", "running"].iter().any(|it| item["state"] == *it));
                items.push(item);
                continue;
            }
            let account = self.caller.account_among_several(&call.ask).await?;
            let (mut item, has_outcome) = item(call);
            if let Some((connection, name)) = account {
                item["account"] = json!({"connectionId": connection, "displayName": name});
            }
            used += self.cap.cost(&item.to_string());
            if used > room && !items.is_empty() {
                break;
            }
            items.push(item);
            shown_outcomes.extend(has_outcome.then_some(id));
        }
        self.caller.mark_collected(&shown_outcomes).await?;
        let more = ids.len() - items.len();
        let note = (more > 0).then(|| {
            // Each call whose result is shown leaves the list.
            let next = offset + items.len() - shown_outcomes.len() - ended_scripts;
            format!("{more} more calls did not fit. list_pending with the offset {next} goes on.")
        });
        Ok(Output { note, ..json!({"items": items, "more": more}).into() })
    }

    /// One entry stands for all the calls that a script left waiting.
    async fn script_item(&self, script: ScriptId) -> Result<Value, Stop> {
        let summary = self.results().of_waiting_calls(script, None, None).await?;
        let mut result: Value = serde_json::from_str(&summary.json).map_err(Failure::internal)?;
        let state = if result["status"] == "awaiting_approval" { "waiting".into() } else { result["status"].clone() };
        if let Some(fields) = result.as_object_mut() {
            fields.retain(|name, _| ["calls", "problems", "resultId", "url"].contains(&name.as_str()));
        }
        Ok(json!({"pendingActionId": script, "tool": "run_script", "input": {}, "state": state, "result": result}))
    }

    pub(super) async fn cancel_pending(&self, arguments: &Arguments) -> Outcome {
        let id = required("pendingActionId", arguments.parsed("pendingActionId", PENDING_ID)?)?;
        if let Some(script) = self.script_named(id).await? {
            let cancelled = self.caller.cancel_script(script).await?;
            let mut result = json!({"status": "cancelled", "pendingActionId": id, "cancelled": cancelled});
            result["result"] = self.script_item(script).await?["result"].take();
            return match cancelled {
                0 => {
                    Err(Failure::new(Reason::AlreadyRan, NONE_TO_CANCEL).with("result", result["result"].take()).into())
                }
                _ => Ok(result.into()),
            };
        }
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

const NONE_TO_CANCEL: &str = "None of this script's calls still waits, so none was cancelled.";
const LIST_CHARS: usize = 14_000;
const PART_BYTES: usize = 2_500;
