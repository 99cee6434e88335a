//! Removes the run's placeholder key from wherever an SDK put it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::value::RawValue;

use super::body_kind::BodyKind;

/// A parameter that holds the key is removed whole, because a vendor might read an empty `token=` in place of the real
/// credential.
pub(super) fn remove_from_path(target: &str, key: &str) -> String {
    if key.is_empty() || !target.contains(key) {
        return target.to_owned();
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let path = path.replace(key, "");
    let query = remove_from_pairs(query, key);
    if query.is_empty() { path } else { format!("{path}?{query}") }
}

pub(super) fn remove_from_body(body: Bytes, kind: BodyKind, key: &str) -> Bytes {
    if key.is_empty() || !body.utf8_chunks().any(|chunk| chunk.valid().contains(key)) {
        return body;
    }
    let without_field = match (kind, str::from_utf8(&body)) {
        (BodyKind::Form, Ok(text)) => Some(remove_from_pairs(text, key)),
        (BodyKind::Json, Ok(text)) => remove_from_object(text, key),
        _ => None,
    };
    let mut rest = Vec::with_capacity(body.len());
    for chunk in without_field.as_ref().map_or(&*body, String::as_bytes).utf8_chunks() {
        rest.extend(chunk.valid().replace(key, "").bytes());
        rest.extend(chunk.invalid());
    }
    rest.into()
}

fn remove_from_pairs(query: &str, key: &str) -> String {
    query.split('&').filter(|pair| !pair.contains(key)).collect::<Vec<_>>().join("&")
}

/// Removes the fields whose value is the key. The other values are not parsed, so that no number is rounded.
fn remove_from_object(json: &str, key: &str) -> Option<String> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    fields.retain(|_, value| value.get().trim_matches('"') != key);
    serde_json::to_string(&fields).ok()
}
