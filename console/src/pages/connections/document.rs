//! Whether a connection's API document is indexed, and reading it again.

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::post;
use graft_actors::DocumentStatus;
use graft_storage::{Connection, ConnectionId};

use super::record::find;
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{At, PageError, Viewer, done};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/connections/{id}/document/refresh", post(refresh))
}

#[derive(Template)]
#[template(path = "connections/document.html")]
struct DocumentSection {
    id: ConnectionId,
    status: DocumentStatus,
}

/// The section is empty if the connection has no document.
pub(super) async fn section(viewer: &Viewer, connection: &Connection) -> Result<Html, PageError> {
    let Some(status) = viewer.app.graft.document_status(connection, false).await? else { return Ok(Html::default()) };
    Ok(Html::of(&DocumentSection { id: connection.id, status })?)
}

async fn refresh(viewer: Viewer, At(id): At<ConnectionId>) -> Result<Response, PageError> {
    let status = viewer.app.graft.refresh_document(&find(&viewer, id).await?).await?;
    let notice = match status {
        DocumentStatus { is_reading: true, .. } => "Still reading the document.",
        DocumentStatus { error: Some(_), .. } => "The document could not be read.",
        _ => "The document was read again.",
    };
    Ok(done(&format!("/connections/{id}#document"), notice))
}
