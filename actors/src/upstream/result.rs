//! Turns an MCP server's result into a tool's value.
//!
//! A result that says one thing is that thing: its structured content, or its one text. Any other keeps MCP's shape.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use graft_domain::{Failure, Reason};
use graft_proxy::mcp::wanted_input;
use graft_toolbox::json_text::{MOST_STRUCTURE_BYTES, structure_bytes};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The result of `tools/call`.
pub(crate) struct ToolResult {
    blocks: Vec<Value>,
    /// This stays text, so that no number in it is rounded.
    structured: Option<String>,
}

/// The bytes of a picture, a sound or an embedded file, with the place of its block.
pub(crate) struct Attachment {
    pub(crate) place: usize,
    pub(crate) content_type: String,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    result_type: Option<String>,
    #[serde(borrow)]
    input_requests: Option<&'a RawValue>,
}

impl ToolResult {
    /// Fails if the tool did, or if it wants more than a call.
    pub(crate) fn read(result: &RawValue) -> Result<Self, Failure> {
        let fields: Fields = serde_json::from_str(result.get()).map_err(|_| unreadable())?;
        if fields.result_type.as_deref().is_some_and(|kind| kind != "complete") {
            let requests = fields.input_requests.and_then(|requests| parsed(requests.get())).unwrap_or_default();
            let why =
                refusal_note(&wanted_input(&requests)).unwrap_or_else(|| "Graft does not go on with a call.".into());
            return Err(Failure::new(Reason::VendorError, format!("The MCP server did not finish this call. {why}")));
        }
        let content = fields.content.map_or("[]", RawValue::get);
        if blocks_are_too_many(content) {
            return Err(unreadable());
        }
        let mut blocks: Vec<Value> = serde_json::from_str(content).map_err(|_| unreadable())?;
        for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
            block.retain(|field, _| field != "_meta" && field != "annotations");
        }
        let result = Self { blocks, structured: fields.structured_content.map(|json| compact(json.get())) };
        if fields.is_error == Some(true) { Err(result.into_failure()) } else { Ok(result) }
    }

    /// Takes the bytes out of the blocks that have some. [`Self::attach`] puts a file's description in their place.
    pub(crate) fn take_attachments(&mut self) -> Vec<Attachment> {
        let taken = self.blocks.iter_mut().enumerate().filter_map(|(place, block)| {
            let (holder, field) = match block["type"].as_str()? {
                "image" | "audio" => (block, "data"),
                "resource" => (block.get_mut("resource")?, "blob"),
                _ => return None,
            };
            let bytes = BASE64_STANDARD.decode(holder[field].as_str()?).ok()?;
            let content_type = holder["mimeType"].as_str().unwrap_or("application/octet-stream").to_owned();
            holder.as_object_mut()?.retain(|name, _| name != field && name != "mimeType");
            Some(Attachment { place, content_type, bytes })
        });
        taken.collect()
    }

    pub(crate) fn attach(&mut self, place: usize, file: Value) {
        if let Some(Value::Object(block)) = self.blocks.get_mut(place) {
            block.insert("file".to_owned(), file);
        }
    }

    /// The value, as compact JSON.
    pub(crate) fn into_json(self) -> String {
        let texts: Option<Vec<_>> = self.blocks.iter().map(text_of).collect();
        match (self.structured, texts.as_deref()) {
            (Some(structured), Some(texts)) if only_repeat(texts, &structured) => structured,
            (Some(structured), _) => {
                format!(r#"{{"content":{},"structuredContent":{structured}}}"#, json!(self.blocks))
            }
            (None, Some([])) => "null".to_owned(),
            (None, Some([text])) if is_json(text) => compact(text),
            (None, Some([text])) => json!(text).to_string(),
            (None, _) => format!(r#"{{"content":{}}}"#, json!(self.blocks)),
        }
    }

    fn into_failure(self) -> Failure {
        let said = self.blocks.iter().filter_map(text_of).collect::<Vec<_>>().join("\n");
        let failure = Failure::new(Reason::VendorError, format!("The MCP server's tool failed, and said: “{said}”"));
        match self.structured.as_deref().and_then(parsed) {
            Some(structured) => failure.with("structuredContent", structured),
            None => failure,
        }
    }
}

/// Tells the agent what the server asked for in vain.
pub(crate) fn refusal_note(wanted: &BTreeSet<&str>) -> Option<String> {
    let wanted = wanted.iter().copied().collect::<Vec<_>>().join(" and ");
    (!wanted.is_empty())
        .then(|| format!("The server asked for {wanted}, which Graft refuses: it passes on no such request."))
}

/// Whether the texts say nothing that the structured content does not. Servers repeat it for old clients, and some
/// wrap a value that is no object in one field.
fn only_repeat(texts: &[&str], structured: &str) -> bool {
    if texts.iter().all(|text| is_json(text) && compact(text) == structured) {
        return true;
    }
    let Some(whole) = parsed(structured) else { return false };
    let spells = |text: &str, value: &Value| value == text || parsed(text).as_ref() == Some(value);
    let inner = whole.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    match (texts, inner) {
        ([text], _) if spells(text, &whole) || inner.is_some_and(|inner| spells(text, inner)) => true,
        (_, Some(Value::Array(items))) => {
            items.len() == texts.len() && texts.iter().zip(items).all(|(text, item)| spells(text, item))
        }
        _ => false,
    }
}

fn text_of(block: &Value) -> Option<&str> {
    block["text"].as_str().filter(|_| block["type"] == "text")
}

/// Plain text such as `1.10` is not taken for JSON.
fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn parsed(json: &str) -> Option<Value> {
    (structure_bytes(json.as_bytes()) <= MOST_STRUCTURE_BYTES).then(|| serde_json::from_str(json).ok()).flatten()
}

/// JSON in a block's text is not parsed with the block, so only what is outside the strings counts.
fn blocks_are_too_many(content: &str) -> bool {
    let outside: Vec<u8> =
        outside_strings(content).filter(|(_, is_outside)| *is_outside).map(|(c, _)| c as u8).collect();
    structure_bytes(&outside) > MOST_STRUCTURE_BYTES
}

/// Valid JSON without its white space, and with every number as it was written.
fn compact(json: &str) -> String {
    outside_strings(json).filter(|(c, is_outside)| !(*is_outside && c.is_ascii_whitespace())).map(|(c, _)| c).collect()
}

/// Each character of valid JSON, and whether it is outside every string and its quotes.
fn outside_strings(json: &str) -> impl Iterator<Item = (char, bool)> {
    let mut in_string = false;
    let mut is_escaped = false;
    json.chars().map(move |c| {
        let is_outside = !in_string && c != '"';
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        (c, is_outside)
    })
}

fn unreadable() -> Failure {
    Failure::new(Reason::VendorError, "The MCP server ran this call, but its result cannot be read.")
}
