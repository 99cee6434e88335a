//! Recognises a write's retry, although an SDK changes parts of a request between tries.
//!
//! Headers, multipart boundaries and the fields that only label a try are left out. Two different writes may therefore
//! have one identity, which costs nothing unless the first one's outcome is in doubt.

use std::collections::BTreeMap;

use graft_domain::Digest;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method};
use serde_json::value::RawValue;
use url::{Position, Url, form_urlencoded};

use super::body_kind::BodyKind;

pub(super) fn of(method: &Method, url: &Url, headers: &HeaderMap, body: &[u8]) -> Digest {
    let query = pairs(url.query().unwrap_or_default().as_bytes());
    let body = match (boundary(headers), json(body, JSON_LEVELS), BodyKind::of(headers)) {
        (Some(boundary), ..) => parts(body, boundary.as_bytes()),
        (_, Some(json), _) => json,
        (.., BodyKind::Form) => pairs(body),
        _ => Digest::of_parts([body]),
    };
    Digest::of_parts([method.as_str(), &url[..Position::AfterPath], &query.to_string(), &body.to_string()])
}

fn pairs(encoded: &[u8]) -> Digest {
    let is_kept = |pair: &&[u8]| form_urlencoded::parse(pair).next().is_some_and(|(name, _)| !labels_a_try(&name));
    Digest::of_parts(encoded.split(|byte| *byte == b'&').filter(is_kept))
}

/// The digest of a JSON object or list. Values are not parsed, so that no number is rounded.
fn json(text: &[u8], levels: u8) -> Option<Digest> {
    let levels = levels.checked_sub(1)?;
    let part =
        |value: &RawValue| json(value.get().as_bytes(), levels).map_or_else(|| value.to_string(), |it| it.to_string());
    if text.trim_ascii_start().starts_with(b"[") {
        return Some(Digest::of_parts(serde_json::from_slice::<Vec<&RawValue>>(text).ok()?.into_iter().map(part)));
    }
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(text).ok()?;
    // A JSON-RPC client numbers each try (https://www.jsonrpc.org/specification#request_object).
    if fields.contains_key("jsonrpc") {
        fields.remove("id");
    }
    fields.retain(|name, _| !labels_a_try(name));
    Some(Digest::of_parts(fields.into_iter().flat_map(|(name, value)| [name, part(value)])))
}

pub(super) fn boundary(headers: &HeaderMap) -> Option<&str> {
    let mut parameters = headers.get(CONTENT_TYPE)?.to_str().ok()?.split(';').filter_map(|part| part.split_once('='));
    let (_, boundary) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("boundary"))?;
    Some(boundary.trim().trim_matches('"'))
}

/// A boundary has a line of its own ([RFC 2046](https://www.rfc-editor.org/rfc/rfc2046#section-5.1.1)).
fn parts(body: &[u8], boundary: &[u8]) -> Digest {
    let lines = body.split(|byte| *byte == b'\n');
    Digest::of_parts(
        lines.map(|line| line.strip_prefix(b"--").and_then(|rest| rest.strip_prefix(boundary)).unwrap_or(line)),
    )
}

fn labels_a_try(name: &str) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    TRY_LABELS.iter().any(|label| name.contains(label))
}

const TRY_LABELS: [&str; 10] = [
    "attempt",
    "clientmutationid",
    "clienttoken",
    "idempoten",
    "nonce",
    "requestid",
    "retries",
    "retry",
    "signature",
    "timestamp",
];
/// How deep such fields are looked for. GraphQL has them at the third level, in `variables.input`.
const JSON_LEVELS: u8 = 3;

#[cfg(test)]
mod tests {
    use super::*;

    fn identity([target, content_type, body]: [&str; 3]) -> Digest {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]);
        of(&Method::POST, &format!("https://acme.example{target}").parse().unwrap(), &headers, body.as_bytes())
    }

    #[test]
    fn a_retry_has_its_writes_identity_and_another_write_does_not() {
        let form = "application/x-www-form-urlencoded";
        for write in [
            ["/a?n=DATA&nonce=TRY", "text/plain", ""],
            ["/a/DATA", form, "request_id=TRY"],
            ["/a", form, "n=DATA&retry_count=TRY"],
            ["/a", "text/plain", r#"{"variables":{"input":{"n":DATA,"idempotencyKey":"TRY"}}}"#],
            ["/a", "application/json", r#"[{"jsonrpc":"2.0","id":TRY,"params":{"id":DATA}}]"#],
            ["/a", "multipart/form-data; boundary=bTRY", "--bTRY\r\n\r\nDATA\r\n--bTRY--\r\n"],
        ] {
            let with = |data, attempt| {
                let parts = write.map(|part| part.replace("DATA", data).replace("TRY", attempt));
                identity(parts.each_ref().map(String::as_str))
            };
            assert_eq!(with("1", "1"), with("1", "2"), "{write:?}");
            assert_ne!(with("1", "1"), with("2", "1"), "{write:?}");
        }
    }
}
