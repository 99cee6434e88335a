//! One run of a module under a permit, and the activity row that it leaves.

use std::time::Duration;

use futures_util::future::OptionFuture;
use graft_domain::rule::{OwnersNo, Permit};
use graft_domain::{AgentId, Failure, PlannedWrite, Reason, RequestLine, random_token, rule};
use graft_toolbox::Loaded;
use graft_toolbox::sandbox::Run;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::outcome::{DryRun, Ran};
use super::outlet::{Log, RunOutlet};
use crate::agent::limits::AgentLimits;
use crate::agent::lookup::live_agent;
use crate::connection::message::ConnectionMessage;
use crate::connection::unusable::revoked;
use crate::error::{Error, Stop};
use crate::system::System;

/// A run that has ended.
pub(crate) struct Execution {
    result: Result<String, Failure>,
    note: Option<String>,
    planned: Vec<PlannedWrite>,
    /// Kept for a dry run only.
    requests: Vec<RequestLine>,
}

pub(crate) async fn execute(
    system: &System,
    limits: Option<&AgentLimits>,
    permit: Permit,
    loaded: &Loaded,
    input: &Value,
    timeout: Duration,
) -> Execution {
    let tool = permit.tool();
    let connection = permit.connection();
    let started = system.now();
    let stopwatch = Instant::now();
    let run = Run {
        code: loaded.code(),
        digest: tool.current.digest.clone(),
        agent: permit.agent(),
        connection: connection.id,
        origins: connection.setup.origins().map(str::to_owned).collect(),
        primary_host: connection.setup.primary_host.clone(),
        proxy_key: random_token("graft_run_"),
        input: loaded.input(input),
        timeout,
    };
    let outlet = RunOutlet::new(system, &permit, run.proxy_key.clone(), input, started);
    let result = match system.connections.call((connection.person_id, connection.id), ConnectionMessage::Runs).await {
        Ok(until_revoked) => {
            let run = async {
                let _place = OptionFuture::from(limits.map(AgentLimits::await_run)).await;
                system.sandbox.run(run, &outlet).await
            };
            let finished = until_revoked.run_until_cancelled(run).await;
            finished.unwrap_or_else(|| Err(revoked(connection)))
        }
        Err(error) => Err(error.into()),
    };

    let mut log = outlet.into_log();
    let note = log.note(connection);
    let result = judge(result, &log, note.as_deref());
    log.row.outcome = result.as_ref().map_or_else(|failure| failure.reason.to_string(), |_| "ok".to_owned());
    log.row.duration_ms = u64::try_from(system.now().since(started).as_millis()).ok();
    system.metrics.count_run(stopwatch.elapsed());
    tracing::debug!(activity = %log.row.id, outcome = log.row.outcome, ms = log.row.duration_ms, "ran a tool");
    let requests = if permit.is_dry_run() { log.row.requests.clone() } else { Vec::new() };
    system.store.queue_activity(log.row, (!permit.is_dry_run()).then_some(tool.id));
    if permit.spent_yes().is_some() {
        let shared = system.clone();
        // Off the call's way. If it fails, the yes stays spent, and is dropped once it has lapsed.
        system.tasks.spawn(async move { forget_spent(&shared, &permit).await.ok() });
    }
    Execution { result, note, planned: log.planned, requests }
}

async fn forget_spent(system: &System, permit: &Permit) -> Result<(), Error> {
    let (Some(agent), Some(given), tool) = (permit.agent(), permit.spent_yes(), permit.tool()) else {
        return Ok(());
    };
    let mut tx = system.store.begin(tool.person_id).await?;
    let agent = live_agent(&mut tx, tool.person_id, agent).await?;
    let mut approvals = tx.read().approvals(agent.id, tool.id).await?;
    rule::forget_spent(&mut approvals, given);
    tx.put_approvals(&agent, tool.id, &approvals).await?;
    Ok(tx.commit().await?)
}

/// The result as the agent must know it, given what left for the vendor.
fn judge(result: Result<String, Failure>, log: &Log, note: Option<&str>) -> Result<String, Failure> {
    // Whatever the module made of it: a caught error or a forgotten `await` must not read as success.
    if let Some(line) = log.unanswered_write() {
        let message = format!(
            "{} {}{} was sent but cut off before its reply, so it may or may not have taken effect. \
             Graft does not repeat it: check at the vendor before calling again.",
            line.method, line.host, line.path
        );
        let failure = Failure::new(Reason::OutcomeUnknown, message);
        return Err(match result {
            Err(cause) if cause.reason != Reason::OutcomeUnknown => failure.with("cause", cause.message),
            _ => failure,
        });
    }
    result.map_err(|mut failure| {
        if let Some(note) = note {
            failure.message = format!("{} {note}", failure.message);
        }
        let done: Vec<_> = log.accepted_writes().map(|line| json!(line)).collect();
        if done.is_empty() { failure } else { failure.with("writesDone", done) }
    })
}

impl Execution {
    pub(crate) fn into_ran(self) -> Result<Ran, Failure> {
        Ok(Ran { json: self.result?.into(), note: self.note, planned: None })
    }

    pub(crate) fn into_dry_run(self) -> DryRun {
        DryRun { result: self.result, writes: self.planned, requests: self.requests, note: self.note }
    }
}

pub(crate) fn declined(system: &System, agent: AgentId, refusal: OwnersNo) -> Stop {
    let message = match refusal.standing {
        true => {
            "The owner declined this tool for this agent, and nothing ran. That holds until they withdraw it at the url."
        }
        false => "The owner declined this call, and nothing ran.",
    };
    let url = refusal.standing.then(|| system.url(&format!("/agents/{agent}")));
    Stop::Declined { message: message.to_owned(), note: refusal.note, url }
}
