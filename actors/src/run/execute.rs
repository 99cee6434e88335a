//! Runs a module in the sandbox, with an outlet that holds it to its permit.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use graft_domain::rule::Permit;
use graft_domain::{Activity, Connection, Failure, Label, PlannedWrite, Reason, RunResult, Timestamp, random_token};
use graft_proxy::off_runtime;
use graft_toolbox::Loaded;
use graft_toolbox::sandbox::Run;
use serde_json::Value;
use tokio::time::Instant;

use super::log::{RunLog, Stopped, run_row};
use super::outcome::DryRun;
use super::outlet::{RunOrigin, RunOutlet};
use super::sent_before::SentWrites;
use super::served::ServedRun;
use crate::agent::in_flight::{CallsInFlight, token_ended};
use crate::budget::{LONGEST_WAIT_TO_START, Reservation, RunBudget};
use crate::connection::message::ConnectionMessage;
use crate::connection::unusable::revoked;
use crate::system::System;

/// A run that has ended. Whoever asked for it stores its row.
pub(crate) struct Execution {
    pub(crate) result: RunResult,
    pub(crate) row: Activity,
    pub(crate) stopped: Option<Stopped>,
    /// Until when the vendor asked for a pause.
    pub(crate) retry_at: Option<Timestamp>,
    pub(crate) sent: SentWrites,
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
    let input = match loaded.read(input) {
        Ok(input) => input,
        Err(failure) => return Execution::not_begun(row, failure),
    };
    let run = Run {
        code: loaded.code(),
        digest: permit.tool().current.digest.clone(),
        agent: permit.agent(),
        connection: connection.id,
        origins: connection.setup.origins().map(str::to_owned).collect(),
        primary_host: connection.setup.primary_host.clone(),
        proxy_key: random_token("graft_run_"),
        input: input.value,
        may_write: permit.tool().current.methods.label() != Label::ReadOnly,
        is_dry_run: permit.is_dry_run(),
        timeout,
    };
    let budget = RunBudget::new(&system.budget, permit.agent(), timeout);
    let outlet = RunOutlet::new(system, origin, permit, run.proxy_key.clone(), row, Arc::clone(&budget));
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
    Execution { result, row, stopped, retry_at, sent, planned, result_room: budget.take_result_room() }
}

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
