//! The headers in which the revision 2026-07-28 repeats parts of a call, for gateways that read no body.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

/// The arguments that a tool's schema marks with `x-mcp-header`: each one's JSON pointer, and its header.
#[derive(Clone, Debug, Default)]
pub struct ParamHeaders(Vec<(String, String)>);

impl ParamHeaders {
    pub fn of(input_schema: &Value) -> Self {
        let mut headers = Self::default();
        headers.add_marked("", input_schema);
        headers
    }

    /// Each pointer repeats its parents' names, so without the limits a small schema could fill all memory.
    fn add_marked(&mut self, parent: &str, schema: &Value) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if parent.len() + name.len() > LONGEST_POINTER || self.0.len() == MOST_HEADERS {
                continue;
            }
            let pointer = format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"));
            self.0.extend(property["x-mcp-header"].as_str().map(|it| (pointer.clone(), format!("mcp-param-{it}"))));
            self.add_marked(&pointer, property);
        }
    }

    pub(super) fn for_call(&self, tool: &str, arguments: &Value) -> Vec<(String, String)> {
        let params = self.0.iter().filter_map(|(pointer, header)| match arguments.pointer(pointer)? {
            Value::String(text) => Some((header.clone(), encoded(text))),
            value @ (Value::Number(_) | Value::Bool(_)) => Some((header.clone(), value.to_string())),
            _ => None,
        });
        params.chain([("mcp-name".to_owned(), encoded(tool))]).collect()
    }
}

fn encoded(text: &str) -> String {
    let is_plain =
        text.trim() == text && text.bytes().all(|b| matches!(b, b' '..=b'~')) && !text.starts_with("=?base64?");
    if is_plain { text.to_owned() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}

const LONGEST_POINTER: usize = 256;
const MOST_HEADERS: usize = 32;
