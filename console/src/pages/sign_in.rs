//! Signing in and out, and taking up the first-account link or an invite.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::accounts::{Invitation, JOIN_PATH, SHORTEST_PASSWORD};
use http::header::SET_COOKIE;
use http::{HeaderMap, StatusCode};
use secrecy::SecretString;
use url::{Position, Url};

use super::{Fields, PageError, Viewer, bare_page, cookies};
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
    query: Fields,
) -> Result<Response, PageError> {
    let next = safe_return(query.text("next"));
    if viewer.is_ok() {
        return Ok(Redirect::to(&next).into_response());
    }
    let has_people = app.graft.read().has_people().await?;
    Ok(bare_page("Sign in", &SignInPage { email: "", next, has_people, problem: None })?)
}

async fn sign_in(
    State(app): State<App>,
    from: ClientAddress,
    headers: HeaderMap,
    form: Fields,
) -> Result<Response, PageError> {
    let email = form.text("email");
    let next = safe_return(form.text("next"));
    match app.accounts.sign_in(email, &form.raw("password").into(), from.0).await {
        Ok(issued) => Ok(with_sign_in(&app, &headers, Some(&issued.secret), &next)),
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            let page = SignInPage { email, next, has_people: true, problem: Some(problem) };
            Ok((status, bare_page("Sign in", &page)?).into_response())
        }
    }
}

async fn sign_out(viewer: Viewer, headers: HeaderMap) -> Result<Response, PageError> {
    viewer.app.accounts.sign_out(&viewer.caller).await?;
    Ok(with_sign_in(&viewer.app, &headers, None, "/login"))
}

async fn show_join(State(app): State<App>, query: Fields) -> Result<Response, PageError> {
    join_page(&app, &query, StatusCode::OK, None).await
}

async fn join(State(app): State<App>, headers: HeaderMap, form: Fields) -> Result<Response, PageError> {
    match app.accounts.join(form.text("t"), form.text("email"), &form.raw("password").into()).await {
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

/// Redirects to `path`, and sets the sign-in cookie or removes it.
pub(super) fn with_sign_in(app: &App, request: &HeaderMap, secret: Option<&SecretString>, path: &str) -> Response {
    ([(SET_COOKIE, cookies::sign_in(app, request, secret))], Redirect::to(path)).into_response()
}

/// Reads `next` as a browser would. Anything but a path on this server gives the start page.
fn safe_return(next: &str) -> String {
    let path = Url::parse("http://console.invalid").ok().filter(|_| next.starts_with('/')).and_then(|here| {
        let there = here.join(next).ok().filter(|there| there.origin() == here.origin())?;
        Some(there[Position::BeforePath..].to_owned())
    });
    // `/.//host` stays on this origin, but its normal form would not.
    path.filter(|path| !path.starts_with("//")).unwrap_or_else(|| HOME.to_owned())
}

const HOME: &str = "/pending";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_of_this_server_is_kept_with_its_query() {
        assert_eq!(safe_return("/pending/0a?t=ff"), "/pending/0a?t=ff");
        assert_eq!(safe_return("/tools/é\r\n"), "/tools/%C3%A9");
    }

    #[test]
    fn no_spelling_of_another_site_is_kept() {
        let others = ["", "https://other.example", "//other.example", "/\\other.example", "/\t/other.example"];
        let dotted = ["/.//other.example", "/a/..//other.example", "/%2e/\\other.example", "javascript:1", "other"];
        for next in others.into_iter().chain(dotted) {
            assert_eq!(safe_return(next), HOME, "{next}");
        }
    }
}
