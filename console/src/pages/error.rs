//! The one place that turns a refusal into a page.

use std::fmt;

use askama::Template;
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

    /// For an address that only takes a form, or takes none.
    pub(super) fn form_address() -> Self {
        Self::Refused(StatusCode::METHOD_NOT_ALLOWED, "This address cannot be used that way.".to_owned())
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
            Self::SignedOut { next } if next.len() <= 1 => Redirect::to("/login").into_response(),
            Self::SignedOut { next } => {
                let query = Serializer::new(String::new()).append_pair("next", &next).finish();
                Redirect::to(&format!("/login?{query}")).into_response()
            }
            Self::NotFound => message(StatusCode::NOT_FOUND, "Not found", "Your account has nothing at this address."),
            Self::Refused(status, words) => message(status, "That did not work", &words),
            Self::Internal(cause) => {
                tracing::error!(%cause, "a page failed");
                let words = "Graft could not complete this request. Its log has the cause.";
                message(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong", words)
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

/// A page that says one thing, and links to the pending asks.
pub(super) fn message(status: StatusCode, title: &str, message: &str) -> Response {
    match bare_page(title, &Message { title, message }) {
        Ok(page) => (status, page).into_response(),
        Err(_) => (status, message.to_owned()).into_response(),
    }
}

#[derive(Template)]
#[template(path = "message.html")]
struct Message<'a> {
    title: &'a str,
    message: &'a str,
}
