//! How a vendor may read a request's body.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

#[derive(Clone, Copy)]
pub(super) enum BodyKind {
    Form,
    Json,
    Other,
}

impl BodyKind {
    /// The type is searched and not parsed, because servers also accept malformed types.
    pub fn of(headers: &HeaderMap) -> Self {
        match headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(str::to_ascii_lowercase) {
            Some(kind) if kind.contains("json") => Self::Json,
            Some(kind) if !kind.contains("x-www-form-urlencoded") => Self::Other,
            // Servers that are built on Ruby's Rack read a body without a type as a form.
            _ => Self::Form,
        }
    }
}
