//! The form that sets the cap on an agent's results.

use axum::Router;
use axum::response::Response;
use axum::routing::post;
use graft_actors::AgentChange;
use graft_storage::AgentId;

use super::record::change;
use crate::App;
use crate::pages::{At, Fields, PageError, Viewer};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/agents/{id}/result-cap", post(set))
}

async fn set(viewer: Viewer, At(id): At<AgentId>, form: Fields) -> Result<Response, PageError> {
    // People write 20,000 and 20 000 too.
    let read = |typed: &str| typed.replace(|c: char| c == ',' || c.is_whitespace(), "").parse();
    let cap = form.optional("resultCap").map(read).transpose();
    let cap = cap.map_err(|_| PageError::invalid("The longest result is a whole number of characters, or empty."))?;
    change(&viewer, id, AgentChange::ResultCap(cap), "/setup#result-cap", "Longest result saved.").await
}
