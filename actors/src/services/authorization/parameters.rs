//! The parameters of an OAuth request, read as in [RFC 6749](https://www.rfc-editor.org/rfc/rfc6749#section-3.1).

use url::form_urlencoded;

use super::error::OAuthError;

/// A query or a form, without its empty parameters. It has no `Debug`, since it may hold secrets.
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    /// A parameter that may be absent, but not repeated.
    pub fn optional(&self, name: &'static str) -> Result<Option<&str>, OAuthError> {
        let mut values = self.all(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(OAuthError::InvalidRequest(format!("The parameter {name} is given more than once."))),
        }
    }

    pub fn required(&self, name: &'static str) -> Result<&str, OAuthError> {
        let missing = || OAuthError::InvalidRequest(format!("The form-encoded parameter {name} is missing."));
        self.optional(name)?.ok_or_else(missing)
    }

    pub(super) fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}
