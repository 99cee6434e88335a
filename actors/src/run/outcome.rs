//! What a call asks for, and what its run gives back.

use graft_domain::{ConnectionId, Effect, Failure, PlannedWrite, Reason, RequestLine, RunValue, SentWrite};
use serde_json::{Value, json};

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
}

impl From<RunValue> for Ran {
    fn from(RunValue { json, note }: RunValue) -> Self {
        Self { json, note, planned: None }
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
        Ok(Ran { json, note, planned: Some(self.writes) })
    }
}
