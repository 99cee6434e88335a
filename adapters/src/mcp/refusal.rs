//! Why a request is turned away before it reaches a tool, and the one place that makes that a response.

use axum::Json;
use axum::response::{IntoResponse, Response};
use graft_domain::Failure;
use graft_toolbox::json_text::TOO_MANY_VALUES;
use http::StatusCode;
use http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use rmcp::model::ErrorCode;
use serde_json::{Value, json};

/// Why a request is refused. No message may say "connection closed", "unknown session" or the like, because some
/// clients repeat a call that fails with those words.
pub(super) enum HttpRefusal {
    Host(String),
    /// This holds the challenge that leads a client to the authorization server.
    Token(String),
    Method,
    SessionGone,
    TooLarge,
    TooManyValues,
    NoRoom,
    Busy,
    TooManyStreams,
    Unreadable,
    Arguments {
        request: Value,
        limit: String,
    },
    Internal,
}

impl<E: Into<Failure>> From<E> for HttpRefusal {
    fn from(error: E) -> Self {
        // Converting the error to a `Failure` logs its cause.
        drop(error.into());
        Self::Internal
    }
}

impl IntoResponse for HttpRefusal {
    fn into_response(self) -> Response {
        let plain = |status, message: &str| error(status, Value::Null, ErrorCode::INVALID_REQUEST, message);
        match self {
            Self::Host(message) => plain(StatusCode::FORBIDDEN, &message),
            Self::Token(challenge) => {
                let message = "Send `Authorization: Bearer <agent token>`, or sign in with OAuth. The token is \
                               missing, wrong, expired or revoked.";
                ([(WWW_AUTHENTICATE, challenge)], plain(StatusCode::UNAUTHORIZED, message)).into_response()
            }
            Self::Method => {
                let message = "This is a Streamable HTTP endpoint: POST a JSON-RPC message.";
                ([(ALLOW, "GET, POST, DELETE")], plain(StatusCode::METHOD_NOT_ALLOWED, message)).into_response()
            }
            Self::SessionGone => {
                plain(StatusCode::NOT_FOUND, "This Mcp-Session-Id was ended, or is not this agent's. Initialize again.")
            }
            Self::TooLarge => plain(StatusCode::PAYLOAD_TOO_LARGE, "The request is too large: the limit is 4 MiB."),
            Self::NoRoom => {
                let message =
                    "This agent's requests in flight have 16 MiB together, which is the limit. Let one finish.";
                plain(StatusCode::TOO_MANY_REQUESTS, message)
            }
            Self::TooManyValues => plain(StatusCode::PAYLOAD_TOO_LARGE, TOO_MANY_VALUES),
            Self::Busy => {
                let message =
                    "Large requests in flight fill Graft's memory budget. Nothing ran; send this again shortly.";
                ([(RETRY_AFTER, "1")], plain(StatusCode::TOO_MANY_REQUESTS, message)).into_response()
            }
            Self::TooManyStreams => plain(
                StatusCode::TOO_MANY_REQUESTS,
                "This agent or this node has as many open streams as it may. Close one.",
            ),
            Self::Unreadable => plain(StatusCode::BAD_REQUEST, "The request's body was cut off, or came too slowly."),
            // The status is 200, since some clients drop the whole session at an HTTP error.
            Self::Arguments { request, limit } => error(StatusCode::OK, request, ErrorCode::INVALID_PARAMS, &limit),
            Self::Internal => {
                let message = "Graft could not take this request. Its log has the cause.";
                error(StatusCode::SERVICE_UNAVAILABLE, Value::Null, ErrorCode::INTERNAL_ERROR, message)
            }
        }
    }
}

fn error(status: StatusCode, id: Value, code: ErrorCode, message: &str) -> Response {
    (status, Json(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))).into_response()
}
