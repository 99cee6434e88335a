//! The index of a connection's `apiDocument`.

use axum::Json;
use graft_actors::DocumentStatus;
use graft_storage::{ConnectionId, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::Skipped;
use super::{Operator, PathParams, Reply, Routes};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_api_document)).routes(routes!(refresh_api_document))
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ApiDocument {
    /// The connection's own `apiDocument`, or its recipe's. Null if it has none.
    url: Option<String>,
    /// Null until a reading has succeeded.
    indexed_at: Option<Timestamp>,
    /// How many operations agents can find and run.
    operations: usize,
    /// How many cannot become tools.
    skipped: usize,
    /// The first 20 of those.
    first_skipped: Vec<Skipped>,
    /// Names a file that the document refers to, and that could not be read.
    warning: Option<String>,
    /// Why the last reading failed. What an earlier one found stays.
    error: Option<String>,
    /// A reading is under way.
    is_reading: bool,
}

impl From<DocumentStatus> for ApiDocument {
    fn from(DocumentStatus { url, contents, error, is_reading }: DocumentStatus) -> Self {
        let unread = Self { url: Some(url), error, is_reading, ..Self::default() };
        let Some(contents) = contents else { return unread };
        let skipped = |(operation, reason)| graft_actors::Skipped { operation, reason }.into();
        Self {
            indexed_at: Some(contents.indexed_at),
            operations: contents.operations,
            skipped: contents.skipped,
            first_skipped: contents.first_skipped.into_iter().map(skipped).collect(),
            warning: contents.warning,
            ..unread
        }
    }
}

/// Get its API document's state
///
/// One that has not been read yet is read now, and the reply waits up to 15 s for that.
#[utoipa::path(get, path = "/connections/{id}/document", tag = "connections",
    responses((status = 200, body = ApiDocument)))]
async fn get_api_document(me: Operator, PathParams(id): PathParams<ConnectionId>) -> Reply<ApiDocument> {
    let status = me.app.graft.document_status(&me.connection(id).await?, true).await?;
    Ok(Json(status.map(ApiDocument::from).unwrap_or_default()))
}

/// Read its API document again
///
/// The reply waits up to 15 s. Tools that were made from the document stay as they are.
#[utoipa::path(post, path = "/connections/{id}/document/refresh", tag = "connections",
    responses((status = 200, body = ApiDocument)))]
async fn refresh_api_document(me: Operator, PathParams(id): PathParams<ConnectionId>) -> Reply<ApiDocument> {
    Ok(Json(me.app.graft.refresh_document(&me.connection(id).await?).await?.into()))
}
