//! A meta-tool's arguments, read as models really write them.

use std::str::FromStr;

use graft_domain::{Failure, Reason, wire_name};
use graft_toolbox::json_text::embedded;
use serde_json::{Map, Value};

/// A call's arguments. A name matches in any case, with or without `_`. A null or a blank counts as missing.
pub(super) struct Arguments(pub(super) Map<String, Value>);

impl Arguments {
    pub(super) fn value(&self, name: &str) -> Option<&Value> {
        let given = |value: &&Value| is_given(value);
        let loosely = || self.0.iter().filter(|(key, _)| folded(key).eq(folded(name))).map(|(_, v)| v).find(given);
        self.0.get(name).filter(given).or_else(loosely)
    }

    /// Returns the first argument that is given and has none of these names.
    pub(super) fn other_than(&self, names: &[&str]) -> Option<&str> {
        let known = |key: &str| names.iter().any(|name| folded(key).eq(folded(name)));
        self.0.iter().find(|(key, value)| is_given(value) && !known(key)).map(|(key, _)| key.as_str())
    }

    /// Reads an argument as trimmed text. A number is read as its digits.
    pub(super) fn text(&self, name: &str) -> Result<Option<String>, Failure> {
        match self.value(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.trim().to_owned())),
            // Some clients hold every number as a float, and send a count as `7.0`.
            Some(Value::Number(number)) => Ok(Some(number.to_string().trim_end_matches(".0").to_owned())),
            Some(_) => Err(invalid(name, "must be a string")),
        }
    }

    /// Parses an argument, such as an id or a count. `expected` ends the error's sentence "`name` must be …".
    pub(super) fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>, Failure> {
        let parse = |text: String| text.parse().map_err(|_| invalid(name, &format!("must be {expected}")));
        self.text(name)?.filter(|text| text != "null").map(parse).transpose()
    }

    /// Reads a boolean argument, which is false when it is missing.
    pub(super) fn flag(&self, name: &str) -> Result<bool, Failure> {
        let Some(value) = self.value(name) else { return Ok(false) };
        match value.to_string().trim_matches(['"', ' ']).to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" => Ok(true),
            "false" | "0" | "no" | "null" => Ok(false),
            _ => Err(invalid(name, "must be true or false")),
        }
    }

    /// Reads an object or an array, even if it came as JSON inside a string.
    pub(super) fn json(&self, name: &str) -> Result<Option<Value>, Failure> {
        let value = match self.value(name) {
            None => return Ok(None),
            Some(Value::String(text)) if text.trim() == "null" => return Ok(None),
            Some(Value::String(text)) => embedded(text).map_err(|limit| Failure::new(Reason::TooLarge, limit))?,
            Some(value) => Some(value.clone()).filter(|value| value.is_object() || value.is_array()),
        };
        value.map(Some).ok_or_else(|| invalid(name, "must be a JSON object"))
    }

    /// Reads a tool's wire name from `vendor` and `name`. Either `name` or `tool` may also hold the whole wire name.
    pub(super) fn wire_name(&self) -> Result<String, Failure> {
        let name = required("name", self.text("name")?.or(self.text("tool")?))?;
        match without_harness_prefix(&name) {
            Some(full_name) => Ok(full_name),
            None => Ok(wire_name(&required("vendor", self.text("vendor")?)?, &name)),
        }
    }
}

/// The `<vendor>__<name>` at the end of a name. A harness puts its own prefix before a listed tool's name.
pub(super) fn without_harness_prefix(name: &str) -> Option<String> {
    let mut parts = name.rsplitn(3, "__");
    let name = parts.next()?;
    Some(wire_name(parts.next()?, name))
}

pub(super) fn required<T>(name: &str, value: Option<T>) -> Result<T, Failure> {
    value.ok_or_else(|| invalid(name, "is required"))
}

pub(super) fn invalid(name: &str, fault: &str) -> Failure {
    Failure::new(Reason::InputInvalid, format!("`{name}` {fault}.")).with("field", name)
}

fn is_given(value: &Value) -> bool {
    !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase())
}

pub(super) const PENDING_ID: &str = "the id from an awaiting_approval result";
pub(super) const CONNECTION_ID: &str = "a connection's id, as find_tool lists them";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn arguments(value: Value) -> Arguments {
        Arguments(value.as_object().unwrap().clone())
    }

    #[test]
    fn a_tool_is_named_in_any_of_the_likely_ways() {
        for named in [
            json!({"vendor": " acme", "name": "list "}),
            json!({"vendor": "acme", "name": "acme__list"}),
            json!({"vendor": null, "name": "mcp__graft__acme__list"}),
            json!({"tool": "acme__list"}),
        ] {
            assert_eq!(arguments(named).wire_name().unwrap(), "acme__list");
        }
        assert_eq!(arguments(json!({"name": "list"})).wire_name().unwrap_err().message, "`vendor` is required.");
    }

    #[test]
    fn values_are_read_through_their_spelling() {
        let given = arguments(json!({"dry_run": "True", "input": "{\"a\":1}", "offset": "7", "connectionId": ""}));
        assert_eq!(given.flag("dryRun"), Ok(true));
        assert_eq!(given.json("input"), Ok(Some(json!({"a": 1}))));
        assert_eq!(given.parsed("offset", "a count"), Ok(Some(7usize)));
        assert_eq!(given.text("connectionId"), Ok(None));
        assert_eq!(arguments(json!({"offset": 70.0})).parsed("offset", "a count"), Ok(Some(70usize)));
    }

    #[test]
    fn a_flag_that_is_unclear_is_refused_rather_than_read_as_false() {
        assert_eq!(arguments(json!({"dryRun": "please"})).flag("dryRun").unwrap_err().reason, Reason::InputInvalid);
    }
}
