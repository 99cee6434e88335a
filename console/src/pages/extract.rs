//! What a handler reads from a request. Each refusal is a page.

use std::str::FromStr;

use axum::extract::{Form, FromRequest, FromRequestParts, Path, Request};
use http::request::Parts;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::PageError;

/// The path's parameters. A path that does not parse gets the "Not found" page.
pub struct At<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for At<T> {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, PageError> {
        Path::from_request_parts(parts, state).await.map(|Path(value)| Self(value)).map_err(|_| PageError::NotFound)
    }
}

/// A form's fields: the query of a GET, or the body of a POST. It has no `Debug`, since it may hold secrets.
#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    /// Reads what [`Self::encoded`] wrote.
    pub fn decode(encoded: &str) -> Self {
        form_urlencoded::parse(encoded.as_bytes()).into_owned().collect()
    }

    /// All the fields as one text, which a hidden input can carry through another form.
    pub fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    /// Every name and value, exactly as sent.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether no form was sent.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A field exactly as sent, or `""`.
    pub fn raw(&self, name: &str) -> &str {
        self.0.iter().find(|(field, _)| field == name).map_or("", |(_, value)| value)
    }

    /// A field without the space around it, or `""`.
    pub fn text(&self, name: &str) -> &str {
        self.raw(name).trim()
    }

    /// A field, unless it is absent or blank.
    pub fn optional(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|value| !value.is_empty())
    }

    /// Whether a box was ticked.
    pub fn checked(&self, name: &str) -> bool {
        self.all(name).any(|value| matches!(value, "on" | "true"))
    }

    /// Every value of a repeated field.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(field, _)| field == name).map(|(_, value)| value.trim())
    }

    /// A field as an id or a number, unless it is absent or blank.
    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>, PageError> {
        self.optional(name).map(|value| value.parse().map_err(|_| invalid(name))).transpose()
    }

    /// Every value of a repeated field, as ids or numbers.
    pub fn all_parsed<T: FromStr>(&self, name: &str) -> Result<Vec<T>, PageError> {
        self.all(name).map(|value| value.parse().map_err(|_| invalid(name))).collect()
    }

    /// Parses a field that must be present.
    pub fn required<T: FromStr>(&self, name: &str) -> Result<T, PageError> {
        self.parsed(name)?.ok_or_else(|| invalid(name))
    }

    /// A field as one of an enum's names in the API, unless it is absent or blank.
    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, PageError> {
        self.optional(name).map(|value| serde_json::from_value(value.into()).map_err(|_| invalid(name))).transpose()
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Fields {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = PageError;

    async fn from_request(request: Request, state: &S) -> Result<Self, PageError> {
        match Form::from_request(request, state).await {
            Ok(Form(fields)) => Ok(Self(fields)),
            Err(refusal) => Err(PageError::Refused(refusal.status(), refusal.body_text())),
        }
    }
}

fn invalid(name: &str) -> PageError {
    PageError::invalid(format!("The field “{name}” is missing, or holds a value that it cannot have."))
}
