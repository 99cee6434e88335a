//! The signed-in person that a page is rendered for.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Redirect, Response};
use graft_actors::accounts::AuthenticatedPerson;
use graft_storage::{PersonId, Reader, Timestamp};
use http::header::SET_COOKIE;
use http::request::Parts;
use http::{HeaderMap, Method};

use super::layout::{self, Nav};
use super::ui::Html;
use super::{PageError, Section, cookies, paths};
use crate::App;

/// The signed-in person. Without one, the request leads to sign-in and then back.
pub struct Viewer {
    pub app: App,
    pub caller: AuthenticatedPerson,
    /// The caller's id, which every read and change takes.
    pub id: PersonId,
    notice: Option<String>,
}

impl Viewer {
    /// Whoever a request's cookie signs in.
    pub(super) async fn of_request(app: &App, headers: &HeaderMap) -> Result<Option<Self>, PageError> {
        let Some(secret) = cookies::read_sign_in(app, headers) else { return Ok(None) };
        // A notice is shown once, so a background fetch must not consume it.
        let notice = cookies::read_notice(headers).filter(|_| !is_from_script(headers));
        Ok(Self::of_secret(app, secret).await?.map(|viewer| Self { notice, ..viewer }))
    }

    /// Whoever has this sign-in.
    pub(super) async fn of_secret(app: &App, secret: &str) -> Result<Option<Self>, PageError> {
        let caller = app.accounts.signed_in(secret).await?;
        Ok(caller.map(|caller| Self { app: app.clone(), id: caller.person.id, caller, notice: None }))
    }

    /// One read of the store.
    pub fn read(&self) -> Reader<'_> {
        self.app.graft.read()
    }

    /// The present time.
    pub fn now(&self) -> Timestamp {
        self.app.graft.now()
    }

    /// A whole page around `content`.
    pub async fn page(&self, section: Section, title: &str, content: &impl Template) -> Result<Response, PageError> {
        let content = Html::of(content)?;
        let open_asks = self.read().count_open_asks(self.id).await?;
        let nav = Nav { person: &self.caller.person, section, open_asks, notice: self.notice.as_deref() };
        let page = layout::page(title, Some(nav), content)?;
        let shown = self.notice.as_ref().map(|_| [(SET_COOKIE, cookies::notice(""))]);
        Ok((shown, page).into_response())
    }
}

impl FromRequestParts<App> for Viewer {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, PageError> {
        Self::of_request(app, &parts.headers).await?.ok_or_else(|| PageError::SignedOut { next: return_path(parts) })
    }
}

/// Answers a form with a redirect to `path`, where `notice` is shown once.
pub fn done(path: &str, notice: &str) -> Response {
    ([(SET_COOKIE, cookies::notice(notice))], Redirect::to(path)).into_response()
}

/// Whether a page's script made the request in the background.
pub(super) fn is_from_script(headers: &HeaderMap) -> bool {
    headers.contains_key("x-graft-live")
}

/// The page that was asked for, or the one that a form was on.
fn return_path(parts: &Parts) -> String {
    let page = match parts.method {
        Method::GET | Method::HEAD => parts.uri.path_and_query().map(ToString::to_string),
        _ => paths::referring_page(&parts.headers),
    };
    page.unwrap_or_default()
}

/// The channel that is recorded for an answer given on these pages.
pub(super) const CHANNEL: &str = "console";
