//! How a form with secrets is answered. Its script sends it in the background and gets JSON, so that a refusal costs
//! nothing that was typed, and no secret has to come back in a page.

use std::convert::Infallible;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use graft_actors::Error;
use http::header::{LOCATION, SET_COOKIE};
use http::request::Parts;
use serde_json::json;

use super::form::replace_names_with_labels;
use crate::pages::PageError;

/// Who sent the form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SubmittedBy {
    Script,
    Browser,
}

impl SubmittedBy {
    /// `outcome` is the redirect that a browser would follow, or the refusal.
    pub fn answer(self, outcome: Result<Response, Error>) -> Result<Response, PageError> {
        match (self, outcome.map_err(with_form_labels)) {
            (Self::Browser, outcome) => Ok(outcome?),
            (Self::Script, Ok(redirect)) => {
                let next = redirect.headers().get(LOCATION).and_then(|next| next.to_str().ok());
                let notice = redirect.headers().get(SET_COOKIE).map(|cookie| [(SET_COOKIE, cookie.clone())]);
                Ok((notice, Json(json!({ "next": next }))).into_response())
            }
            (Self::Script, Err(error)) => {
                let field = if let Error::Invalid { field, .. } = &error { Some(field.clone()) } else { None };
                let (status, message) = PageError::from(error).into_problem()?;
                Ok((status, Json(json!({ "field": field, "message": message }))).into_response())
            }
        }
    }
}

/// The refusal with the form's labels in place of the API's names.
pub(super) fn with_form_labels(error: Error) -> Error {
    match error {
        Error::Invalid { field, message } => Error::Invalid { field, message: replace_names_with_labels(&message) },
        other => other,
    }
}

impl<S: Sync> FromRequestParts<S> for SubmittedBy {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(if parts.headers.contains_key("x-graft-live") { Self::Script } else { Self::Browser })
    }
}
