//! The one place that turns a refusal into a page.

use std::fmt;

use askama::Template;
use axum::Extension;
use axum::response::{IntoResponse, Redirect, Response};
use graft_actors::Error;
use graft_actors::accounts::AccountError;
use graft_storage::{Failure, StoreError};
use http::StatusCode;
use url::form_urlencoded::Serializer;

use super::{bare_page, ui};
use crate::status::HttpStatus;

/// Why a page or a form was refused.
#[derive(Debug)]
pub enum PageError {
    /// Leads to sign-in, and from there to `next`.
    SignedOut { next: String },
    /// Also for what is another person's.
    NotFound,
    /// A status, and words for the person.
    Refused(StatusCode, String),
    /// A fault of Graft's own. The text is for the log alone.
    Internal(String),
}

impl PageError {
    /// Converts an error whose message may be shown to the person.
    fn from_error(error: impl HttpStatus + fmt::Display) -> Self {
        match error.status() {
            StatusCode::NOT_FOUND => Self::NotFound,
            status => Self::Refused(status, error.to_string()),
        }
    }

    /// Input that cannot be used, with the cause.
    pub fn invalid(cause: impl fmt::Display) -> Self {
        Self::Refused(StatusCode::UNPROCESSABLE_ENTITY, cause.to_string())
    }

    /// The status and words to show beside a form. Any other error is passed on.
    pub fn into_problem(self) -> Result<(StatusCode, String), Self> {
        match self {
            Self::Refused(status, words) => Ok((status, words)),
            other => Err(other),
        }
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        match self {
            Self::SignedOut { next } => {
                let query = Serializer::new(String::new()).append_pair("next", &next).finish();
                let sign_in = if next.len() <= 1 { "/login".to_owned() } else { format!("/login?{query}") };
                (Extension(WasSignedOut), Redirect::to(&sign_in)).into_response()
            }
            Self::NotFound => {
                let message = Message::new("Not found", "Your account has nothing at this address.");
                Message { may_be_anothers: true, ..message }.with_status(StatusCode::NOT_FOUND)
            }
            Self::Refused(status, words) => Message::new("That did not work", &words).with_status(status),
            Self::Internal(cause) => {
                tracing::error!(%cause, "a page failed");
                let words = "Graft could not complete this request. Its log has the cause.";
                Message::new("Something went wrong", words).with_status(StatusCode::INTERNAL_SERVER_ERROR)
            }
        }
    }
}

impl From<StoreError> for PageError {
    fn from(error: StoreError) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<askama::Error> for PageError {
    fn from(error: askama::Error) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<Failure> for PageError {
    fn from(failure: Failure) -> Self {
        Self::from_error(failure)
    }
}

impl From<Error> for PageError {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error.into(),
            error => Self::from_error(error),
        }
    }
}

impl From<AccountError> for PageError {
    fn from(error: AccountError) -> Self {
        match error {
            AccountError::Store(error) => error.into(),
            AccountError::Graft(error) => error.into(),
            error => Self::from_error(error),
        }
    }
}

/// Marks the redirect that leads to sign-in.
#[derive(Clone)]
pub(super) struct WasSignedOut;

/// A page that says one thing, and where to go from there.
#[derive(Clone, Template)]
#[template(path = "message.html")]
pub(super) struct Message {
    pub title: String,
    words: String,
    pub way_on: Option<WayOn>,
    pub offers_pending: bool,
    /// Whether the address may be that of something in another account.
    pub may_be_anothers: bool,
    /// The email of the person who is signed in, and the path that another account would return to.
    pub signed_in: Option<(String, String)>,
}

/// The link that an error page offers first.
#[derive(Clone)]
pub(super) struct WayOn {
    words: String,
    path: String,
}

impl Message {
    pub fn new(title: &str, words: &str) -> Self {
        Self {
            title: title.to_owned(),
            words: words.to_owned(),
            way_on: None,
            offers_pending: true,
            may_be_anothers: false,
            signed_in: None,
        }
    }

    /// The page without the menu. The message goes along, so that it can be drawn again for whoever is signed in.
    pub fn with_status(self, status: StatusCode) -> Response {
        match bare_page(&self.title, &self) {
            Ok(page) => (status, Extension(self), page).into_response(),
            Err(_) => (status, self.words).into_response(),
        }
    }
}

impl WayOn {
    pub fn new(words: &str, path: &str) -> Self {
        Self { words: words.to_owned(), path: path.to_owned() }
    }
}
