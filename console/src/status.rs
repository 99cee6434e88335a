//! The HTTP status of each error. The pages and the API both use this map.

use graft_actors::Error;
use graft_actors::accounts::AccountError;
use graft_storage::{Failure, Reason, StoreError};
use http::StatusCode;

/// An error that a request can end in.
pub(crate) trait HttpStatus {
    /// Returns its status, as in [RFC 9110](https://www.rfc-editor.org/rfc/rfc9110#section-15).
    fn status(&self) -> StatusCode;
}

impl HttpStatus for StoreError {
    fn status(&self) -> StatusCode {
        StatusCode::INTERNAL_SERVER_ERROR
    }
}

impl HttpStatus for Failure {
    fn status(&self) -> StatusCode {
        match self.reason {
            Reason::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Reason::NotFound | Reason::ToolNotFound => StatusCode::NOT_FOUND,
            Reason::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Reason::ConnectionRevoked | Reason::CredentialNeeded | Reason::CodeChanged => StatusCode::CONFLICT,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }
}

impl HttpStatus for Error {
    fn status(&self) -> StatusCode {
        match self {
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Invalid { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Conflict(_) | Self::Settled(_) => StatusCode::CONFLICT,
            Self::Expired => StatusCode::GONE,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Failed(failure) => failure.status(),
            Self::Store(error) => error.status(),
        }
    }
}

impl HttpStatus for AccountError {
    fn status(&self) -> StatusCode {
        match self {
            Self::WrongCredentials => StatusCode::UNAUTHORIZED,
            Self::WrongPassword | Self::NotAdmin | Self::BadLink => StatusCode::FORBIDDEN,
            Self::Throttled { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::BadEmail | Self::BadPassword | Self::BadName => StatusCode::UNPROCESSABLE_ENTITY,
            Self::EmailTaken | Self::CannotDisableAdmin => StatusCode::CONFLICT,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Store(error) => error.status(),
            Self::Graft(error) => error.status(),
        }
    }
}
