//! Changes a job's row and its transcript together.

use graft_domain::{Job, JobState, Step, StepKind, TranscriptEntry};
use graft_storage::{AskFilter, Tx};

use crate::ask::rows::close_outdated;
use crate::error::Error;
use crate::system::System;

/// Ends a job, with a last line of progress, and closes the ask that it waited for.
pub(super) async fn end(
    system: &System,
    mut tx: Tx,
    job: &mut Job,
    state: JobState,
    line: String,
) -> Result<(), Error> {
    job.state = state;
    job.ended_at = Some(system.now());
    append(system, &mut tx, job, Step::new(StepKind::Progress, line)).await?;
    let of_agent = AskFilter { agent: Some(job.agent_id), ..AskFilter::default() };
    close_outdated(&mut tx, job.person_id, of_agent, system.now()).await?;
    Ok(tx.commit().await?)
}

/// Adds a step to the transcript, and updates the job's row to match.
pub(super) async fn append(system: &System, tx: &mut Tx, job: &mut Job, step: Step) -> Result<(), Error> {
    job.entries += 1;
    job.tokens += step.tokens;
    match step.kind {
        StepKind::Progress => job.progress.clone_from(&step.text),
        StepKind::Feedback => job.attempts += 1,
        StepKind::Docs | StepKind::Reply | StepKind::CutOffReply => {}
    }
    tx.put_job(job).await?;
    Ok(tx.add_to_transcript(job.id, &TranscriptEntry { number: job.entries, at: system.now(), step }).await?)
}
