//! Runs a script, and then opens the asks of its calls.

use std::collections::HashMap;
use std::sync::Arc;

use graft_domain::{Ask, AskId, Digest, Failure, Question, Reason, ScriptId, Timestamp};
use graft_storage::Tx;
use graft_toolbox::sandbox::{Run, write_grace};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::held::HeldAsk;
use super::line::{CallLine, LineState};
use super::outlet::{MOST_CALLS, ReadCall, ScriptOutlet};
use super::owed::OwedReplies;
use crate::ask::rows;
use crate::budget::LONGEST_WAIT_TO_START;
use crate::error::{Error, Stop};
use crate::handles::agent::{AgentHandle, cancelled};
use crate::run::outcome::ResultRoom;
use crate::supervisor::lock;

/// A script that has ended.
pub struct ScriptRun {
    pub id: ScriptId,
    /// Its value as JSON, or why it has none.
    pub result: Result<String, Failure>,
    pub room: ResultRoom,
    /// The end of what it logged.
    pub logs: String,
    /// What the sandbox says of its value.
    pub notes: Vec<String>,
    /// Its calls, in the order in which it made them.
    pub calls: Vec<CallLine>,
    /// The usual wait for an answer ends then. It counts from the script's start, so that no harness gives up first.
    pub wait_until: Timestamp,
}

/// What `script.js` returns.
#[derive(Deserialize)]
struct Returned<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    logs: String,
}

impl AgentHandle {
    /// Runs the body of an async function. It fails only if the script did not start, or its client has gone.
    pub async fn run_script(&self, code: String, read_call: ReadCall) -> Result<(ScriptRun, OwedReplies), Stop> {
        self.in_flight(|script| async move { Box::pin(script.run_to_end(&code, read_call)).await }).await
    }

    async fn run_to_end(&self, code: &str, read_call: ReadCall) -> Result<(ScriptRun, OwedReplies), Stop> {
        let system = &self.system;
        let wait_until = self.wait_deadline();
        // A script that is sent again waits for the first, so that it finds the replies which that one's client missed.
        let turn = self.admission.in_flight.await_turn(Digest::of_parts(["script", code]));
        let places = async { (turn.await, system.budget.script(self.agent.id).await) };
        let places = self.cancelled.run_until_cancelled(tokio::time::timeout(LONGEST_WAIT_TO_START, places)).await;
        let (turn, _worker) =
            places.ok_or_else(cancelled)?.map_err(|_| Failure::new(Reason::RateLimited, NO_WORKER))?;

        let timeout = system.settings.run_timeout;
        let outlet = ScriptOutlet::new(self, read_call);
        let returned = tokio::select! {
            returned = system.sandbox.run(Run::of_script(code, self.agent.id, timeout), &outlet) => returned,
            () = outlet.over_limit.cancelled() => {
                Err(Failure::new(Reason::RateLimited, format!("The script was stopped at its limit of {MOST_CALLS} calls.")))
            }
            () = self.cancelled.cancelled() => Err(cancelled()),
            () = self.admission.token_ended.cancelled() => Err(cancelled()),
        };
        let mut calls = outlet.finish(write_grace(timeout)).await;
        let (asks, runs) = outlet.held.end();
        let owed = OwedReplies { script: self.clone(), turn: (!runs.is_empty()).then_some(turn), runs };
        // A script that lost its client is sent again, so the part that it had come to opens no card.
        if self.cancelled.is_cancelled() || self.admission.token_ended.is_cancelled() {
            return Err(
                Failure::new(Reason::Cancelled, "The script was cancelled. Its calls that had run stand.").into()
            );
        }

        let id = ScriptId::generate();
        if !asks.is_empty() {
            let opened = self.open_asks(id, asks).await.map_err(Failure::from);
            for line in calls.iter_mut().filter(|line| line.state == LineState::Waiting) {
                match &opened {
                    Ok(replaced) => line.ask = line.ask.map(|ask| *replaced.get(&ask).unwrap_or(&ask)),
                    Err(failure) => {
                        line.ask = None;
                        line.set_stop(failure.clone().into());
                    }
                }
            }
        }
        let (result, logs) = match returned.and_then(|json| split(&json)) {
            Ok((json, logs)) => (Ok(json), logs),
            Err(failure) => (Err(of_script(failure, outlet.last_shape())), String::new()),
        };
        let notes = lock(&outlet.notes).iter().map(|note| note.replace("he tool", "he script")).collect();
        let room = lock(&outlet.result_room).clone();
        Ok((ScriptRun { id, result, room, logs, notes, calls, wait_until }, owed))
    }

    /// Keeps a call's ask for the end of its script, and gives what the call returns meanwhile.
    pub(crate) async fn hold_for_script(&self, mut ask: Ask, is_stored: bool) -> Result<Stop, Stop> {
        let script = self.script.as_ref().ok_or_else(|| Failure::internal("an ask was held outside a script"))?;
        if !is_stored {
            ask.id = script.ask;
            let open = self.system.store.read().count_open_asks_of_agent(self.agent.id).await?;
            rows::check_count(open + script.held.unopened_besides(&ask.key))?;
        }
        // The link is the script's, and is made when it ends.
        Ok(Stop::Awaiting { ask: script.held.add(ask, is_stored)?, url: String::new(), message: String::new() })
    }

    /// Opens all of the asks as one group. Where an identical call has opened one meanwhile, it gives that one's id.
    async fn open_asks(&self, script: ScriptId, asks: Vec<HeldAsk>) -> Result<HashMap<AskId, AskId>, Error> {
        let mut tx = self.system.store.begin(self.agent.person_id).await?;
        let now = self.system.now();
        let mut open = tx.read().count_open_asks_of_agent(self.agent.id).await?;
        let script = (script, asks.len());
        let mut replaced = HashMap::new();
        let mut checked = HashMap::new();
        for HeldAsk { ask, is_stored } in asks {
            if let Some(earlier) = tx.read().open_ask(self.agent.id, &ask.key).await? {
                replaced.insert(ask.id, earlier.id);
                // The person's lock is held, so the ask is still open.
                let _ = tx.update_open_ask(&in_script(earlier, script)).await?;
            } else if is_stored {
                take_over_settled(&mut tx, &ask, script).await?;
            } else {
                rows::check_count(open)?;
                open += 1;
                let ask = in_script(Arc::unwrap_or_clone(ask), script);
                rows::open(&mut tx, &ask).await?;
                // The owner may have declined the tool, or changed the scope, while the script ran.
                if let Some(ending) = rows::outdated_once(&mut tx, &ask, &mut checked, now).await? {
                    rows::settle(&mut tx, &ask, ending, now).await?;
                }
            }
        }
        tx.commit().await?;
        Ok(replaced)
    }
}

/// Adds a call that was answered while the script ran, so that its outcome is among the script's.
async fn take_over_settled(tx: &mut Tx, ask: &Ask, script: (ScriptId, usize)) -> Result<(), Error> {
    if let Some(settled) = tx.read().ask(ask.person_id, ask.id).await?
        && let Some(state) = settled.call().map(|call| call.state)
    {
        let _ = tx.update_call(&in_script(settled, script), state).await?;
    }
    Ok(())
}

fn in_script(mut ask: Ask, (script, calls): (ScriptId, usize)) -> Ask {
    if let Question::Run(run) = &mut ask.question {
        run.script = Some(script);
        run.calls_in_script = calls;
    }
    ask
}

/// Splits what the sandbox returned into the script's value and its logs.
fn split(json: &str) -> Result<(String, String), Failure> {
    let Returned { value, logs } = serde_json::from_str(json)
        .map_err(|_| Failure::new(Reason::ToolThrew, "The script's value cannot be written as JSON."))?;
    Ok((value.map_or("null", RawValue::get).to_owned(), logs))
}

/// Rewords a failure of the sandbox, which speaks of tools.
fn of_script(mut failure: Failure, last_shape: Option<String>) -> Failure {
    failure.help.retain(|name, _| !["file", "lastReply"].contains(&name.as_str()));
    let last_shape = last_shape.filter(|_| failure.reason == Reason::ToolThrew);
    failure.help.extend(last_shape.map(|shape| ("shapeOfLastResult".to_owned(), shape.into())));
    if let Some(rest) = failure.message.strip_prefix("The tool") {
        let rest =
            rest.strip_prefix(" threw at code:").map_or(rest.to_owned(), |line| format!(" threw at line {line}"));
        failure.message = format!("The script{rest}");
    }
    if failure.reason == Reason::Timeout {
        failure.message.push_str(" Promise.all makes calls side by side.");
    }
    failure
}

const NO_WORKER: &str =
    "The script did not start, because too many scripts are running, or an identical one is. It made no call.";
