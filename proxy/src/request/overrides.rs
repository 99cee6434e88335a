//! Headers and parameters by which a request asks to be treated as another method.

use std::collections::BTreeMap;

use graft_domain::{Failure, Reason, is_write};
use serde_json::value::RawValue;
use url::form_urlencoded;

use super::{BodyKind, VendorRequest};

/// A read may pose as no write at all, since nothing records or stops it. A write may pose as what its version may send.
pub(super) fn check(request: &VendorRequest) -> Result<(), Failure> {
    let allowed = |method: &str| !is_write(method) || (request.is_write() && request.reach.methods.allow(method));
    match asked_for(request).iter().map(|method| method.trim().to_ascii_uppercase()).find(|method| !allowed(method)) {
        Some(method) => Err(Failure::new(
            Reason::MethodNotAllowed,
            format!("This tool cannot override a request's method with {method:.20}. Send that method itself."),
        )),
        None => Ok(()),
    }
}

fn asked_for(request: &VendorRequest) -> Vec<String> {
    // Meta's Graph API takes a bare `method`, which elsewhere is an ordinary filter.
    let bare = request.url.domain().is_some_and(|name| name.starts_with("graph.") && name != "graph.microsoft.com");
    let mut pairs = parameters(request.url.query().unwrap_or_default().as_bytes());
    let headers = request.headers.iter();
    pairs.extend(headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())));
    match request.body_kind() {
        BodyKind::Form => pairs.extend(parameters(&request.body)),
        BodyKind::Json => pairs.extend(json_override(&request.body)),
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
