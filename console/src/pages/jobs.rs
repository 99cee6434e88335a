//! Acquire jobs, and a job's page with its progress and transcript.

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::{get, post};
use graft_storage::{Job, JobId, JobState, StepKind, Tool, TranscriptEntry};
use graft_toolbox::author::{MAX_ATTEMPTS, TOKEN_CEILING};

use super::names::Names;
use super::{At, Fields, PageError, Section, Viewer, done, ui};
use crate::App;

const PAGE_SIZE: usize = 50;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/jobs", get(list)).route("/jobs/{id}", get(show)).route("/jobs/{id}/cancel", post(cancel))
}

#[derive(Template)]
#[template(path = "jobs/list.html")]
struct JobsPage {
    jobs: Vec<Job>,
    next: Option<JobId>,
    is_later_page: bool,
    has_model: bool,
    names: Names,
}

#[derive(Template)]
#[template(path = "jobs/job.html")]
struct JobPage {
    job: Job,
    /// How many attempts have begun. The job itself counts those that have ended.
    attempts: u32,
    tool: Option<Tool>,
    progress: Vec<TranscriptEntry>,
    conversation: Vec<TranscriptEntry>,
    names: Names,
}

async fn list(viewer: Viewer, query: Fields) -> Result<Response, PageError> {
    let before = query.parsed("before")?;
    let found = viewer.read().jobs(viewer.id, before, PAGE_SIZE).await?;
    let page = JobsPage {
        jobs: found.items,
        next: found.next,
        is_later_page: before.is_some(),
        has_model: viewer.app.graft.has_model(),
        names: Names::of(&viewer).await?,
    };
    viewer.page(Section::Jobs, "Jobs", &page).await
}

async fn show(viewer: Viewer, At(id): At<JobId>) -> Result<Response, PageError> {
    let job = viewer.read().job(viewer.id, id).await?.ok_or(PageError::NotFound)?;
    let transcript = viewer.read().transcript(&job, 0).await?;
    let (progress, conversation): (Vec<_>, _) =
        transcript.into_iter().partition(|entry| entry.step.kind == StepKind::Progress);
    let tool = match &job.tool {
        Some(name) => viewer.read().tool_named(viewer.id, name).await?,
        None => None,
    };
    let attempts = progress.iter().filter_map(attempt_named).fold(job.attempts, u32::max);
    let page = JobPage { job, attempts, tool, progress, conversation, names: Names::of(&viewer).await? };
    viewer.page(Section::Jobs, "Job", &page).await
}

async fn cancel(viewer: Viewer, At(id): At<JobId>) -> Result<Response, PageError> {
    viewer.app.graft.cancel_job(viewer.id, id).await?;
    Ok(done(&format!("/jobs/{id}"), "The job is cancelled."))
}

/// The number in a line of progress such as "Attempt 2 of 4: the model is writing".
fn attempt_named(entry: &TranscriptEntry) -> Option<u32> {
    entry.step.text.strip_prefix("Attempt ")?.split(' ').next()?.parse().ok()
}

/// Returns the text and the CSS class of a job's badge.
fn badge(job: &Job) -> (&'static str, &'static str) {
    match job.state {
        JobState::Running => ("Running", "warn"),
        JobState::Succeeded => ("Succeeded", "good"),
        JobState::Failed => ("Failed", "bad"),
        JobState::Cancelled => ("Cancelled", ""),
    }
}

/// Returns an entry's heading, which names who wrote it.
fn heading(entry: &TranscriptEntry) -> &'static str {
    match entry.step.kind {
        StepKind::Progress => "Progress",
        StepKind::Docs => "Sent to the model: the agent’s goal or the vendor’s docs",
        StepKind::Feedback => "Sent to the model: why the attempt failed",
        StepKind::Reply => "Written by the model",
        StepKind::CutOffReply => "Written by the model, and cut off",
    }
}

/// Formats a number with a comma between thousands.
fn grouped(number: impl ToString) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
