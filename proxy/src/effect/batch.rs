//! The requests inside a batch, which the vendor runs as if each had been sent by itself.

use serde_json::Value;

use super::fields::{Subject, without_bom};
use super::spelling;

/// One request of a batch.
pub(super) struct Inner {
    /// In upper case.
    pub method: String,
    /// A path or a URL.
    pub target: String,
}

/// The requests in the body, if the path is that of a batch. Microsoft Graph and Asana list them in JSON. Google and
/// OData put each in a part of its own, which starts with a request line.
pub(super) fn requests_in(request: &Subject) -> Vec<Inner> {
    let is_batch = |path: &String| path.split(['/', '.', '$']).any(|word| word == "batch");
    if request.body.is_empty() || !spelling::lenient(request.url.path()).iter().any(is_batch) {
        return Vec::new();
    }
    let mut found = Vec::new();
    match serde_json::from_slice(without_bom(request.body)) {
        Ok(json) => add_listed(&json, &mut found),
        Err(_) => found.extend(String::from_utf8_lossy(request.body).lines().filter_map(request_line)),
    }
    found
}

fn add_listed(json: &Value, found: &mut Vec<Inner>) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| add_listed(item, found)),
        Value::Object(fields) => {
            let texts = |names: &[&str]| -> Vec<&str> {
                let named = fields.iter().filter(|(name, _)| names.iter().any(|own| own.eq_ignore_ascii_case(name)));
                named.filter_map(|(_, value)| value.as_str()).collect()
            };
            let targets = texts(&["url", "path", "relative_path", "relative_url"]);
            for method in texts(&["method"]) {
                let method = method.trim().to_ascii_uppercase();
                found.extend(targets.iter().map(|&target| Inner { method: method.clone(), target: target.into() }));
            }
            fields.values().for_each(|value| add_listed(value, found));
        }
        _ => {}
    }
}

fn request_line(line: &str) -> Option<Inner> {
    let mut words = line.split_whitespace();
    let method = words.next()?.to_ascii_uppercase();
    let is_method = matches!(method.as_str(), "GET" | "POST" | "PUT" | "PATCH" | "MERGE" | "DELETE");
    Some(Inner { method, target: words.next().filter(|_| is_method)?.to_owned() })
}
