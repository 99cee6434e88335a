//! Runs a module in the sandbox, with an outlet that holds it to its permit.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use graft_domain::call_life::CallEvent;
use graft_domain::rule::Permit;
use graft_domain::{
    Activity, Connection, Failure, FileFacts, LONGEST_TRANSFER, Label, PlannedWrite, Reason, RunResult, Timestamp,
    random_token,
};
use graft_proxy::off_runtime;
use graft_storage::FileOwner;
use graft_toolbox::Loaded;
use graft_toolbox::sandbox::{Limits as _, Run};
use serde_json::Value;
use tokio::time::Instant;

use super::log::{RunLog, Stopped, run_row};
use super::outcome::DryRun;
use super::outlet::{RunOrigin, RunOutlet};
use super::sent_before::SentWrites;
use super::served::ServedRun;
use crate::agent::in_flight::{CallsInFlight, token_ended};
use crate::budget::{LONGEST_WAIT_TO_START, Reservation, RunBudget};
use crate::call::rows::advance;
use crate::connection::message::ConnectionMessage;
use crate::connection::unusable::revoked;
use crate::error::Error;
use crate::files::input::NamedFiles;
use crate::files::run::RunFiles;
use crate::system::System;

/// A run that has ended. Whoever asked for it stores its row.
pub(crate) struct Execution {
    pub(crate) result: RunResult,
    pub(crate) row: Activity,
    pub(crate) stopped: Option<Stopped>,
    /// Until when the vendor asked for a pause.
    pub(crate) retry_at: Option<Timestamp>,
    pub(crate) sent: SentWrites,
    /// The stored files that its input names.
    pub(crate) files: Vec<FileFacts>,
    planned: Vec<PlannedWrite>,
    pub(crate) result_room: Option<Reservation>,
}

pub(crate) async fn execute(
    system: &System,
    origin: RunOrigin<'_>,
    permit: &Permit,
    loaded: &Loaded,
    input: &Value,
    timeout: Duration,
) -> Execution {
    let connection = permit.connection();
    let stopwatch = Instant::now();
    let mut row = run_row(permit, input, system.now());
    let (in_flight, admission) = match origin {
        RunOrigin::Client { admission, .. } => (Some(&*admission.in_flight), Some(admission)),
        RunOrigin::Approved { in_flight, ask, activity_id, .. } => {
            row = Activity { id: activity_id, ask_id: Some(ask), ..row };
            (Some(in_flight), None)
        }
        RunOrigin::Preview { in_flight, .. } => (Some(in_flight), None),
        RunOrigin::Build(in_flight) => (in_flight, None),
    };
    let owner = permit.agent().map(|agent| FileOwner { person: connection.person_id, agent });
    let read = async {
        let mut input = loaded.read(input)?;
        let named = NamedFiles::find(system, owner, loaded, &input).await?;
        let input_files = named.fill_in(loaded, &mut input).await?;
        Ok((input, named, input_files))
    };
    let (input, named, input_files) = match Box::pin(read).await {
        Ok(read) => read,
        Err(failure) => return Execution::not_begun(row, failure),
    };
    let files = input_files.facts.clone();
    // An upload has its id before its bytes, so they can come after the card, or even after the yes.
    if let RunOrigin::Approved { shown_files, .. } = origin
        && files.iter().any(|file| shown_files.iter().all(|shown| shown.id != file.id))
    {
        let failure = Failure::new(Reason::ApprovalWithdrawn, UNSHOWN_FILE);
        return Execution { stopped: Some(Stopped::BeyondCard), ..Execution::not_begun(row, failure) };
    }
    let run = Run {
        code: loaded.code(),
        digest: permit.tool().current.digest.clone(),
        agent: permit.agent(),
        connection: connection.id,
        origins: connection.setup.origins().map(str::to_owned).collect(),
        primary_host: connection.setup.primary_host.clone(),
        proxy_key: random_token("graft_run_"),
        input: input.value,
        files: input_files,
        may_write: permit.tool().current.methods.label() != Label::ReadOnly,
        is_dry_run: permit.is_dry_run(),
        timeout,
    };
    let budget = RunBudget::new(&system.budget, permit.agent(), timeout);
    let longest_transfer =
        if matches!(origin, RunOrigin::Preview { .. }) { PREVIEW_TRANSFER } else { LONGEST_TRANSFER };
    let time_of_agent = in_flight.map(|in_flight| Arc::clone(&in_flight.time_transferring)).unwrap_or_default();
    let run_files =
        owner.map(|owner| RunFiles::new(system, owner, named, Arc::clone(&budget), longest_transfer, time_of_agent));
    let outlet = RunOutlet::new(system, origin, permit, run.proxy_key.clone(), row, Arc::clone(&budget), run_files);
    let running = async {
        let until_revoked =
            system.connections.call((connection.person_id, connection.id), ConnectionMessage::Runs).await?;
        let in_sandbox = async {
            let places =
                async { (OptionFuture::from(in_flight.map(CallsInFlight::await_run)).await, budget.start().await) };
            let _places = tokio::time::timeout(LONGEST_WAIT_TO_START, places).await.map_err(|_| no_worker())?;
            match &permit.tool().current.served {
                Some(served) => {
                    Box::pin(ServedRun { system, outlet: &outlet, permit, served, input: &run.input }.run(timeout))
                        .await
                }
                None => system.sandbox.run(run, &outlet).await,
            }
        };
        until_revoked.run_until_cancelled(in_sandbox).await.unwrap_or_else(|| Err(revoked(connection)))
    };
    let token_ends = async {
        admission?.token_ended.cancelled().await;
        outlet.between_writes().await;
        Some(token_ended())
    };
    let returned = tokio::select! {
        biased;
        returned = running => returned,
        Some(failure) = token_ends => Err(failure),
        Some(never) = Box::pin(extend_deadline(system, origin, permit, &budget)) => match never {},
    };

    let mut log = outlet.into_log();
    log.notes.splice(..0, input.note);
    let connection = Connection::clone(connection);
    let length = returned.as_ref().map_or(0, String::len);
    let (mut result, log) = off_runtime(length, move || (log.judge(returned, &connection), log)).await;
    // An MCP server reports a failed call under the status 200, which does not make it a write that was done. Nor has
    // its tool any code that the hint could have repaired.
    if let (Err(failure), Some(_)) = (&mut result, &permit.tool().current.served) {
        failure.help.retain(|field, _| field != "writesDone" && field != "hint");
    }
    let RunLog { mut row, planned, stopped, retry_at, sent, .. } = log;
    row.duration_ms = u64::try_from(system.now().since(row.at).as_millis()).ok();
    system.metrics.count_run(stopwatch.elapsed());
    tracing::debug!(activity = %row.id, outcome = row.outcome, ms = row.duration_ms, "ran a tool");
    Execution { result, row, stopped, retry_at, sent, files, planned, result_room: budget.take_result_room() }
}

/// Moves an approved call's stored deadline on with its run's, so that no other node takes the run for cut off.
async fn extend_deadline(
    system: &System,
    origin: RunOrigin<'_>,
    permit: &Permit,
    budget: &RunBudget,
) -> Option<Infallible> {
    let RunOrigin::Approved { ask, activity_id, .. } = origin else { return None };
    let person = permit.connection().person_id;
    let mut stored = Duration::ZERO;
    while system.store.is_shared_by_nodes() {
        tokio::time::sleep(EXTEND_EVERY).await;
        let gained = budget.time_transferring();
        let extend = async {
            let mut tx = system.store.begin(person).await?;
            let ask = tx.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
            advance(&mut tx, &ask, CallEvent::Extend(activity_id, gained - stored), system.now()).await?;
            Ok::<_, Error>(tx.commit().await?)
        };
        if gained > stored && extend.await.is_ok() {
            stored = gained;
        }
    }
    None
}

const UNSHOWN_FILE: &str = "A file of this call was stored after its card was made, so the call was not sent.";
const EXTEND_EVERY: Duration = Duration::from_secs(5);
/// An agent waits for its card's dry run, so that gains little time by moving files.
const PREVIEW_TRANSFER: Duration = Duration::from_secs(20);

fn no_worker() -> Failure {
    let seconds = LONGEST_WAIT_TO_START.as_secs();
    let message =
        format!("The tool did not start in {seconds} s, because too many calls are running. Nothing was sent.");
    Failure::new(Reason::RateLimited, message)
}

impl Execution {
    /// A run that failed before its module began.
    pub(crate) fn not_begun(row: Activity, failure: Failure) -> Self {
        let row = Activity { outcome: failure.reason.to_string(), ..row };
        Self {
            result: Err(failure),
            row,
            stopped: None,
            retry_at: None,
            sent: SentWrites::default(),
            files: Vec::new(),
            planned: Vec::new(),
            result_room: None,
        }
    }

    /// Queues the row of a dry run, and gives what it found.
    pub(crate) fn into_dry_run(self, system: &System) -> DryRun {
        let requests = self.row.requests.clone();
        system.store.queue_activity(self.row, None);
        let note = self.result.as_ref().ok().and_then(|value| value.note.clone());
        DryRun { result: self.result.map(|value| value.json), writes: self.planned, requests, note }
    }
}
