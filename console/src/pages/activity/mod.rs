//! The activity: every run, refused call, ask and answer, and the page of one run.

mod export;
mod filter;
mod rows;

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use graft_domain::text::one_line;
use graft_storage::{Activity, ActivityId, ActivityKind, RunResult};
use http::StatusCode;

use self::rows::{ask_of, input_text, outcome};
use super::cards::indented;
use super::names::Names;
use super::{At, Fields, PageError, Section, Viewer, requests, ui};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/activity", get(list))
        .route("/activity/{id}", get(show))
        .route("/activity.csv", get(export::csv))
        .route("/activity.jsonl", get(export::json_lines))
}

#[derive(Template)]
#[template(path = "activity/list.html")]
struct ActivityPage<'a> {
    rows: Vec<Activity>,
    next: Option<ActivityId>,
    typed: &'a Fields,
    /// Why the filter cannot be used.
    problem: Option<String>,
    /// The filter as a query string, without the paging cursor.
    query: String,
    names: Names,
    tools: Vec<String>,
}

#[derive(Template)]
#[template(path = "activity/run.html")]
struct RunPage<'a> {
    row: &'a Activity,
    names: Names,
    result: Option<RunResult>,
}

impl ActivityPage<'_> {
    /// The attribute of an option, if the filter has its value.
    fn selected(&self, field: &str, value: impl ToString) -> &'static str {
        if self.typed.text(field).eq_ignore_ascii_case(&value.to_string()) { " selected" } else { "" }
    }

    /// The outcomes to choose from. One that only the address names is among them, so that the form keeps it.
    fn outcomes(&self) -> impl Iterator<Item = &str> {
        OUTCOMES.into_iter().chain(self.typed.optional("outcome").filter(|typed| !OUTCOMES.contains(typed)))
    }
}

async fn list(viewer: Viewer, typed: Fields) -> Result<Response, PageError> {
    let mut page = ActivityPage {
        rows: Vec::new(),
        next: None,
        typed: &typed,
        problem: None,
        query: filter::query(&typed),
        names: Names::of(&viewer).await?,
        tools: viewer.read().tools(viewer.id).await?.iter().map(|tool| tool.wire_name()).collect(),
    };
    let status = match filter::read(&typed) {
        Ok(filter) => {
            let found = viewer.app.graft.activity(viewer.id, &filter, PAGE).await?;
            page.rows = found.items;
            page.next = found.next;
            StatusCode::OK
        }
        Err(error) => {
            let (status, problem) = error.into_problem()?;
            page.problem = Some(problem);
            status
        }
    };
    Ok((status, viewer.page(Section::Activity, "Activity", &page).await?).into_response())
}

async fn show(viewer: Viewer, At(id): At<ActivityId>) -> Result<Response, PageError> {
    let row = viewer.read().activity_row(viewer.id, id).await?;
    let row = row.filter(|row| row.kind == ActivityKind::Run).ok_or(PageError::NotFound)?;
    let result = viewer.read().run_result(viewer.id, id).await?.or_else(|| row.failure.clone().map(Err));
    viewer.page(Section::Activity, "Run", &RunPage { row: &row, names: Names::of(&viewer).await?, result }).await
}

const PAGE: usize = 50;
const KINDS: [(ActivityKind, &str); 3] =
    [(ActivityKind::Run, "Runs"), (ActivityKind::Ask, "Asks"), (ActivityKind::Answer, "Answers")];
#[rustfmt::skip]
const OUTCOMES: [&str; 18] = [
    "ok", "write_refused", "outcome_unknown", "vendor_error", "rate_limited", "timeout", "tool_threw", "input_invalid",
    "already_ran", "approval_withdrawn", "credential_needed", "host_not_allowed", "approved", "declined", "withdrawn",
    "expired", "closed", "document_read",
];
