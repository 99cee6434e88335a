//! Patterns that recognise a vendor's reply.

use serde::Deserialize;
use serde_json::Value;

use crate::reply::Reply;

/// A status, with something in the body.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sign {
    status: u16,
    /// A JSON pointer ([RFC 6901](https://www.rfc-editor.org/rfc/rfc6901)) to one of `values`, or to anything if there
    /// are none. Without a pointer, `values` are pieces of the body's text.
    pointer: Option<String>,
    #[serde(default)]
    values: Vec<Value>,
}

impl Sign {
    pub(super) fn is_in(&self, reply: &Reply) -> bool {
        if reply.status != self.status || reply.body.len() > MAX_ERROR_BYTES {
            return false;
        }
        let Some(pointer) = &self.pointer else {
            let text = String::from_utf8_lossy(&reply.body);
            return self.values.iter().filter_map(Value::as_str).any(|piece| text.contains(piece));
        };
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        body.pointer(pointer).is_some_and(|found| self.values.is_empty() || self.values.contains(found))
    }
}

/// Errors are short, so a longer reply is not parsed.
const MAX_ERROR_BYTES: usize = 8 << 10;
