//! What the files of routes share: the types that their handlers return, and paging.

use axum::Json;
use axum::response::NoContent;
use graft_storage::Page;
use http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;

use super::problem::Problem;
use super::views::each;
use crate::App;

/// A set of routes with their entries in the OpenAPI document.
pub type Routes = OpenApiRouter<App>;

/// A 200 with a JSON body, or a problem.
pub type Reply<T> = Result<Json<T>, Problem>;

/// A 201 with a JSON body, or a problem.
pub type Created<T> = Result<(StatusCode, Json<T>), Problem>;

/// A 204, or a problem.
pub type EmptyReply = Result<NoContent, Problem>;

/// Answers 201.
pub fn created<T>(value: T) -> Created<T> {
    Ok((StatusCode::CREATED, Json(value)))
}

/// A list, or one page of it.
#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last.
    pub next: Option<String>,
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), next: None }
    }
}

impl<Record, View: From<Record>> From<Vec<Record>> for List<View> {
    fn from(records: Vec<Record>) -> Self {
        Self { items: each(records), next: None }
    }
}

impl<Record, View: From<Record>, Id: ToString> From<Page<Record, Id>> for List<View> {
    fn from(page: Page<Record, Id>) -> Self {
        Self { items: each(page.items), next: page.next.map(|id| id.to_string()) }
    }
}

/// Checks a request's `limit`, which is 100 if absent.
pub fn page_size(limit: Option<usize>) -> Result<usize, Problem> {
    Some(limit.unwrap_or(100))
        .filter(|n| (1..=1000).contains(n))
        .ok_or_else(|| Problem::invalid("`limit` is from 1 to 1000."))
}

/// The channel that is recorded for an answer that came through the API.
pub const API_CHANNEL: &str = "api";
