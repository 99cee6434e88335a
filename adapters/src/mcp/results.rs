//! The one place that turns an outcome into a tool's result.

use graft_actors::{AgentHandle, Ran, ResultRoom, Stop};
use graft_domain::{ConnectionId, Failure, ResultId};
use graft_proxy::off_runtime;
use graft_toolbox::shape;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value, json};

use super::cap::{Cap, Measure};

/// What a tool answers: compact JSON, and perhaps a note for the agent.
pub(super) struct Output {
    pub(super) json: String,
    pub(super) note: Option<String>,
    pub(super) room: ResultRoom,
    /// Where a script's calls stand, unless they are all done.
    pub(super) status: Option<String>,
}

impl Output {
    pub(super) fn of_json(json: String) -> Self {
        Self { json, note: None, room: ResultRoom::default(), status: None }
    }

    pub(super) fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    /// Adds a sentence to the note.
    pub(super) fn and_note(mut self, sentence: &str) -> Self {
        let note = self.note.take().map_or_else(|| sentence.to_owned(), |note| format!("{note} {sentence}"));
        self.with_note(note)
    }
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::of_json(value.to_string())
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
        Output { note: (!notes.is_empty()).then(|| notes.join(" ")), room: ran.room, ..Output::of_json(ran.json) }
    }
}

/// Makes results for one agent. What does not fit in its cap is kept for `read_result`.
#[derive(Clone, Copy)]
pub(super) struct Results<'a> {
    pub(super) caller: &'a AgentHandle,
    pub(super) cap: Cap,
}

impl Results<'_> {
    /// Makes a result that names the account of its call, if one is given. A tool's own value is never changed, so
    /// there the account starts the note.
    pub(super) async fn make(
        self,
        outcome: Result<Output, Stop>,
        account: Option<&(ConnectionId, String)>,
    ) -> CallToolResult {
        let output = match outcome {
            Ok(output) => output,
            Err(stop) => {
                let is_error = matches!(stop, Stop::Failed(_));
                let mut status = status(stop);
                // A failure that tells of an earlier call has that call's account already.
                if let Some((id, name)) = account.filter(|_| status.get("account").is_none()) {
                    status["account"] = json!({"connectionId": id, "displayName": name});
                }
                let content = vec![ContentBlock::text(Box::pin(self.fit_status(status)).await)];
                return if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
            }
        };
        let named = account.map(|(id, name)| format!("Account: {} (connectionId {id}).", json!(name)));
        let mut note = named.into_iter().chain(output.note).collect::<Vec<_>>().join(" ");
        let _room = output.room;
        let mut json = output.json;
        if self.cap.cost(&json) + self.cap.cost(&note) > self.cap.chars {
            note = Box::pin(self.fit_note(note)).await;
            json = Box::pin(self.fit_value(json, self.cap.chars - self.cap.cost(&note))).await;
        }
        let texts = [json].into_iter().chain(Some(note).filter(|note| !note.is_empty()));
        CallToolResult::success(texts.map(ContentBlock::text).collect())
    }

    /// Keeps JSON for `read_result`. If that fails, the agent still gets the start of what its call returned.
    pub(super) async fn keep(self, json: String) -> Option<ResultId> {
        let id = ResultId::generate();
        self.caller.keep_result(id, json).await.ok().map(|()| id)
    }

    /// Describes JSON by its fields and types, and hands the JSON back.
    pub(super) async fn shape(self, json: String) -> (String, String) {
        let room = SHAPE_CHARS.min(self.cap.chars / 8);
        let (shape, json) = off_runtime(json.len(), move || (shape::of_json(json.as_bytes(), room), json)).await;
        (self.cap.head(&shape.unwrap_or_default(), 2 * room).to_owned(), json)
    }

    /// Returns the value if it costs at most `room`, and otherwise its start, its shape and where the rest is.
    pub(super) async fn fit_value(self, json: String, room: usize) -> String {
        if self.cap.cost(&json) <= room {
            return json;
        }
        let mut cut = json!({"truncated": true, "head": self.cap.head(&json, HEAD_CHARS.min(room / 4))});
        let length = json.chars().count();
        let (shape, json) = self.shape(json).await;
        let kept = self.keep(json).await;
        let advice = match kept {
            Some(_) => {
                "read_result with this resultId reads it without a new call: pass only the fields that you need."
            }
            None => "Graft could not keep the rest, so ask for less: a page, a filter or fewer fields.",
        };
        cut["note"] = format!(
            "The call succeeded, but its result has {length} characters, and `head` is only their start. {advice} \
             Do not repeat a write. Its shape: {shape}"
        )
        .into();
        if let Some(id) = kept {
            cut["resultId"] = json!(id);
        }
        cut.to_string()
    }

    /// Says which paths of `fields` led to nothing.
    pub(super) fn lacks(self, paths: &[String]) -> String {
        let paths = json!(paths).to_string();
        format!("The result has nothing at {}. A path starts at its top.", self.cap.head(&paths, MISSING_CHARS))
    }

    async fn fit_note(self, note: String) -> String {
        if self.cap.cost(&note) <= self.cap.chars / 4 {
            return note;
        }
        let kept = self.keep(json!(note).to_string()).await;
        let rest = kept.map(|id| format!(" read_result with the resultId {id} gives this whole note."));
        format!("{}…{}", self.cap.head(&note, self.cap.chars / 4), rest.unwrap_or_default())
    }

    /// Cuts a long message, and leaves out the fields that do not fit, so that the JSON itself is never cut.
    async fn fit_status(self, status: Value) -> String {
        let whole = status.to_string();
        let Value::Object(fields) = status else { return whole };
        if self.cap.fits(&whole) {
            return whole;
        }
        let mut room = self.cap.chars - FRAME;
        let mut cut = Map::new();
        for (name, mut value) in fields {
            if let Some(message) = value.as_str().filter(|_| name == "message") {
                value = self.cap.head(message, self.cap.chars / 3).into();
            }
            if let Some(left) = room.checked_sub(self.cap.cost(&json!({&name: &value}).to_string())) {
                room = left;
                cut.insert(name, value);
            }
        }
        cut.insert("truncated".to_owned(), true.into());
        cut.extend(self.keep(whole).await.map(|id| ("resultId".to_owned(), json!(id))));
        Value::Object(cut).to_string()
    }
}

/// Returns the JSON for a call that ended without a value.
pub(super) fn stopped(stop: Stop) -> String {
    status(stop).to_string()
}

pub(super) fn status(stop: Stop) -> Value {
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

fn failed(failure: Failure) -> Value {
    let mut failed = json!({"status": "failed", "reason": failure.reason, "message": failure.message});
    for (field, value) in *failure.help {
        if failed.get(&field).is_none() {
            failed[field] = value;
        }
    }
    failed
}

/// The longest start of `text` that takes at most `room` characters inside a JSON string.
pub(super) fn head(text: &str, room: usize) -> &str {
    Cap::new(Measure::Characters, room).head(text, room)
}

/// This many characters are left free for the JSON fields around a long text.
pub(super) const FRAME: usize = 500;
/// The start of a long result is there to show what its values look like, so it need not fill the cap.
const HEAD_CHARS: usize = 1500;
pub(super) const MISSING_CHARS: usize = 150;
const SHAPE_CHARS: usize = 1200;
