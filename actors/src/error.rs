use std::sync::Arc;

use graft_domain::{Ask, AskId, CallState, Failure, Reason};
use graft_storage::StoreError;

/// Why an agent's call ends without its value.
#[derive(Clone, Debug)]
pub enum Stop {
    /// Nobody answered within the wait. The ask stays open.
    Awaiting {
        ask: Arc<Ask>,
        /// This is a fresh link to the ask.
        url: String,
        /// The agent passes this message, which holds the link, on to its owner.
        message: String,
    },
    /// The call is approved, and has not ended yet.
    Unfinished {
        ask: AskId,
        state: CallState,
        message: String,
    },
    /// The person said no.
    Declined {
        message: String,
        note: Option<String>,
        /// If the no is a standing one, the owner can withdraw it on this page.
        url: Option<String>,
    },
    Failed(Failure),
}

impl Stop {
    /// Makes the result of a no that ends one request and leaves nothing to withdraw.
    pub(crate) fn declined(ask: &Ask, message: &str) -> Self {
        let note = ask.settlement.as_ref().and_then(|settlement| settlement.note.clone());
        Self::Declined { message: message.to_owned(), note, url: None }
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

/// Why an owner's or an adapter's request was not carried out. All but `Store` can be shown as they are.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The named thing does not exist, or is another person's.
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("{message}")]
    Invalid { field: String, message: String },
    /// The request is sound, but the present state forbids it.
    #[error("{0}")]
    Conflict(String),
    #[error("This ask is already {}.", .0.state)]
    Settled(Box<Ask>),
    #[error("This ask has expired.")]
    Expired,
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("A part of Graft keeps failing and is parked. Its health page names it.")]
    Unavailable,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    pub fn invalid(field: &str, message: impl Into<String>) -> Self {
        Self::Invalid { field: field.to_owned(), message: message.into() }
    }
}

impl From<graft_proxy::Invalid> for Error {
    fn from(invalid: graft_proxy::Invalid) -> Self {
        Self::Invalid { field: invalid.field, message: invalid.message }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let reason = match error {
            Error::Failed(failure) => return failure,
            Error::Store(error) => return error.into(),
            Error::NotFound(_) => Reason::NotFound,
            Error::Unavailable => Reason::Internal,
            Error::Invalid { .. } | Error::Conflict(_) | Error::Settled(_) | Error::Expired => Reason::InputInvalid,
        };
        Self::new(reason, error.to_string())
    }
}
