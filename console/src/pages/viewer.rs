//! The signed-in person that a page is rendered for.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Redirect, Response};
use graft_actors::accounts::AuthenticatedPerson;
use graft_storage::{PersonId, Reader, Timestamp};
use http::header::{REFERER, SET_COOKIE};
use http::request::Parts;
use http::{Method, Uri};

use super::layout::{self, Nav};
use super::ui::Html;
use super::{PageError, Section, cookies};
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
        let caller = match cookies::read_sign_in(app, &parts.headers) {
            Some(secret) => app.accounts.signed_in(secret).await?,
            None => None,
        };
        let caller = caller.ok_or_else(|| PageError::SignedOut { next: return_path(parts) })?;
        // A notice is shown once, so a background fetch must not consume it.
        let notice = cookies::read_notice(&parts.headers).filter(|_| !parts.headers.contains_key("x-graft-live"));
        Ok(Self { app: app.clone(), id: caller.person.id, caller, notice })
    }
}

/// Answers a form with a redirect to `path`, where `notice` is shown once.
pub fn done(path: &str, notice: &str) -> Response {
    ([(SET_COOKIE, cookies::notice(notice))], Redirect::to(path)).into_response()
}

/// The page that was asked for, or the one that a form was on.
fn return_path(parts: &Parts) -> String {
    let page = match parts.method {
        Method::GET | Method::HEAD => Some(parts.uri.clone()),
        _ => parts.headers.get(REFERER).and_then(|referer| Uri::try_from(referer.as_bytes()).ok()),
    };
    page.as_ref().and_then(Uri::path_and_query).map(ToString::to_string).unwrap_or_default()
}

/// The channel that is recorded for an answer given on these pages.
pub(super) const CHANNEL: &str = "console";
