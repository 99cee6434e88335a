//! Takes a job from where its transcript stands to its end.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use graft_domain::{Failure, Job, JobState, Reason, Tool};
use graft_toolbox::author::{self, Author};

use super::repair::{broken, repaired_tool};
use super::rows::end;
use super::workshop::JobWorkshop;
use crate::error::Error;
use crate::services::publish::version::overtaken;
use crate::system::System;

/// Works until the job ends. If its end cannot be stored, the job stays running and is taken up again.
pub(super) async fn run(system: System, job: Job) {
    let workshop = JobWorkshop::new(system.clone(), job.clone());
    let outcome = AssertUnwindSafe(write_tool(&system, &job, &workshop)).catch_unwind().await;
    let outcome = outcome.unwrap_or_else(|_| Err(Failure::internal("a job panicked").into()));
    if let Err(error) = finish(&system, &workshop, outcome).await {
        tracing::debug!(%error, job = %job.id, "a job's end was not stored");
    }
}

async fn write_tool(system: &System, job: &Job, workshop: &JobWorkshop) -> Result<Tool, author::Stop> {
    // The job may have published just before a restart.
    if let Some(published) = &job.tool {
        let tool = system.store.read().tool_named(job.person_id, published).await.map_err(Failure::from)?;
        return Ok(tool.ok_or_else(overtaken)?);
    }
    let no_model = || Failure::new(Reason::AcquireFailed, "Graft was started again without a model.");
    let model = system.model.get().ok_or_else(no_model)?;
    let feed = system.store.feed();
    let approval = workshop.approval().await?;
    let transcript = system.store.read().transcript(job, 0).await.map_err(Failure::from)?;
    let steps = transcript.into_iter().map(|entry| entry.step).collect();
    let broken = match repaired_tool(system, job).await? {
        Some(tool) => Some(broken(system, job, &tool).await?),
        None => None,
    };
    let connection = &approval.connection().setup;
    let author = Author { model, workshop, wish: &job.wish, connection, broken: broken.as_ref(), steps };
    tokio::select! {
        outcome = author.run() => outcome,
        failure = workshop.loss_of_approval(feed) => Err(failure.into()),
    }
}

async fn finish(system: &System, workshop: &JobWorkshop, outcome: Result<Tool, author::Stop>) -> Result<(), Error> {
    let (tx, mut job) = workshop.begin().await?;
    let (state, line) = match outcome {
        Ok(tool) => {
            job.attempts += 1;
            job.tool = Some(tool.wire_name());
            job.version = Some(tool.current.number);
            (JobState::Succeeded, format!("Published {}", tool.wire_name()))
        }
        Err(stop) => {
            job.report = Some(stop.to_string());
            (JobState::Failed, "Ended without a tool".to_owned())
        }
    };
    end(system, tx, &mut job, state, line).await
}
