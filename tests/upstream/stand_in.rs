//! An MCP server whose tools and faults a test chooses.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::http::StatusCode;
pub use axum::response::{IntoResponse, Response};

use crate::support::*;

pub struct StandIn {
    pub vendor: Vendor,
    state: Arc<Mutex<State>>,
}

pub struct State {
    pub tools: Vec<Value>,
    /// The one session that it knows. Raising this ends the earlier ones.
    pub session: u32,
    /// Answers `tools/call`, given the request.
    on_call: Arc<dyn Fn(&Recorded) -> Response + Send + Sync>,
}

impl StandIn {
    pub async fn start() -> Self {
        let on_call = Arc::new(|call: &Recorded| respond(call, said("done")));
        let state = State { tools: vec![read_only("look"), tool("post")], session: 1, on_call };
        let stand_in = Self { vendor: Vendor::start().await, state: Arc::new(Mutex::new(state)) };
        stand_in.vendor.reply("*", "/*", 404, json!({}));
        stand_in.serve_at("/mcp");
        stand_in
    }

    pub fn serve_at(&self, path: &str) {
        let state = Arc::clone(&self.state);
        self.vendor.on("POST", path, move |request| answer(&state.lock().unwrap(), &request));
    }

    /// Serves only the requests that `refusal` has no answer for.
    pub fn serve_unless(&self, refusal: impl Fn(&Recorded) -> Option<Response> + Send + Sync + 'static) {
        let state = Arc::clone(&self.state);
        self.vendor.on("POST", "/mcp", move |it| refusal(&it).unwrap_or_else(|| answer(&state.lock().unwrap(), &it)));
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.vendor.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn on_call<R: IntoResponse>(&self, handler: impl Fn(&Recorded) -> R + Send + Sync + 'static) {
        self.state().on_call = Arc::new(move |call| handler(call).into_response());
    }

    /// Gives every call this result.
    pub fn returns(&self, result: Value) {
        self.on_call(move |call| respond(call, result.clone()));
    }

    /// The requests so far with this JSON-RPC method.
    pub fn got(&self, method: &str) -> Vec<Recorded> {
        let has_method =
            |it: &Recorded| serde_json::from_slice::<Value>(&it.body).is_ok_and(|it| it["method"] == method);
        self.vendor.requests().into_iter().filter(has_method).collect()
    }

    pub fn calls(&self) -> Vec<Recorded> {
        self.got("tools/call")
    }
}

/// It lists one tool on each page.
fn answer(state: &State, request: &Recorded) -> Response {
    let message = request.json();
    let session = state.session.to_string();
    match message["method"].as_str() {
        Some("initialize") => {
            let result = json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } });
            ([("mcp-session-id", session)], respond(request, result)).into_response()
        }
        _ if request.header("mcp-session-id") != Some(&session) => StatusCode::NOT_FOUND.into_response(),
        Some("tools/list") => {
            let at: usize = message["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let next = (at + 1 < state.tools.len()).then(|| (at + 1).to_string());
            respond(request, json!({ "tools": Vec::from_iter(state.tools.get(at)), "nextCursor": next }))
        }
        Some("tools/call") => (state.on_call)(request),
        _ => StatusCode::ACCEPTED.into_response(),
    }
}

pub fn response_to(request: &Recorded, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": request.json()["id"], "result": result })
}

pub fn respond(request: &Recorded, result: Value) -> Response {
    Json(response_to(request, result)).into_response()
}

pub fn event_stream(body: impl Into<axum::body::Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

pub fn said(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

pub fn tool(name: &str) -> Value {
    json!({ "name": name, "description": format!("Does {name}."), "inputSchema": { "type": "object" } })
}

pub fn read_only(name: &str) -> Value {
    let mut tool = tool(name);
    tool["annotations"] = json!({ "readOnlyHint": true });
    tool
}
