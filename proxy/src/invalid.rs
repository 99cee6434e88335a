use graft_domain::{Failure, Reason};

/// What is wrong with one field of a proposal or a form. It never repeats a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    /// Its name in the API, such as `primaryHost`, `schemeConfig.tokenUrl` or `secrets.token`.
    pub field: String,
    /// `InputInvalid` or `HostNotAllowed`.
    pub reason: Reason,
    pub message: String,
}

impl Invalid {
    pub(crate) fn input(field: &str, message: impl Into<String>) -> Self {
        Self { field: field.to_owned(), reason: Reason::InputInvalid, message: message.into() }
    }

    pub(crate) fn host(field: &str, blocked: &impl ToString) -> Self {
        Self { field: field.to_owned(), reason: Reason::HostNotAllowed, message: blocked.to_string() }
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::new(invalid.reason, invalid.message).with("field", invalid.field)
    }
}
