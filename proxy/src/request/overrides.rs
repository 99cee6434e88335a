//! Headers and parameters by which a request asks to be treated as another method.

use std::collections::BTreeSet;

use graft_domain::{Failure, Methods, Reason, is_write};
use http::{HeaderMap, Method};
use url::Url;

use crate::effect::{body_fields, query_fields};

/// Refuses an override that the request's own `method` does not justify. A method that reads may not ask to be treated
/// as one that writes. Any other may ask for any method that its version may send.
pub(super) fn check(asked_for: &BTreeSet<String>, method: &Method, methods: &Methods) -> Result<(), Failure> {
    let allowed = |asked: &str| !is_write(asked) || (is_write(method.as_str()) && methods.allow(asked));
    // Each one is judged, so their number is bounded.
    match asked_for.iter().find(|asked| !allowed(asked)).or(asked_for.iter().nth(MOST_OVERRIDES)) {
        Some(method) => Err(Failure::new(
            Reason::MethodNotAllowed,
            format!("This tool cannot override a request's method with {method:.20}. Send that method itself."),
        )),
        None => Ok(()),
    }
}

/// Every method that the request's query, headers or body ask for, in upper case.
pub(super) fn asked_for(url: &Url, headers: &HeaderMap, body: &[u8]) -> BTreeSet<String> {
    // Meta's Graph API takes a bare `method`, which elsewhere is an ordinary filter.
    let bare = url.domain().is_some_and(|name| name.starts_with("graph.") && name != "graph.microsoft.com");
    let mut pairs = query_fields(url.query().unwrap_or_default().as_bytes());
    pairs.extend(
        headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())),
    );
    pairs.extend(body_fields(headers, body));
    let asked = pairs.iter().filter(|(name, _)| is_override(name) || (bare && name == "method"));
    // A server that gets a list takes one of its methods.
    asked.flat_map(|(_, methods)| methods.split([',', ';'])).map(|method| method.trim().to_ascii_uppercase()).collect()
}

fn is_override(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    let marked = !name.starts_with(|c: char| c.is_ascii_alphabetic());
    letters.ends_with("methodoverride")
        || matches!(letters.as_str(), "xhttpmethod" | "xmethod")
        || (marked && matches!(letters.as_str(), "method" | "httpmethod"))
}

const MOST_OVERRIDES: usize = 4;
