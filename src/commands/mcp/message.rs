//! The little that the relay reads of a JSON-RPC message, and the messages that it writes itself.

use serde::Deserialize;
use serde_json::{Value, json};

/// A message's text is passed on unchanged, so that no number in it is rounded.
#[derive(Clone, Deserialize)]
pub(super) struct Message {
    #[serde(skip)]
    pub(super) text: String,
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    pub(super) params: Option<Params>,
    pub(super) error: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    pub(super) name: Option<Value>,
    pub(super) request_id: Option<Value>,
    #[serde(rename = "_meta")]
    pub(super) meta: Option<Value>,
}

impl Message {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let message = serde_json::from_str(text).ok().filter(|_| text.starts_with('{'))?;
        Some(Self { text: text.to_owned(), ..message })
    }

    pub(super) fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// The id, if the message needs a response.
    pub(super) fn request_id(&self) -> Option<&Value> {
        self.method.as_ref().and(self.id.as_ref())
    }

    pub(super) fn is_response(&self) -> bool {
        self.method.is_none()
    }

    pub(super) fn meta(&self) -> Option<&Value> {
        self.params.as_ref()?.meta.as_ref()
    }

    /// From MCP 2026-07-28 on there is no session, and each request names its revision.
    pub(super) fn own_revision(&self) -> Option<&str> {
        self.meta()?["io.modelcontextprotocol/protocolVersion"].as_str()
    }
}

pub(super) fn error(id: &Value, code: i64, message: &str) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}).to_string()
}

/// This is a tool's result and not a JSON-RPC error, because some clients repeat a call after an error.
pub(super) fn outcome_unknown(call: &Message) -> String {
    let message = "Graft went away during this call, which may or may not have run. It was not sent again. \
                   Look at list_pending, or check at the vendor, before you repeat it.";
    let failure = json!({"status": "failed", "reason": "outcome_unknown", "message": message});
    let mut result = json!({"content": [{"type": "text", "text": failure.to_string()}], "isError": true});
    if call.own_revision().is_some() {
        result["resultType"] = "complete".into();
    }
    json!({"jsonrpc": "2.0", "id": call.id, "result": result}).to_string()
}

/// `meta` names the subscription that it is sent on, if there is one.
pub(super) fn tools_changed(meta: Option<&Value>) -> String {
    let params = meta.map_or_else(|| json!({}), |meta| json!({"_meta": meta}));
    json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": params}).to_string()
}

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INTERNAL_ERROR: i64 = -32603;
