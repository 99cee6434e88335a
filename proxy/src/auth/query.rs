//! Edits the pairs of a query or a form, and leaves the bytes of the other pairs as they are.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Url, form_urlencoded};

/// Replaces one parameter of the URL.
pub(super) fn set_param(url: &mut Url, name: &str, value: &str) {
    let query = with_pair(url.query().unwrap_or_default(), name, value);
    url.set_query(Some(&query));
}

/// Returns the pairs with this one at the end, and no other of its name.
pub(super) fn with_pair(pairs: &str, name: &str, value: &str) -> String {
    let own = format!("{name}={}", utf8_percent_encode(value, COMPONENT));
    let others = pairs.split('&').filter(|pair| !pairs.is_empty() && name_of(pair) != name);
    others.chain([own.as_str()]).collect::<Vec<_>>().join("&")
}

/// Returns the decoded name of a `name=value` pair.
pub(super) fn name_of(pair: &str) -> String {
    form_urlencoded::parse(pair.as_bytes()).next().map(|(name, _)| name.into_owned()).unwrap_or_default()
}

/// Everything but the unreserved characters of [RFC 3986](https://www.rfc-editor.org/rfc/rfc3986#section-2.3).
pub(super) const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
