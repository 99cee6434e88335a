//! Acquire jobs.

use axum::Json;
use graft_storage::JobId;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::views::{Job, TranscriptEntry};
use super::{List, Operator, PathParams, Problem, Query, Reply, Routes, page_size};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_jobs))
        .routes(routes!(get_job))
        .routes(routes!(get_transcript))
        .routes(routes!(cancel_job))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The `next` of the page before.
    cursor: Option<JobId>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List acquire jobs, newest first
#[utoipa::path(get, path = "/jobs", tag = "jobs", params(Paging), responses((status = 200, body = List<Job>)))]
async fn list_jobs(me: Operator, Query(paging): Query<Paging>) -> Reply<List<Job>> {
    Ok(Json(me.read().jobs(me.person(), paging.cursor, page_size(paging.limit)?).await?.into()))
}

/// Get a job
#[utoipa::path(get, path = "/jobs/{id}", tag = "jobs", responses((status = 200, body = Job)))]
async fn get_job(me: Operator, PathParams(id): PathParams<JobId>) -> Reply<Job> {
    Ok(Json(find_job(&me, id).await?.into()))
}

/// Get a job's transcript
#[utoipa::path(get, path = "/jobs/{id}/transcript", tag = "jobs",
    responses((status = 200, body = List<TranscriptEntry>)))]
async fn get_transcript(me: Operator, PathParams(id): PathParams<JobId>) -> Reply<List<TranscriptEntry>> {
    let job = find_job(&me, id).await?;
    Ok(Json(me.read().transcript(&job, 0).await?.into()))
}

/// Cancel a running job
///
/// A job that has succeeded or failed gives 409.
#[utoipa::path(post, path = "/jobs/{id}/cancel", tag = "jobs", responses((status = 200, body = Job)))]
async fn cancel_job(me: Operator, PathParams(id): PathParams<JobId>) -> Reply<Job> {
    Ok(Json(me.app.graft.cancel_job(me.person(), id).await?.into()))
}

async fn find_job(me: &Operator, id: JobId) -> Result<graft_storage::Job, Problem> {
    me.read().job(me.person(), id).await?.ok_or_else(|| Problem::not_found("job"))
}
