//! The options that narrow a yes, and a yes's limits in words.

use std::mem::discriminant;

use clap::Args;
use graft_domain::Timestamp;
use serde_json::{Map, Value, json};

use super::moment;
use crate::error::Result;
use crate::output::{exact, time};

#[derive(Args)]
pub struct Limits {
    /// Cover only later calls whose field has this value; a nested field is a.b; may be repeated
    ///
    /// The value is read as JSON if the call has a value of that type in the field, and otherwise as text. Ahead of any
    /// call, it is read as JSON if it can be, unless the tool's schema wants text there.
    #[arg(long, value_name = "FIELD=VALUE", value_parser = field_and_value)]
    only: Vec<(String, String)>,
    /// Cover later calls until then: a span such as 2h, a date in UTC, or RFC 3339
    #[arg(long, value_name = "WHEN", value_parser = moment::future_end)]
    until: Option<Timestamp>,
    /// Cover this many later calls
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    uses: Option<u32>,
}

impl Limits {
    /// The limits as a request's body. A value is JSON if the call has a value of that type there, and otherwise text.
    pub(super) fn for_call(&self, input: &Value) -> Result<Value> {
        self.body(|path, text, parsed| {
            let nested = || path.split('.').try_fold(input, child);
            let own = input.get(path).or_else(nested).unwrap_or(&Value::Null);
            own != text && discriminant(own) == discriminant(parsed)
        })
    }

    /// The limits as a request's body. A value is JSON unless the tool's schema wants text there.
    pub(super) fn for_schema(&self, schema: &Value) -> Result<Value> {
        self.body(|path, _, parsed| {
            let nested = || path.split('.').try_fold(schema, child_schema);
            let types = child_schema(schema, path).or_else(nested).map_or(&Value::Null, |field| &field["type"]);
            let allows = |name: &str| types == name || types.as_array().is_some_and(|all| all.contains(&json!(name)));
            parsed.is_string() || !allows("string") || (parsed.is_null() && allows("null"))
        })
    }

    fn body(&self, is_json: impl Fn(&str, &str, &Value) -> bool) -> Result<Value> {
        let mut only = Map::new();
        for (path, text) in &self.only {
            let parsed = serde_json::from_str(text).ok().filter(|parsed| is_json(path, text, parsed));
            if only.insert(path.clone(), parsed.unwrap_or_else(|| json!(text))).is_some() {
                return Err(format!("--only names {path:?} twice: for a second value, give a second yes").into());
            }
        }
        Ok(json!({ "only": only, "until": self.until, "uses": self.uses }))
    }
}

/// The `only`, `until` and `uses` of a yes or a request, or `None` if it has no limit.
pub(super) fn in_words(limits: &Value) -> Option<String> {
    let only = limits["only"].as_object().into_iter().flatten().map(|(path, value)| format!("only {path}={value}"));
    let until = limits["until"].is_string().then(|| format!("until {}", time(&limits["until"])));
    let uses = limits["uses"].as_u64().map(|uses| format!("{uses} more {}", if uses == 1 { "call" } else { "calls" }));
    let parts: Vec<_> = only.chain(until).chain(uses).collect();
    (!parts.is_empty()).then(|| exact(&parts.join(", ")))
}

fn child<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    value.get(name).or_else(|| value.get(name.parse::<usize>().ok()?))
}

fn child_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name).or_else(|| name.parse::<usize>().ok().and(schema.get("items")))
}

fn field_and_value(text: &str) -> std::result::Result<(String, String), String> {
    match text.split_once('=') {
        Some((field, value)) if !field.trim().is_empty() => Ok((field.trim().to_owned(), value.to_owned())),
        _ => Err("write it as FIELD=VALUE, such as repo=app".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(pairs: &[&str]) -> Limits {
        Limits { only: pairs.iter().map(|pair| field_and_value(pair).unwrap()).collect(), until: None, uses: None }
    }

    #[test]
    fn a_value_takes_the_type_of_the_calls_own_field() {
        let input = json!({ "zip": "123", "n": 1, "to": [{ "ok": true }], "a.b": 2, "q": "a=b" });
        let limits = only(&["zip=123", "n=2", "to.0.ok=true", "a.b=2", "q=a=b", "cc=null", "new=7"]);
        assert_eq!(
            limits.for_call(&input).ok().unwrap()["only"],
            json!({ "zip": "123", "n": 2, "to.0.ok": true, "a.b": 2, "q": "a=b", "cc": null, "new": "7" })
        );
        assert!(only(&["n=1", "n=2"]).for_call(&input).is_err());
    }

    #[test]
    fn a_value_given_ahead_takes_the_type_that_the_schema_wants() {
        let to = json!({ "items": { "type": ["string", "null"] } });
        let schema = json!({ "properties": { "zip": { "type": "string" }, "n": { "type": "integer" }, "to": to } });
        let limits = only(&["zip=123", "n=2", "to.0=5", "to.1=null", "repo=app", "id=\"7\""]);
        assert_eq!(
            limits.for_schema(&schema).ok().unwrap()["only"],
            json!({ "zip": "123", "n": 2, "to.0": "5", "to.1": null, "repo": "app", "id": "7" })
        );
    }
}
