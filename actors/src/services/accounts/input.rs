//! Checks of the email addresses and passwords that people type.

use secrecy::{ExposeSecret, SecretString};

use super::error::AccountError;
use super::limits::SHORTEST_PASSWORD;

/// Refuses a password that is too short or too long for a new one.
pub fn check_password(password: &SecretString) -> Result<(), AccountError> {
    let fits = (SHORTEST_PASSWORD..=1024).contains(&password.expose_secret().chars().count());
    fits.then_some(()).ok_or(AccountError::BadPassword)
}

/// Returns an email address in its normal form, or refuses text that cannot be one.
pub fn check_email(email: &str) -> Result<String, AccountError> {
    let email = normalize_email(email);
    let has_parts = email.split_once('@').is_some_and(|(name, host)| !name.is_empty() && !host.is_empty());
    let is_plain = !email.contains(|c: char| c.is_whitespace() || c.is_control());
    (has_parts && is_plain && email.len() <= 254).then_some(email).ok_or(AccountError::BadEmail)
}

/// Lowers the case, and trims the white space and invisible characters that pasting can add.
pub(super) fn normalize_email(email: &str) -> String {
    email.trim_matches(|c: char| c.is_whitespace() || graft_domain::text::is_invisible(c)).to_lowercase()
}
