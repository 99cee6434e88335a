//! The first look at a request's body: its limits, and the few fields that the session layer acts on.

use std::borrow::Cow;

use bytes::Bytes;
use graft_toolbox::json_text::{check_limits, embedded};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// A request's body may have at most this many bytes.
pub(super) const MOST_BYTES: usize = 4 << 20;

/// A JSON-RPC message, read no further than needed. rmcp judges the rest.
#[derive(Default, Deserialize)]
pub(super) struct Envelope<'a> {
    pub(super) id: Option<Value>,
    #[serde(borrow)]
    pub(super) method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub(super) params: Option<Params<'a>>,
    pub(super) result: Option<Value>,
    pub(super) error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params<'a> {
    /// In `notifications/cancelled`, this names the request to cancel.
    pub(super) request_id: Option<Value>,
    /// In `initialize`, this holds the client's capabilities.
    pub(super) capabilities: Option<Value>,
    pub(super) client_info: Option<Value>,
    #[serde(borrow, default, deserialize_with = "present")]
    arguments: Option<&'a RawValue>,
}

impl<'a> Envelope<'a> {
    /// Parses a body. One that is not a JSON-RPC message gives an empty envelope, and rmcp then reports the error.
    pub(super) fn read(body: &'a [u8]) -> Self {
        serde_json::from_slice(body).unwrap_or_default()
    }

    /// Whether the message is the client's reply to a request that Graft sent.
    pub(super) fn is_reply(&self) -> bool {
        self.method.is_none() && (self.result.is_some() || self.error.is_some())
    }

    /// Rewrites `arguments` that are null or are JSON inside a string, because rmcp would refuse them.
    pub(super) fn mended(&self, body: &Bytes) -> Result<Bytes, String> {
        let Some(arguments) = self.params.as_ref().and_then(|params| params.arguments).map(RawValue::get) else {
            return Ok(body.clone());
        };
        check_limits(arguments)?;
        let object = match arguments.bytes().next() {
            _ if matches!(arguments, "null" | r#""""#) => Some(Value::Object(Default::default())),
            Some(b'"') => serde_json::from_str::<String>(arguments).map_or(Ok(None), |text| embedded(&text))?,
            _ => None,
        };
        let mended = object.and_then(|object| {
            let mut message: Value = serde_json::from_slice(body).ok()?;
            *message.pointer_mut("/params/arguments")? = object;
            Some(message.to_string().into())
        });
        Ok(mended.unwrap_or_else(|| body.clone()))
    }
}

/// Deserialises a field so that a null can be told from a missing field.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn arguments(json: &str) -> Result<Value, String> {
        let body = Bytes::from(format!(r#"{{"id":1,"method":"tools/call","params":{{"arguments":{json}}}}}"#));
        let mended = Envelope::read(&body).mended(&body)?;
        Ok(serde_json::from_slice::<Value>(&mended).unwrap()["params"]["arguments"].take())
    }

    #[test]
    fn null_and_quoted_arguments_become_objects() {
        assert_eq!(arguments("null"), Ok(json!({})));
        assert_eq!(arguments(r#"" {\"a\":1}""#), Ok(json!({"a": 1})));
    }

    #[test]
    fn depth_is_counted_outside_strings_and_at_any_size() {
        let nested = |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
        assert!(arguments(&nested(64)).is_ok());
        for depth in [65, 100_000] {
            assert!(arguments(&nested(depth)).unwrap_err().contains("64 levels"));
            assert!(arguments(&json!(nested(depth)).to_string()).unwrap_err().contains("64 levels"));
        }
        assert!(arguments(&json!({"a": format!("\\\"{}", "[".repeat(99))}).to_string()).is_ok());
    }

    #[test]
    fn an_integer_is_kept_whole_or_refused() {
        assert_eq!(arguments(r#"{"id":18446744073709551615}"#), Ok(json!({"id": u64::MAX})));
        assert_eq!(arguments(r#"{"wei":100000000000000000000}"#), Ok(json!({"wei": 1e20})));
        assert!(arguments(r#"{"id":18446744073709551617}"#).unwrap_err().contains("as a string"));
    }

    #[test]
    fn any_other_number_keeps_its_value_or_is_refused() {
        for kept in ["0.1", "-0.0", "1.50000000000000000000", "0.30000000000000004", "12E+3", "5e-324", "0e999"] {
            assert!(arguments(&format!(r#"{{"n":{kept}}}"#)).is_ok(), "{kept}");
        }
        for rounded in ["1.123456789012345678", "9007199254740993.0", "1180591620717411303424", "1e400", "1e-400"] {
            assert!(arguments(&format!(r#"{{"n":{rounded}}}"#)).unwrap_err().contains(rounded));
        }
    }
}
