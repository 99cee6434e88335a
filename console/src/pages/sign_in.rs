//! Signing in and out, and taking up the first-account link or an invite.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::Error;
use graft_actors::accounts::{AccountError, Invitation, JOIN_PATH, SHORTEST_PASSWORD};
use graft_storage::AskId;
use http::header::SET_COOKIE;
use http::{HeaderMap, StatusCode};
use secrecy::{ExposeSecret, SecretString};

use super::finish::NOTHING_SAVED;
use super::paths::{HOME, safe_return};
use super::{Fields, PageError, Viewer, bare_page, cookies, pending, ui};
use crate::{App, ClientAddress};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/login", get(show_sign_in).post(sign_in))
        .route("/logout", post(sign_out))
        .route(JOIN_PATH, get(show_join).post(join))
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    email: &'a str,
    next: String,
    has_people: bool,
    /// Whether a form led here, and so was not recorded.
    is_after_form: bool,
    /// The encoded fields of a card that was answered while signed out, or nothing.
    unsent: &'a str,
    problem: Option<String>,
}

#[derive(Template)]
#[template(path = "join.html")]
struct JoinPage<'a> {
    token: &'a str,
    first: bool,
    email: String,
    problem: Option<String>,
}

async fn show_sign_in(
    State(app): State<App>,
    viewer: Result<Viewer, PageError>,
    headers: HeaderMap,
    query: Fields,
) -> Result<Response, PageError> {
    let next = safe_return(query.text("next"));
    if viewer.is_ok() {
        return Ok(Redirect::to(&next).into_response());
    }
    if let Some(secret) = cookies::read_aside(&app, &headers)
        && Viewer::of_secret(&app, secret).await?.is_some()
    {
        return Ok(with_sign_in(&app, &headers, Some(&secret.into()), &next));
    }
    let has_people = app.graft.read().has_people().await?;
    let is_after_form = cookies::read_notice(&headers).is_some_and(|notice| notice == NOTHING_SAVED);
    Ok(bare_page("Sign in", &SignInPage { email: "", next, has_people, is_after_form, unsent: "", problem: None })?)
}

/// The sign-in page in reply to a card's answer. It carries what was typed, and the card is shown with that afterwards.
pub(super) fn before_answer(ask: AskId, typed: &Fields) -> Result<Response, PageError> {
    let page = SignInPage {
        email: "",
        next: format!("/pending/{ask}"),
        has_people: true,
        is_after_form: true,
        unsent: &typed.encoded(),
        problem: None,
    };
    Ok((StatusCode::UNAUTHORIZED, bare_page("Sign in", &page)?).into_response())
}

async fn sign_in(
    State(app): State<App>,
    from: ClientAddress,
    headers: HeaderMap,
    form: Fields,
) -> Result<Response, PageError> {
    let email = form.text("email");
    let next = safe_return(form.text("next"));
    let is_after_form = form.checked("afterForm");
    let unsent = form.raw("unsent");
    match app.accounts.sign_in(email, &form.raw("password").into(), from.0).await {
        Ok(issued) => {
            if let Some(card) = unanswered_card(&app, &issued.secret, &next, &Fields::decode(unsent)).await {
                return Ok(
                    ([(SET_COOKIE, cookies::sign_in(&app, &headers, Some(&issued.secret)))], card).into_response()
                );
            }
            let notice = is_after_form.then(|| AppendHeaders([(SET_COOKIE, cookies::notice(NOTHING_SAVED))]));
            Ok((notice, with_sign_in(&app, &headers, Some(&issued.secret), &next)).into_response())
        }
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            let page = SignInPage { email, next, has_people: true, is_after_form, unsent, problem: Some(problem) };
            Ok((status, bare_page("Sign in", &page)?).into_response())
        }
    }
}

/// The card at `path` with what was typed into it. The answer is not given, since the card may have changed meanwhile.
async fn unanswered_card(app: &App, secret: &SecretString, path: &str, typed: &Fields) -> Option<Response> {
    let ask = path.strip_prefix("/pending/").filter(|_| !typed.is_empty())?.parse().ok()?;
    let viewer = Viewer::of_secret(app, secret.expose_secret()).await.ok()??;
    let mut card = pending::refuse_answer(&viewer, ask, typed, Error::Conflict(NOTHING_SAVED.to_owned())).await.ok()?;
    *card.status_mut() = StatusCode::OK;
    Some(card)
}

/// With `next`, the person goes there after signing in again.
async fn sign_out(
    State(app): State<App>,
    headers: HeaderMap,
    form: Result<Fields, PageError>,
) -> Result<Response, PageError> {
    if let Some(viewer) = Viewer::of_request(&app, &headers).await? {
        app.accounts.sign_out(&viewer.caller).await?;
    }
    let next = form.unwrap_or_default().optional("next").map(safe_return);
    let query = next.map(|next| format!("?{}", Fields::from_iter([("next", next)]).encoded()));
    Ok(with_sign_in(&app, &headers, None, &format!("/login{}", query.unwrap_or_default())))
}

async fn show_join(State(app): State<App>, query: Fields) -> Result<Response, PageError> {
    join_page(&app, &query, StatusCode::OK, None).await
}

async fn join(
    State(app): State<App>,
    from: ClientAddress,
    headers: HeaderMap,
    form: Fields,
) -> Result<Response, PageError> {
    let email = form.text("email");
    let password = form.raw("password").into();
    let joined = match app.accounts.join(form.text("t"), email, &password).await {
        // A second press finds the link used by the first, whose account these fields sign in to.
        Err(AccountError::BadLink) if !email.is_empty() => {
            app.accounts.sign_in(email, &password, from.0).await.map_err(|_| AccountError::BadLink)
        }
        joined => joined,
    };
    match joined {
        Ok(issued) => Ok(with_sign_in(&app, &headers, Some(&issued.secret), HOME)),
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            join_page(&app, &form, status, Some(problem)).await
        }
    }
}

async fn join_page(
    app: &App,
    fields: &Fields,
    status: StatusCode,
    problem: Option<String>,
) -> Result<Response, PageError> {
    let token = fields.text("t");
    let (first, email) = match app.accounts.invitation(token).await? {
        Invitation::First => (true, fields.text("email").to_owned()),
        Invitation::Invited(invite) => (false, invite.email),
    };
    Ok((status, bare_page("Create your account", &JoinPage { token, first, email, problem })?).into_response())
}

/// Redirects to `path`, and sets the sign-in cookie or removes it. A sign-in that was set aside is dropped.
pub(super) fn with_sign_in(app: &App, request: &HeaderMap, secret: Option<&SecretString>, path: &str) -> Response {
    let cookies = [cookies::sign_in(app, request, secret), cookies::aside(app, request, "")];
    (AppendHeaders(cookies.map(|cookie| (SET_COOKIE, cookie))), Redirect::to(path)).into_response()
}
