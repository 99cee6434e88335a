//! Headers and parameters by which a request asks to be treated as another method.

use std::collections::BTreeMap;

use graft_domain::{Failure, Methods, Reason, is_write};
use http::{HeaderMap, Method};
use serde_json::value::RawValue;
use url::{Url, form_urlencoded};

use super::body_kind::BodyKind;

/// Refuses an override that the request's own `method` does not justify. A read may not ask to be treated as a write,
/// since nothing records or stops a read. A write may ask for any method that its version may send.
pub(super) fn check(asked_for: &[String], method: &Method, methods: &Methods) -> Result<(), Failure> {
    let allowed = |asked: &str| !is_write(asked) || (is_write(method.as_str()) && methods.allow(asked));
    match asked_for.iter().map(|asked| asked.trim().to_ascii_uppercase()).find(|asked| !allowed(asked)) {
        Some(method) => Err(Failure::new(
            Reason::MethodNotAllowed,
            format!("This tool cannot override a request's method with {method:.20}. Send that method itself."),
        )),
        None => Ok(()),
    }
}

/// Every method that the request's query, headers or body ask for.
pub(super) fn asked_for(url: &Url, headers: &HeaderMap, body: &[u8]) -> Vec<String> {
    // Meta's Graph API takes a bare `method`, which elsewhere is an ordinary filter.
    let bare = url.domain().is_some_and(|name| name.starts_with("graph.") && name != "graph.microsoft.com");
    let mut pairs = parameters(url.query().unwrap_or_default().as_bytes());
    pairs.extend(
        headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())),
    );
    match BodyKind::of(headers) {
        BodyKind::Form => pairs.extend(parameters(body)),
        BodyKind::Json => pairs.extend(json_override(body)),
        BodyKind::Other => {}
    }
    pairs.into_iter().filter(|(name, _)| is_override(name) || (bare && name == "method")).map(|pair| pair.1).collect()
}

/// Some servers also split a query at `;`.
fn parameters(query: &[u8]) -> Vec<(String, String)> {
    query.split(|byte| *byte == b';').flat_map(|part| form_urlencoded::parse(part).into_owned()).collect()
}

fn json_override(body: &[u8]) -> Option<(String, String)> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
    let (name, value) = fields.remove_entry("_method")?;
    Some((name, serde_json::from_str(value.get()).ok()?))
}

fn is_override(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    let marked = !name.starts_with(|c: char| c.is_ascii_alphabetic());
    letters.ends_with("methodoverride")
        || matches!(letters.as_str(), "xhttpmethod" | "xmethod")
        || (marked && matches!(letters.as_str(), "method" | "httpmethod"))
}
