//! A script's only way out of the sandbox. It takes each fetch for a call of a tool, and notes what became of it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt as _;
use futures_util::future::{BoxFuture, ready};
use graft_domain::{AskId, Failure, LONGEST_TRANSFER, Reason, RequestLine};
use graft_proxy::off_runtime;
use graft_toolbox::json_text::embedded;
use graft_toolbox::sandbox::{Fetch, Fetched, Limits, Outlet, ResultCheck, Room, split_note};
use graft_toolbox::shape;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument as _;

use super::held::{Held, ScriptCall};
use super::line::{CallLine, LineState};
use crate::error::Stop;
use crate::handles::agent::AgentHandle;
use crate::run::outcome::{Call, Ran, ResultRoom};
use crate::supervisor::lock;

/// Reads the `{tool, input, options}` that a script passed to `call`, as the door reads any call's arguments.
pub type ReadCall = fn(AgentHandle, Value) -> BoxFuture<'static, Result<Call, Failure>>;

pub(super) struct ScriptOutlet {
    caller: AgentHandle,
    read_call: ReadCall,
    pub(super) held: Arc<Held>,
    lines: Arc<Mutex<Vec<CallLine>>>,
    pub(super) notes: Mutex<Vec<String>>,
    pub(super) result_room: Mutex<ResultRoom>,
    /// The start of the latest result, which is what a script that throws has most often misread.
    last_result: Arc<Mutex<Vec<u8>>>,
    turns: Arc<Semaphore>,
    /// Each call is a task, so that it ends and is noted even if the script is stopped.
    calls: TaskTracker,
    /// This is cancelled when the script has made too many calls.
    pub(super) over_limit: CancellationToken,
    started: Instant,
    /// The time that the agent's runs had gained by moving files when the script began.
    transferred_before: Duration,
}

/// What a call gives to the script. It keeps its room in the budget until the worker has read it.
struct Reply {
    json: String,
    _room: ResultRoom,
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

impl ScriptOutlet {
    pub(super) fn new(script: &AgentHandle, read_call: ReadCall) -> Self {
        Self {
            // Its calls show no card and name no account of their own.
            caller: AgentHandle { place: None, ..script.for_call(script.cancelled.child_token(), Arc::new(())) },
            read_call,
            held: Arc::default(),
            lines: Arc::default(),
            notes: Mutex::default(),
            result_room: Mutex::default(),
            last_result: Arc::default(),
            turns: Arc::new(Semaphore::new(CALLS_AT_ONCE)),
            calls: TaskTracker::new(),
            over_limit: CancellationToken::new(),
            started: Instant::now(),
            transferred_before: *lock(&script.admission.in_flight.time_transferring),
        }
    }

    /// Waits up to `grace` for the calls that are under way, and gives a line for each of the script's calls.
    pub(super) async fn finish(&self, grace: Duration) -> Vec<CallLine> {
        self.calls.close();
        tokio::time::timeout(grace, self.calls.wait()).await.ok();
        self.caller.cancelled.cancel();
        lock(&self.lines).clone()
    }

    /// The fields and types of the latest call's result, if it gave one.
    pub(super) fn last_shape(&self) -> Option<String> {
        shape::of_json(&lock(&self.last_result), SHAPE_CHARS)
    }

    /// Adds a call's line, and gives its place.
    fn begin(&self, line: CallLine) -> Option<usize> {
        let mut lines = lock(&self.lines);
        if lines.len() >= MOST_CALLS {
            self.over_limit.cancel();
            return None;
        }
        lines.push(line);
        Some(lines.len() - 1)
    }

    async fn call(&self, body: &[u8]) -> Bytes {
        let request = embedded(&String::from_utf8_lossy(body)).map_err(|limit| Failure::new(Reason::TooLarge, limit));
        let request = request.map(Option::unwrap_or_default);
        let given = request.as_ref().unwrap_or(&Value::Null);
        let line = CallLine::new(given["tool"].as_str().unwrap_or_default(), &given["input"], LineState::NotSent);
        let Some(place) = self.begin(line) else { return std::future::pending().await };
        let script = ScriptCall { held: Arc::clone(&self.held), ask: AskId::generate() };
        let caller = AgentHandle { script: Some(script), ..self.caller.clone() };
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        lock(&self.lines)[place].state = LineState::Running;
        let lines = Arc::clone(&self.lines);
        let last_result = Arc::clone(&self.last_result);
        let read_call = self.read_call;
        let call = async move {
            let _turn = turn;
            let outcome: Result<Ran, Stop> =
                async { caller.run(read_call(caller.clone(), request?).await?).await }.await;
            let json = outcome.as_ref().map_or("", |ran| &ran.json);
            *lock(&last_result) = json.as_bytes()[..json.len().min(SHAPED_BYTES)].to_vec();
            let _room = outcome.as_ref().map(|ran| ran.room.clone()).unwrap_or_default();
            Bytes::from_owner(Reply { json: reply(outcome, &mut lock(&lines)[place]), _room })
        };
        let task = self.calls.spawn(call.in_current_span());
        task.await.unwrap_or_else(|panic| stopped(&Failure::internal(panic).into()).into())
    }
}

impl Outlet for ScriptOutlet {
    fn fetch(&self, fetch: Fetch) -> BoxFuture<'_, Result<Fetched, Failure>> {
        Box::pin(async move {
            let body = self.call(&fetch.body).await;
            Ok(Fetched { status: 200, body, ..Fetched::default() })
        })
    }

    /// The sandbox need not wait for any call, since [`ScriptOutlet::finish`] does.
    fn is_write(&self, _: u32) -> Option<bool> {
        Some(false)
    }

    fn refused(&self, _: RequestLine, why: &Failure) {
        let mut line = CallLine::new("", &Value::Null, LineState::Failed);
        line.set_stop(why.clone().into());
        self.begin(line);
    }

    fn note(&self, note: String) {
        lock(&self.notes).push(note);
    }

    fn limits(&self) -> &dyn Limits {
        self
    }
}

/// While it runs, a script holds nothing that the runs of its calls wait for.
impl Limits for ScriptOutlet {
    fn request_turn(&self) -> BoxFuture<'_, Room> {
        ready(Box::new(()) as Room).boxed()
    }

    fn room_for_request(&self, bytes: usize) -> BoxFuture<'_, Room> {
        let room = self.caller.system.budget.script_input(self.caller.agent.id, INPUT_COPIES * bytes);
        room.map(|room| Box::new(room) as Room).boxed()
    }

    fn room_for_result(&self, bytes: usize) -> BoxFuture<'_, ()> {
        let room = self.caller.system.budget.result(Some(self.caller.agent.id), bytes);
        room.map(|room| *lock(&self.result_room) = ResultRoom::of(Some(room))).boxed()
    }

    fn time_queued(&self) -> Duration {
        Duration::ZERO
    }

    fn time_transferring(&self) -> Duration {
        let total = *lock(&self.caller.admission.in_flight.time_transferring);
        total.saturating_sub(self.transferred_before).min(self.started.elapsed()).min(LONGEST_TRANSFER)
    }

    fn check_result(&self, bytes: usize, check: ResultCheck) -> BoxFuture<'_, Result<String, Failure>> {
        off_runtime(bytes, check).boxed()
    }
}

/// Notes a call's outcome in its line, and gives the JSON that the script's `call` reads.
fn reply(outcome: Result<Ran, Stop>, line: &mut CallLine) -> String {
    match outcome {
        Ok(Ran { json, note, .. }) => {
            let (headers, others) = split_note(note.as_deref().unwrap_or_default());
            line.state = LineState::Done;
            line.set_note(&headers, others);
            format!(r#"{{"value":{json},"headers":{},"note":{}}}"#, json!(headers), json!(line.note))
        }
        Err(stop) => {
            let reply = stopped(&stop);
            line.set_stop(stop);
            reply
        }
    }
}

/// A call that waits for a yes gives a value, so that the script goes on. Every other stop is thrown.
fn stopped(stop: &Stop) -> String {
    match stop {
        Stop::Awaiting { ask, .. } if ask.run().is_some() => {
            json!({"value": {"status": "awaiting_approval", "pendingActionId": ask.id}, "headers": {}})
        }
        Stop::Awaiting { message, .. } => json!({"stop": {"reason": "awaiting_approval", "message": message}}),
        Stop::Unfinished { state, message, .. } => json!({"stop": {"reason": state, "message": message}}),
        Stop::Declined { message, note, .. } => {
            json!({"stop": {"reason": "declined", "message": message, "note": note}})
        }
        Stop::Failed(failure) => json!({"stop": failure}),
    }
    .to_string()
}

pub(super) const MOST_CALLS: usize = 1000;
const SHAPED_BYTES: usize = 32 << 10;
const SHAPE_CHARS: usize = 1200;
const CALLS_AT_ONCE: usize = 8;
/// A call holds its input as a frame, as text, and parsed for the schema, the digest and the run.
const INPUT_COPIES: usize = 5;
