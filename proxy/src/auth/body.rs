//! A key in the body, which may be a JSON object, a form or a multipart form.

use std::collections::BTreeMap;

use bytes::Bytes;
use graft_domain::{Failure, Reason};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderValue, Method};
use serde_json::value::{RawValue, to_raw_value};

use super::query::with_pair;
use crate::dial::Outgoing;

pub(super) fn insert_key(request: &mut Outgoing, name: &str, key: &str) -> Result<(), Failure> {
    let refuse = |remedy: &str| {
        Failure::new(Reason::InputInvalid, format!("This connection sends its key `{name}` in the body. {remedy}"))
    };
    if !may_have_body(&request.method) {
        return Err(refuse(&format!("A {} request has none, so use POST.", request.method)));
    }
    if request.body.is_empty() && !request.headers.contains_key(CONTENT_TYPE) {
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    let content_type = request.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let essence = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let body = match essence.as_str() {
        _ if request.headers.contains_key(CONTENT_ENCODING) => None,
        essence if !request.rest.is_empty() && essence != "multipart/form-data" => None,
        "application/x-www-form-urlencoded" => {
            str::from_utf8(&request.body).ok().map(|form| with_pair(form, name, key).into())
        }
        "multipart/form-data" => in_multipart(&request.body, content_type, name, key),
        essence if essence.ends_with("json") => in_json(&request.body, name, key),
        _ => None,
    };
    request.body =
        body.ok_or_else(|| refuse("Send a JSON object or a form, uncompressed and with its Content-Type."))?;
    Ok(())
}

pub(super) fn may_have_body(method: &Method) -> bool {
    !matches!(*method, Method::GET | Method::HEAD)
}

/// The other values are not parsed, so that no number is rounded.
fn in_json(body: &[u8], name: &str, key: &str) -> Option<Bytes> {
    let key = to_raw_value(key).ok()?;
    let mut fields: BTreeMap<String, &RawValue> =
        if body.is_empty() { BTreeMap::new() } else { serde_json::from_slice(body).ok()? };
    fields.insert(name.to_owned(), &key);
    serde_json::to_vec(&fields).ok().map(Bytes::from)
}

/// The key becomes the first part, so nothing that a tool wrote can make it part of another field or of a file.
fn in_multipart(body: &[u8], content_type: &str, name: &str, key: &str) -> Option<Bytes> {
    let parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let boundaries: Vec<_> = parameters.filter(|(name, _)| name.to_ascii_lowercase().contains("boundary")).collect();
    let [(_, boundary)] = boundaries[..] else { return None };
    let delimiter = format!("--{}", boundary.trim().trim_matches('"'));
    let rest = body.strip_prefix(delimiter.as_bytes())?;
    if !rest.starts_with(b"\r\n") && !rest.starts_with(b"--") {
        return None;
    }
    let part = format!("{delimiter}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{key}\r\n");
    Some([part.as_bytes(), body].concat().into())
}
