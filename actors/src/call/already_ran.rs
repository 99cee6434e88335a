//! Tells an agent of an approved call that it has not heard of, instead of running its next call of that tool.

use graft_domain::{Ask, CallState, Failure, Reason};
use serde_json::json;

use super::result::outcome_of;
use super::watch::no_such_ask;
use crate::error::Stop;
use crate::handles::agent::AgentHandle;

impl AgentHandle {
    /// `more` is how many further calls the agent has not heard of.
    pub(super) async fn already_ran(&self, earlier: &Ask, more: usize) -> Result<Failure, Stop> {
        let run = earlier.run().ok_or_else(no_such_ask)?;
        let (what, advice) = match run.call.state {
            CallState::Queued | CallState::Running => ("is being sent", NO_REPEAT),
            CallState::Done if run.call.writes_refused == 0 => ("has run", NO_REPEAT),
            _ => ("ran but did not fully succeed", "Read its `result` before you repeat it."),
        };
        let again = match more {
            0 => "If this call is a different one, send it again.".to_owned(),
            _ => format!("You have not seen {more} more of them: call list_pending before you send this call again."),
        };
        let message = format!(
            "This call was NOT sent. Your owner approved an earlier call of this tool, which {what}: see `input`. \
             {advice} {again}"
        );
        let mut failure = Failure::new(Reason::AlreadyRan, message)
            .with("pendingActionId", earlier.id.to_string())
            .with("state", run.call.state.to_string())
            .with("input", run.input.clone());
        if !run.call.state.has_ended() {
            return Ok(failure);
        }
        let result = match outcome_of(&self.system, earlier, &run.call).await?? {
            Ok(value) if value.json.len() > SHOWN_RESULT_BYTES => return Ok(failure),
            Ok(value) => {
                failure.help.extend(value.note.map(|note| ("note".to_owned(), note.into())));
                serde_json::from_str(&value.json).map_err(Failure::internal)?
            }
            Err(failed) => {
                let mut result = json!({"status": "failed", "reason": failed.reason, "message": failed.message});
                if let Some(writes) = failed.help.get("writesDone") {
                    result["writesDone"] = writes.clone();
                }
                result
            }
        };
        self.mark_collected(&[earlier.id]).await?;
        Ok(failure.with("result", result))
    }
}

const NO_REPEAT: &str = "If that is what you meant, it needs no repeating.";
const SHOWN_RESULT_BYTES: usize = 8 << 10;
