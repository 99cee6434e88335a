//! The stored files that a card's calls name.

use askama::Template;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use graft_storage::{AskId, FileFacts, FileId, Preview};
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};

use crate::pages::ui::{self, Html};
use crate::pages::{At, PageError, Viewer};

#[derive(Template)]
#[template(path = "cards/files.html")]
struct FileList<'a> {
    ask: AskId,
    files: &'a [FileFacts],
}

/// One call's files, each with its name, size and a picture's thumbnail. It is empty if the call has none.
pub(super) fn list(ask: AskId, preview: &Preview) -> askama::Result<Html> {
    if preview.files.is_empty() { Ok(Html::default()) } else { Html::of(&FileList { ask, files: &preview.files }) }
}

/// Serves a file to the owner who is asked about it. Only a real picture has a type that a browser shows.
pub(in crate::pages) async fn serve(viewer: Viewer, At((ask, id)): At<(AskId, FileId)>) -> Result<Response, PageError> {
    let file = viewer.app.graft.file_of_ask(viewer.id, ask, id).await?;
    let facts = file.facts();
    let content_type = if facts.is_picture { facts.content_type.as_str() } else { "application/octet-stream" };
    let size = facts.size.to_string();
    let headers = [(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, "attachment"), (CONTENT_LENGTH, &size)];
    Ok((headers, Body::from_stream(file.read(0..facts.size))).into_response())
}
