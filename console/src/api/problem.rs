//! Turns errors into problem details, as in [RFC 9457](https://www.rfc-editor.org/rfc/rfc9457).

use axum::Json;
use axum::response::{IntoResponse, Response};
use graft_actors::Error;
use graft_actors::accounts::AccountError;
use graft_storage::{Failure, StoreError};
use http::{HeaderValue, StatusCode, header};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::status::HttpStatus;

/// An error as in RFC 9457. Some have more members: `field`, `reason`, `refusals`, `state` or `retryAfter`.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// The cause, in words for a person.
    detail: String,
    #[serde(flatten)]
    #[schema(ignore)]
    more: Box<Map<String, Value>>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        let status = status.as_u16();
        Self { r#type: "about:blank", title, status, detail: detail.into(), more: Box::default() }
    }

    /// Returns a 422, for input that cannot be used.
    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    /// Returns a 404. Another person's record gets it too, so that a reply does not tell whether one exists.
    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("There is no such {what}."))
    }

    /// Adds an extension member to the JSON.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.more.insert(name.to_owned(), json!(value));
        self
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(&self)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(seconds) = self.more.get("retryAfter").and_then(Value::as_u64) {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "an API request failed");
        Self::new(error.status(), "Graft could not complete this request. Its log has the cause.")
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let mut problem = Self::new(failure.status(), failure.message).with("reason", failure.reason);
        // A failure's fields, such as a vendor's `status`, must not replace the problem's standard members.
        let is_standard = |name: &str| ["type", "title", "status", "detail"].contains(&name);
        problem.more.extend(failure.help.into_iter().filter(|(name, _)| !is_standard(name)));
        problem
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let problem = Self::new(error.status(), error.to_string());
        match error {
            Error::Failed(failure) => failure.into(),
            Error::Store(error) => error.into(),
            Error::Invalid { field, .. } => problem.with("field", field),
            Error::Settled(ask) => problem.with("state", ask.state),
            Error::NotFound(_) | Error::Conflict(_) | Error::Expired | Error::Unavailable => problem,
        }
    }
}

impl From<graft_proxy::Invalid> for Problem {
    fn from(invalid: graft_proxy::Invalid) -> Self {
        Failure::from(invalid).into()
    }
}

impl From<AccountError> for Problem {
    fn from(error: AccountError) -> Self {
        let problem = Self::new(error.status(), error.to_string());
        match error {
            AccountError::Store(error) => error.into(),
            AccountError::Graft(error) => error.into(),
            AccountError::Throttled { seconds } => problem.with("retryAfter", seconds),
            _ => problem,
        }
    }
}
