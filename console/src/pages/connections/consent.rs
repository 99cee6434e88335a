//! The redirect to a vendor's sign-in page, and the callback that the vendor returns to.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, NoContent, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::{Returned, VendorReturn};
use graft_proxy::{HostRole, ShownHost, shown_hosts};
use graft_storage::{ConsentId, Purpose, Setup};

use super::hosts::HostList;
use crate::App;
use crate::pages::ui::Html;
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

#[derive(Template)]
#[template(path = "connections/token_host.html")]
struct TokenHostPage<'a> {
    token_host: &'a str,
    hosts: Html,
    vendor: &'a str,
}

/// Redirects to the vendor. This route is at the public URL, as the callback is, so that both see the same cookie.
async fn open(viewer: Viewer, At(id): At<ConsentId>, query: Fields) -> Result<Response, PageError> {
    let (setup, vendor) =
        viewer.app.graft.open_consent(viewer.id, id, viewer.caller.token.id, query.checked("popup")).await?;
    let Some(token) = unseen_token_host(&setup) else { return Ok(Redirect::to(vendor.as_str()).into_response()) };
    let page = TokenHostPage { token_host: &token.host, hosts: HostList::html(Ok(&setup))?, vendor: vendor.as_str() };
    Ok(bare_page("Sign-in", &page)?)
}

/// The token endpoint that an MCP server named, unless the owner sees its host anyway: as the server's on the form, or
/// as the sign-in page's in the browser.
fn unseen_token_host(setup: &Setup) -> Option<ShownHost> {
    setup.mcp_url.as_ref()?;
    let (tokens, seen): (Vec<_>, Vec<_>) =
        shown_hosts(setup).into_iter().partition(|shown| shown.role == HostRole::TokenEndpoint);
    tokens.into_iter().find(|token| seen.iter().all(|shown| shown.host != token.host))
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
