//! The activity page: every run, ask and answer.

mod export;
mod rows;

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::get;
use graft_storage::{Activity, ActivityFilter, ActivityId, ActivityKind};
use url::form_urlencoded::Serializer;

use self::rows::{ask_of, filter, request_line};
use super::names::Names;
use super::{Fields, PageError, Section, Viewer, ui};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/activity", get(list))
        .route("/activity.csv", get(export::csv))
        .route("/activity.jsonl", get(export::json_lines))
}

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage {
    rows: Vec<Activity>,
    next: Option<ActivityId>,
    filter: ActivityFilter,
    /// The filter as a query string, without the paging cursor.
    query: String,
    names: Names,
    tools: Vec<String>,
}

async fn list(viewer: Viewer, fields: Fields) -> Result<Response, PageError> {
    let filter = filter(&fields)?;
    let page = viewer.app.graft.activity(viewer.id, &filter, PAGE).await?;
    let given = ["kind", "agent", "connection", "tool"].map(|name| fields.optional(name).map(|value| (name, value)));
    let query = Serializer::new(String::new()).extend_pairs(given.into_iter().flatten()).finish();
    let tools = viewer.read().tools(viewer.id).await?.iter().map(|tool| tool.wire_name()).collect();
    let page =
        ActivityPage { rows: page.items, next: page.next, filter, query, names: Names::of(&viewer).await?, tools };
    viewer.page(Section::Activity, "Activity", &page).await
}

/// A row's outcome in words, and the tone of its badge.
fn outcome(row: &Activity) -> (String, &'static str) {
    let words = row.outcome.replace('_', " ");
    match (row.kind, row.outcome.as_str()) {
        (ActivityKind::Run, "ok") => (if row.dry_run { "dry run" } else { "ran" }.to_owned(), ""),
        (ActivityKind::Run, _) => (if row.dry_run { format!("dry run: {words}") } else { words }, "bad"),
        (ActivityKind::Ask, _) => (format!("asked: {words}"), "warn"),
        (ActivityKind::Answer, "approved" | "approved_ahead") => (words, "good"),
        (ActivityKind::Answer, "declined") => (words, "bad"),
        (ActivityKind::Answer, _) => (words, ""),
    }
}

const PAGE: usize = 50;
const KINDS: [(ActivityKind, &str); 3] =
    [(ActivityKind::Run, "Runs"), (ActivityKind::Ask, "Asks"), (ActivityKind::Answer, "Answers")];
