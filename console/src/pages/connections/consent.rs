//! The redirect to a vendor's sign-in page, and the callback that the vendor returns to.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, NoContent, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::{Returned, VendorReturn};
use graft_storage::{ConsentId, Purpose};

use crate::App;
use crate::pages::{At, Fields, PageError, Viewer, bare_page, done, ui};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/consent/{id}", get(open))
        .route("/consent/{id}/closed", post(closed))
        .route("/api/oauth/callback", get(finish))
        .route("/api/pipedream/return", get(finish))
}

#[derive(Template)]
#[template(path = "connections/returned.html")]
struct ReturnedPage {
    problem: Option<String>,
    next: String,
    closes: bool,
}

/// Redirects to the vendor. This route is at the public URL, as the callback is, so that both see the same cookie.
async fn open(viewer: Viewer, At(id): At<ConsentId>, query: Fields) -> Result<Response, PageError> {
    let vendor = viewer.app.graft.open_consent(viewer.id, id, viewer.caller.token.id, query.checked("popup")).await?;
    Ok(Redirect::to(vendor.as_str()).into_response())
}

async fn closed(viewer: Viewer, At(id): At<ConsentId>) -> Result<NoContent, PageError> {
    viewer.app.graft.consent_window_closed(viewer.id, id).await?;
    Ok(NoContent)
}

async fn finish(viewer: Viewer, query: Fields) -> Result<Response, PageError> {
    let param = |name| query.optional(name).map(str::to_owned);
    let back = VendorReturn {
        // Pipedream may add a query of its own to ours with a second `?`.
        state: query.text("state").split('?').next().unwrap_or_default().to_owned(),
        code: param("code"),
        issuer: param("iss"),
        error: param("error"),
        error_description: param("error_description"),
    };
    let Returned { consent, problem } =
        viewer.app.graft.finish_consent(viewer.id, viewer.caller.token.id, back).await?;
    let (next, card_shows_problem) = match consent.purpose {
        Purpose::Ask { id, .. } => (format!("/pending/{id}"), true),
        Purpose::Connection { id, .. } => (format!("/connections/{id}"), false),
    };
    match (consent.popup, problem) {
        (false, None) => Ok(done(&next, "Connected.")),
        (false, Some(_)) if card_shows_problem => Ok(Redirect::to(&next).into_response()),
        (closes, problem) => Ok(bare_page("Sign-in", &ReturnedPage { problem, next, closes })?),
    }
}
