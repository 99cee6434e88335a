//! What a woken agent is told.
//!
//! A harness treats the message as its owner's, so it holds only Graft's own words and ids. Even a tool's name or a
//! connection's was written by someone else.

use std::collections::{BTreeMap, BTreeSet};

use graft_domain::{Ask, AskState, Question, random_token};

pub(super) struct Message {
    pub(super) event: &'static str,
    /// This is the same on every try and on every node.
    pub(super) topic: String,
    pub(super) text: String,
    /// The first few ids that it tells of.
    pub(super) ids: Vec<String>,
    /// How many asks it tells of.
    pub(super) count: usize,
}

impl Message {
    pub(super) fn about(asks: &[Ask]) -> Self {
        let (calls, requests): (Vec<&Ask>, Vec<&Ask>) = asks.iter().partition(|ask| ask.run().is_some());
        let mut sentences = Vec::new();
        if !calls.is_empty() {
            sentences.push(about_calls(&calls));
        }
        sentences.extend(requests.iter().take(MOST_NAMED).map(|ask| about_request(ask)));
        if requests.len() > MOST_NAMED {
            sentences.push(format!("{} more of your requests have ended too.", requests.len() - MOST_NAMED));
        }
        Self {
            event: "agent.wake",
            topic: asks.iter().map(|ask| ask.id.to_string()).collect(),
            text: format!("Graft: {} {CLOSING}", sentences.join(" ")),
            ids: pending_ids(asks).into_iter().take(MOST_NAMED).collect(),
            count: asks.len(),
        }
    }

    pub(super) fn test() -> Self {
        let text = "Graft: this is a test of waking you, which your owner sent. Tell them that it arrived.".to_owned();
        Self { event: "agent.wake.test", topic: random_token("test "), text, ids: Vec::new(), count: 0 }
    }
}

/// It points to `list_pending`, which also shows what each call was. The harness may have begun a new conversation.
fn about_calls(calls: &[&Ask]) -> String {
    let mut states = BTreeMap::<String, usize>::new();
    for call in calls.iter().filter_map(|ask| ask.call()) {
        *states.entry(call.state.to_string()).or_default() += 1;
    }
    let states: Vec<_> = states.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let mut ids = Vec::from_iter(pending_ids(calls.iter().copied()));
    if ids.len() > MOST_NAMED {
        let more = ids.split_off(MOST_NAMED).len();
        ids.push(format!("and {more} more"));
    }
    format!(
        "Your calls that awaited approval have ended: {} (pendingActionId {}). Do not repeat them. \
         Call Graft's list_pending tool, which gives their results, many at a time.",
        states.join(", "),
        ids.join(", ")
    )
}

/// The ids by which the agent knows these asks, oldest first. All the calls of a script have the script's.
fn pending_ids<'a>(asks: impl IntoIterator<Item = &'a Ask>) -> BTreeSet<String> {
    asks.into_iter().map(|ask| ask.script().map_or_else(|| ask.id.to_string(), |script| script.to_string())).collect()
}

fn about_request(ask: &Ask) -> String {
    let tool = match ask.question {
        Question::Acquire { .. } => "acquire",
        Question::Credential { .. } => "request_credential",
        Question::Replace(_) => "publish_tool",
        _ => "request_connection",
    };
    let connection = ask.connection_id.map(|id| format!(", connectionId {id}")).unwrap_or_default();
    let end = match ask.state {
        AskState::Approved => "was approved. Repeat that call to go on, unless you already have",
        AskState::Declined => "was declined",
        AskState::Expired => "expired unanswered",
        AskState::Open | AskState::Closed => "was closed, because its facts changed. Repeat that call if you need it",
    };
    format!("Your {tool} request (pendingActionId {}{connection}) {end}.", ask.id)
}

/// OpenClaw tells its model to stay silent unless something needs attention.
const CLOSING: &str = "This needs your attention now: go on with the task, and tell your owner the outcome. \
    Do not ask again for what was declined or has expired, unless they say so.";
/// However large a group is, the message stays short.
const MOST_NAMED: usize = 5;
