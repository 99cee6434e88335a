//! The one place that turns the refusal of an OAuth request into a response.

use axum::Json;
use axum::extract::rejection::BytesRejection;
use axum::response::{IntoResponse, Response};
use graft_actors::authorization::{MOST_METADATA_BYTES, OAuthError};
use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use serde_json::json;

/// An [error response](https://www.rfc-editor.org/rfc/rfc6749#section-5.2).
pub(super) struct OAuthRefusal {
    status: StatusCode,
    code: &'static str,
    description: String,
}

impl OAuthRefusal {
    pub(super) fn foreign_host(description: String) -> Self {
        Self { status: StatusCode::FORBIDDEN, code: "invalid_request", description }
    }
}

impl From<OAuthError> for OAuthRefusal {
    fn from(error: OAuthError) -> Self {
        let (status, description) = match &error {
            OAuthError::Store(cause) => {
                tracing::error!(%cause, "an OAuth request failed");
                (StatusCode::SERVICE_UNAVAILABLE, "Graft could not take this request. Its log has the cause.".into())
            }
            OAuthError::InvalidClient(_) => (StatusCode::UNAUTHORIZED, error.to_string()),
            _ => (StatusCode::BAD_REQUEST, error.to_string()),
        };
        Self { status, code: error.code(), description }
    }
}

impl From<BytesRejection> for OAuthRefusal {
    fn from(rejection: BytesRejection) -> Self {
        let description = format!("The body was cut off, or is over the limit of {} KiB.", MOST_METADATA_BYTES >> 10);
        Self { status: rejection.status(), code: "invalid_request", description }
    }
}

impl IntoResponse for OAuthRefusal {
    fn into_response(self) -> Response {
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Basic realm=\"graft\"")]);
        let body = json!({"error": self.code, "error_description": self.description});
        (self.status, challenge, Json(body)).into_response()
    }
}
