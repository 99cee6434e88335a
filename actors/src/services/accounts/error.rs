use graft_storage::StoreError;

use super::SHORTEST_PASSWORD;

/// Why a change to an account was refused. The messages are for the person, except that of `Store`.
#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("The email or the password is wrong.")]
    WrongCredentials,
    #[error("The current password is wrong.")]
    WrongPassword,
    #[error("Too many failed sign-in attempts. Try again in {seconds} s.")]
    Throttled { seconds: u64 },
    #[error("That is not an email address.")]
    BadEmail,
    #[error("A password has at least {SHORTEST_PASSWORD} characters, and at most 1,024.")]
    BadPassword,
    #[error("A token's name is one line of at most 80 characters.")]
    BadName,
    #[error("That email already has an account.")]
    EmailTaken,
    #[error("This link has been used, has expired, or is not whole.")]
    BadLink,
    #[error("Only the admin can do this.")]
    NotAdmin,
    #[error("The admin's account cannot be disabled.")]
    CannotDisableAdmin,
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Graft(#[from] crate::Error),
}
