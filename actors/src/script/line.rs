//! What an agent is told of one of a script's calls.

use graft_domain::{AskId, Reason};
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Stop;

#[derive(Clone, Debug)]
pub struct CallLine {
    pub tool: String,
    /// A long input is cut.
    pub input: Value,
    pub state: LineState,
    /// The call's own ask, if it has one.
    pub ask: Option<AskId>,
    /// The value of a call that asked and is done, as JSON. A script's other calls gave theirs to the script.
    pub json: Option<String>,
    /// What the call's note says beside the reply's headers.
    pub note: Option<String>,
    /// Why the call gave no value.
    pub stop: Option<Stop>,
    /// The reply's headers say that there is a further page.
    pub has_next_page: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum LineState {
    Done,
    /// It waits for the owner's answer.
    Waiting,
    /// It is approved, or had not ended when the script did.
    Running,
    Failed,
    /// A write left and got no reply.
    Unknown,
    Declined,
    /// It was cancelled, it expired, or the script ended before its turn.
    NotSent,
}

impl CallLine {
    pub(super) fn new(tool: &str, input: &Value, state: LineState) -> Self {
        let text = input.to_string();
        let input = match text.char_indices().nth(INPUT_CHARS) {
            Some((end, _)) => json!({"truncated": true, "head": text[..end]}),
            None => input.clone(),
        };
        let tool = tool.chars().take(NAME_CHARS).collect();
        Self { tool, input, state, ask: None, json: None, note: None, stop: None, has_next_page: false }
    }

    /// Notes a vendor's headers and the other sentences of a call's note.
    pub(super) fn set_note(&mut self, headers: &serde_json::Map<String, Value>, note: String) {
        self.has_next_page = headers.contains_key("link");
        self.note = Some(note).filter(|note| !note.is_empty());
    }

    pub(super) fn set_stop(&mut self, mut stop: Stop) {
        self.state = match &mut stop {
            Stop::Awaiting { ask, .. } if ask.run().is_some() => {
                self.ask = Some(ask.id);
                self.state = LineState::Waiting;
                return;
            }
            Stop::Awaiting { .. } => LineState::NotSent,
            Stop::Unfinished { ask, .. } => {
                self.ask = Some(*ask);
                LineState::Running
            }
            Stop::Declined { .. } => LineState::Declined,
            Stop::Failed(failure) => {
                // A thousand calls may each have failed with the same long schema.
                failure.help.retain(|_, value| value.to_string().len() <= HELP_BYTES);
                match failure.reason {
                    Reason::OutcomeUnknown => LineState::Unknown,
                    Reason::Cancelled => LineState::NotSent,
                    _ => LineState::Failed,
                }
            }
        };
        self.stop = Some(stop);
    }
}

const INPUT_CHARS: usize = 1000;
const NAME_CHARS: usize = 80;
const HELP_BYTES: usize = 3000;
