//! What a call asks for, and what its run gives back.

use std::fmt;
use std::sync::Arc;

use graft_domain::{ConnectionId, Effect, Failure, PlannedWrite, Reason, RequestLine, RunValue, SentWrite};
use serde_json::{Value, json};

use crate::budget::Reservation;

/// A call of a tool.
#[derive(Clone, Debug)]
pub struct Call {
    /// `<vendor>__<name>`.
    pub tool: String,
    pub input: Value,
    /// The tool's default connection if absent.
    pub connection: Option<ConnectionId>,
    pub dry_run: bool,
}

/// A request that was not sent, because the owner has not said yes to its effect.
#[derive(Clone, Debug)]
pub(crate) struct GraverRequest {
    pub(crate) effect: Effect,
    /// Its method and its masked path.
    pub(crate) route: String,
}

/// A run that was stopped before a graver request, so that its call must ask.
#[derive(Clone, Debug)]
pub(crate) struct StoppedRun {
    pub(crate) request: GraverRequest,
    /// The writes that it had sent, which the next run of the call does not send again.
    pub(crate) sent: Vec<SentWrite>,
}

/// What a run returned.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The module's value, as compact JSON.
    pub json: String,
    /// For the agent, beside the value.
    pub note: Option<String>,
    /// For a dry run, the writes that it stopped.
    pub planned: Option<Vec<PlannedWrite>>,
    pub room: ResultRoom,
}

/// What a large result takes of the memory budget. It is held until the result has been cut, kept or passed on.
#[derive(Clone, Default)]
pub struct ResultRoom(Option<Arc<Reservation>>);

impl ResultRoom {
    pub(crate) fn of(room: Option<Reservation>) -> Self {
        Self(room.map(Arc::new))
    }
}

impl fmt::Debug for ResultRoom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ResultRoom").field(&self.0.is_some()).finish()
    }
}

impl From<RunValue> for Ran {
    fn from(RunValue { json, note }: RunValue) -> Self {
        Self { json, note, planned: None, room: ResultRoom::default() }
    }
}

/// A run whose reads went out and whose writes were stopped.
#[derive(Clone, Debug)]
pub struct DryRun {
    /// The module's value as JSON. After a stopped write, it rests on a stand-in reply.
    pub result: Result<String, Failure>,
    pub writes: Vec<PlannedWrite>,
    pub requests: Vec<RequestLine>,
    pub note: Option<String>,
}

impl DryRun {
    /// What is wrong with the module, if the run shows anything. A throw after a stopped write shows nothing, since
    /// the stand-in reply lacks the vendor's fields.
    pub fn fault(&self) -> Option<&Failure> {
        self.result.as_ref().err().filter(|failure| failure.reason != Reason::ToolThrew || self.writes.is_empty())
    }

    pub(crate) fn into_ran(self) -> Result<Ran, Failure> {
        if let Some(fault) = self.fault() {
            return Err(fault.clone().with("writes", json!(self.writes)));
        }
        let (json, note) = match self.result {
            Ok(json) => (json, self.note),
            Err(threw) => {
                ("null".to_owned(), Some(format!("After a write's stand-in reply, the module threw: {threw}")))
            }
        };
        Ok(Ran { json, note, planned: Some(self.writes), room: ResultRoom::default() })
    }
}
