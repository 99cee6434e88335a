//! What is done to a handler's reply once the whole request is in view: an error page gets the menu and a way on, and
//! a redirect is spelled out for a script, which cannot read one.

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{LOCATION, SET_COOKIE};
use http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::json;

use super::error::{Message, WasSignedOut, WayOn};
use super::layout::{Section, bare_page};
use super::viewer::{Viewer, is_from_script};
use super::{PageError, cookies, paths};
use crate::App;

pub(super) async fn finish(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_form = request.method() == Method::POST;
    let uri = request.uri().clone();
    let headers = request.headers().clone();
    let mut response = next.run(request).await;
    let was_signed_out = response.extensions().get::<WasSignedOut>().is_some();
    if let Some(message) = response.extensions_mut().remove::<Message>() {
        let page = error_page(&app, message, is_form, &uri, &headers).await;
        return page.map(|page| (response.status(), page).into_response()).unwrap_or(response);
    }
    if is_form && is_from_script(&headers) && response.status().is_redirection() {
        return for_script(&response, was_signed_out);
    }
    if is_form && was_signed_out {
        return ([(SET_COOKIE, cookies::notice(NOTHING_SAVED))], response).into_response();
    }
    response
}

async fn error_page(
    app: &App,
    mut message: Message,
    is_form: bool,
    uri: &Uri,
    headers: &HeaderMap,
) -> Result<Response, PageError> {
    let Some(viewer) = Viewer::of_request(app, headers).await? else {
        message.way_on = Some(WayOn::new("Sign in", "/login"));
        message.offers_pending = false;
        return Ok(bare_page(&message.title, &message)?);
    };
    let section = Section::of_path(uri.path()).filter(|it| *it != Section::People || viewer.caller.person.admin);
    let way_back = if is_form {
        let page = paths::referring_page(headers).unwrap_or_else(|| paths::page_of_form(uri.path()));
        Some(WayOn::new("Go back", &page))
    } else {
        let section = section.filter(|it| *it != Section::Pending);
        section.map(|it| WayOn::new(&format!("Go to {}", it.name().to_lowercase()), &it.path()))
    };
    message.way_on = message.way_on.or(way_back);
    if message.may_be_anothers && !is_form {
        message.signed_in = Some((viewer.caller.person.email.clone(), paths::safe_return(&uri.to_string())));
    }
    viewer.page(section.unwrap_or(Section::Pending), &message.title, &message).await
}

fn for_script(redirect: &Response, was_signed_out: bool) -> Response {
    let next = redirect.headers().get(LOCATION).and_then(|next| next.to_str().ok());
    let status = if was_signed_out { StatusCode::UNAUTHORIZED } else { StatusCode::OK };
    let mut response = (status, Json(json!({ "next": next }))).into_response();
    for cookie in redirect.headers().get_all(SET_COOKIE) {
        response.headers_mut().append(SET_COOKIE, cookie.clone());
    }
    response
}

pub(super) const NOTHING_SAVED: &str = "You were signed out, so nothing was recorded.";
