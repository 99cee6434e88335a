//! Accounts: passwords, sign-ins, operator tokens and invites. The pages and the API both go through here.

mod error;
mod handle;
mod input;
mod limits;
mod passwords;
mod people;
#[cfg(test)]
mod tests;
mod throttle;
mod tokens;

pub use self::error::AccountError;
pub use self::handle::{Accounts, AuthenticatedPerson};
pub use self::input::{check_email, check_password};
pub use self::limits::{SHORTEST_PASSWORD, SIGN_IN_LIFETIME};
pub use self::people::{AdminProof, Invitation, JOIN_PATH};
pub use self::tokens::TokenWithSecret;
