//! Which of a module's headers go on to the vendor.

use graft_domain::{Failure, KeyPlace, Reason, Scheme};
use http::{HeaderMap, HeaderName, HeaderValue};

/// The headers that are the module's to set. One that holds the run's placeholder key is the module's own attempt to
/// authenticate, and is dropped.
pub(crate) fn forwarded(given: &[(String, String)], scheme: &Scheme, proxy_key: &str) -> Result<HeaderMap, Failure> {
    let size: usize = given.iter().map(|(name, value)| name.len() + value.len()).sum();
    if given.len() > MAX_HEADERS || size > MAX_HEADER_BYTES {
        return Err(Failure::new(Reason::TooLarge, "A request is limited to 100 headers of 64 KiB in all."));
    }
    let listed = given.iter().filter(|(name, _)| name.eq_ignore_ascii_case("connection"));
    let hop_by_hop: Vec<_> = listed.flat_map(|(_, names)| names.split(',')).map(str::trim).collect();
    let is_dropped = |name: &str, value: &str| {
        is_transport_header(name)
            || matches!(name, "authorization" | "cookie" | "cookie2")
            || scheme.sets(KeyPlace::Header, name)
            || hop_by_hop.iter().any(|hop| hop.eq_ignore_ascii_case(name))
            || (!proxy_key.is_empty() && (value.contains(proxy_key) || name.contains(proxy_key)))
    };
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        if !is_dropped(&name.to_ascii_lowercase(), value) {
            let (name, value) = parse(name, value)?;
            headers.append(name, value);
        }
    }
    Ok(headers)
}

pub(crate) fn parse(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Failure> {
    let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok());
    parsed.ok_or_else(|| {
        Failure::new(Reason::InputInvalid, format!("The header `{name:.60}` has a character that cannot be sent."))
    })
}

/// Whether a lower-case header frames a request, or tells a front end to route it elsewhere.
pub(crate) fn is_transport_header(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "accept-encoding",
        "connection",
        "content-length",
        "expect",
        "forwarded",
        "host",
        "http2-settings",
        "keep-alive",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "via",
        "x-host",
        "x-http-host-override",
        "x-original-url",
        "x-rewrite-url",
    ];
    NAMES.contains(&name) || name.starts_with("proxy-") || name.starts_with("x-forwarded-")
}

const MAX_HEADERS: usize = 100;
const MAX_HEADER_BYTES: usize = 64 << 10;
