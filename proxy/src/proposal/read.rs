//! Reads a proposal's values, in the many shapes that models and forms give them.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::Url;

use crate::hosts::parse_url;
use crate::secrets::trim_invisible;
use crate::{HostRules, Invalid};

pub(super) fn refuse_secrets(fields: &Map<String, Value>) -> Result<(), Invalid> {
    match fields.iter().find(|(name, value)| is_secret_name(name) && !is_blank(value)) {
        Some((name, _)) => Err(Invalid::input(
            name,
            format!("A proposal must not hold a secret. Leave `{name}` out: the person enters it on Graft's form."),
        )),
        None => Ok(()),
    }
}

pub(super) fn is_secret_name(name: &str) -> bool {
    const NAMES: &str = "secret secrets credential credentials token accesstoken refreshtoken bearertoken authtoken \
                         apitoken key apikey secretkey privatekey password clientsecret authorization";
    NAMES.split_whitespace().any(|secret| secret == folded(name))
}

/// A name without its case and separators, so that `primary_host` is `primaryHost`.
pub(super) fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether the value is null, empty, the text `null`, or holds only such values.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => matches!(trim_invisible(text), "" | "null"),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

pub(super) fn text(field: &str, value: &Value) -> Result<String, Invalid> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Invalid::input(field, format!("`{field}` must be a string."))),
    }
}

/// Reads a list from an array, its JSON text, or words between commas or spaces.
pub(super) fn list(field: &str, value: &Value) -> Result<Vec<String>, Invalid> {
    let items = match value {
        Value::Array(items) => items.clone(),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| vec![value.clone()]),
        _ => vec![value.clone()],
    };
    let mut words = Vec::new();
    for item in items.iter().filter(|item| !is_blank(item)) {
        let item =
            item.as_str().ok_or_else(|| Invalid::input(field, format!("`{field}` must be a list of strings.")))?;
        let parts = item.split(|c: char| c == ',' || c.is_whitespace()).map(trim_invisible);
        words.extend(parts.filter(|word| !word.is_empty()).map(str::to_owned));
    }
    Ok(words)
}

/// Reads an object, or its JSON text.
pub(super) fn object(field: &str, value: &Value) -> Result<Map<String, Value>, Invalid> {
    let fields = match value {
        Value::Object(fields) => Some(fields.clone()),
        Value::String(text) => serde_json::from_str(text).ok(),
        _ => None,
    };
    fields.ok_or_else(|| Invalid::input(field, format!("`{field}` must be an object.")))
}

/// Reads a structured value, or its JSON text. `shape` completes the sentence "`field` must be ...".
pub(super) fn shaped<T: DeserializeOwned>(field: &str, value: &Value, shape: &str) -> Result<T, Invalid> {
    let parsed = match value {
        Value::String(text) => serde_json::from_str(text),
        _ => T::deserialize(value),
    };
    parsed.map_err(|_| Invalid::input(field, format!("`{field}` must be {shape}.")))
}

pub(super) fn flag(field: &str, value: &Value) -> Result<bool, Invalid> {
    match folded(&text(field, value)?).as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(Invalid::input(field, format!("`{field}` must be true or false."))),
    }
}

/// Reads a host or a URL, and refuses one that the host rules do not allow.
pub(super) fn allowed_url(field: &str, typed: &str, rules: &HostRules) -> Result<Url, Invalid> {
    let invalid = |fault| Invalid::input(field, format!("`{field}` {fault}."));
    let url = parse_url(typed).map_err(invalid)?;
    if url.as_str().len() > MAX_URL {
        return Err(invalid("is too long"));
    }
    if url.path().contains("%7B") {
        return Err(invalid(
            "holds a placeholder in braces. Put the real value in its place, or end the path before it",
        ));
    }
    rules.check_url(&url).map_err(|blocked| Invalid::host(field, &blocked))?;
    Ok(url)
}

pub(super) const MAX_URL: usize = 2048;
