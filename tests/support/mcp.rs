use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Agent, Operator, eventually, http, text, within};

/// A bare MCP client with one session. No message that it gets may hold a known secret.
#[derive(Clone)]
pub struct Mcp {
    /// Change it to carry the session to another node.
    pub url: String,
    pub session: Option<String>,
    /// The result of `initialize`.
    pub server: Value,
    agent: Agent,
    revision: String,
    http: reqwest::Client,
    ids: Arc<AtomicU64>,
}

/// A request in flight, or the GET stream. Dropping it drops its connection.
pub struct Call {
    /// The JSON-RPC id.
    pub id: Value,
    /// The notifications that were passed over on the way to a card or the response.
    pub notifications: Vec<Value>,
    agent: Agent,
    messages: mpsc::UnboundedReceiver<Value>,
    _reader: JoinSet<()>,
}

/// An `elicitation/create` request.
#[derive(Clone, Debug)]
pub struct Card {
    pub id: Value,
    pub message: String,
    pub params: Value,
}

/// A tool's result.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub is_error: bool,
    /// The first block, parsed.
    pub json: Value,
    /// The second block.
    pub note: Option<String>,
}

/// What `awaiting_approval` says.
#[derive(Clone, Debug)]
pub struct Awaiting {
    pub id: String,
    pub kind: String,
    pub url: String,
}

impl Mcp {
    /// Initializes a session.
    pub async fn connect(agent: &Agent, revision: &str, capabilities: Value) -> Self {
        let url = agent.mcp_url.clone();
        let agent = agent.clone();
        let revision = revision.to_owned();
        let mut mcp =
            Self { url, session: None, server: Value::Null, agent, revision, http: http(), ids: Arc::default() };
        let client = json!({ "name": "test", "version": "1" });
        let params = json!({ "protocolVersion": mcp.revision, "capabilities": capabilities, "clientInfo": client });
        let response =
            mcp.post(json!({ "jsonrpc": "2.0", "id": "start", "method": "initialize", "params": params })).await;
        mcp.session = response.headers().get("mcp-session-id").map(|id| id.to_str().unwrap().to_owned());
        mcp.server = mcp.follow(json!("start"), async { Ok(response) }).response().await["result"].take();
        mcp.notify("notifications/initialized", json!({})).await;
        mcp
    }

    /// Calls a tool and waits for its result.
    pub async fn call(&self, tool: &str, arguments: Value) -> Outcome {
        self.start(tool, arguments).outcome().await
    }

    /// Waits for the outcome of a call that has been answered.
    pub async fn result_of(&self, ask: &Awaiting) -> Outcome {
        eventually("the call's result", async || {
            let outcome = self.call("run_tool", json!({ "pendingActionId": ask.id })).await;
            (!matches!(outcome.json["state"].as_str(), Some("queued" | "running"))).then_some(outcome)
        })
        .await
    }

    /// Has the owner approve a call, and waits for its outcome.
    pub async fn approved(&self, owner: &Operator, ask: &Awaiting) -> Outcome {
        owner.answer(&ask.id, true).await;
        self.result_of(ask).await
    }

    /// Starts a call, which goes on while the test does something else.
    pub fn start(&self, tool: &str, arguments: Value) -> Call {
        self.start_request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// The entries of `tools/list`.
    pub async fn tools(&self) -> Vec<Value> {
        let response = self.start_request("tools/list", json!({})).response().await;
        response["result"]["tools"].as_array().unwrap_or_else(|| panic!("no tools in {response}")).clone()
    }

    /// The names in `tools/list`.
    pub async fn tool_names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| text(&tool["name"])).collect()
    }

    /// Replies to a card with `accept`, `decline` or `cancel`. An `accept` takes as long as the quickest person would.
    pub async fn press(&self, card: &Card, action: &str) {
        if action == "accept" {
            tokio::time::sleep(std::time::Duration::from_millis(1010)).await;
        }
        self.press_at_once(card, action).await;
    }

    pub async fn press_at_once(&self, card: &Card, action: &str) {
        let reply = json!({ "jsonrpc": "2.0", "id": card.id, "result": { "action": action, "content": {} } });
        assert_eq!(self.post(reply).await.status(), 202);
    }

    pub async fn cancel(&self, call: &Call) {
        self.notify("notifications/cancelled", json!({ "requestId": call.id })).await;
    }

    /// Opens the GET stream.
    pub async fn listen(&self) -> Call {
        let response = self.http(Method::GET).send().await.unwrap();
        assert_eq!(response.status(), 200);
        self.follow(Value::Null, async { Ok(response) })
    }

    pub fn start_request(&self, method: &str, params: Value) -> Call {
        let id = json!(self.ids.fetch_add(1, Ordering::Relaxed));
        let message = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.follow(id, self.http(Method::POST).json(&message).send())
    }

    pub async fn notify(&self, method: &str, params: Value) {
        assert_eq!(self.post(json!({ "jsonrpc": "2.0", "method": method, "params": params })).await.status(), 202);
    }

    /// Posts any message, and leaves the response to the caller.
    pub async fn post(&self, message: Value) -> reqwest::Response {
        self.http(Method::POST).json(&message).send().await.unwrap()
    }

    /// A request with this session's headers.
    pub fn http(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, &self.url).bearer_auth(&self.agent.token);
        let request = request.header("accept", "application/json, text/event-stream");
        match &self.session {
            Some(session) => request.header("mcp-session-id", session).header("mcp-protocol-version", &self.revision),
            None => request,
        }
    }

    fn follow(
        &self,
        id: Value,
        sent: impl Future<Output = reqwest::Result<reqwest::Response>> + Send + 'static,
    ) -> Call {
        let (sender, messages) = mpsc::unbounded_channel();
        let mut reader = JoinSet::new();
        reader.spawn(async move {
            // A cut connection shows as the end of the messages.
            if let Ok(response) = sent.await {
                read_messages(response, &sender).await.ok();
            }
        });
        Call { id, notifications: Vec::new(), agent: self.agent.clone(), messages, _reader: reader }
    }
}

impl Call {
    /// The next message of any kind, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Option<Value> {
        let message = within("an MCP message", self.messages.recv()).await?;
        self.agent.secrets.assert_absent("an MCP message", message.to_string().as_bytes());
        Some(message)
    }

    /// The card that has to come next.
    pub async fn card(&mut self) -> Card {
        let mut card = self.next_with_id().await;
        assert_eq!(card["method"], "elicitation/create", "expected a card, got {card}");
        Card { id: card["id"].take(), message: text(&card["params"]["message"]), params: card["params"].take() }
    }

    /// The JSON-RPC response that has to come next.
    pub async fn response(&mut self) -> Value {
        let response = self.next_with_id().await;
        assert!(response.get("method").is_none(), "expected a response, got {response}");
        response
    }

    /// The tool's result, which has to come next.
    pub async fn outcome(&mut self) -> Outcome {
        let response = self.response().await;
        let block = |index: usize| response["result"]["content"][index]["text"].as_str();
        let json = serde_json::from_str(block(0).unwrap_or_else(|| panic!("expected a result, got {response}")));
        let is_error = response["result"]["isError"] == true;
        Outcome { is_error, json: json.unwrap(), note: block(1).map(str::to_owned) }
    }

    async fn next_with_id(&mut self) -> Value {
        loop {
            let message = self.next().await.expect("the stream ended early");
            if message.get("id").is_some() || message.get("method").is_none() {
                return message;
            }
            self.notifications.push(message);
        }
    }
}

impl Outcome {
    /// The value of a call that has to have run.
    #[track_caller]
    pub fn value(self) -> Value {
        let held = matches!(self.json["status"].as_str(), Some("awaiting_approval" | "declined"));
        assert!(!self.is_error && !held, "expected a value, got {}", self.json);
        self.json
    }

    /// The ask of a call that has to be waiting.
    #[track_caller]
    pub fn awaiting(self) -> Awaiting {
        let json = self.with_status("awaiting_approval", false);
        Awaiting { id: text(&json["pendingActionId"]), kind: text(&json["kind"]), url: text(&json["url"]) }
    }

    /// The JSON of a call that has to have been declined.
    #[track_caller]
    pub fn declined(self) -> Value {
        self.with_status("declined", false)
    }

    /// The JSON of a call that has to have failed for this reason.
    #[track_caller]
    pub fn failed(self, reason: &str) -> Value {
        let json = self.with_status("failed", true);
        assert_eq!(json["reason"], reason, "{json}");
        json
    }

    #[track_caller]
    fn with_status(self, status: &str, is_error: bool) -> Value {
        assert!(self.json["status"] == status && self.is_error == is_error, "expected {status}, got {self:?}");
        self.json
    }
}

/// Passes on a JSON body, or each event of a stream. A body that is no JSON becomes `{httpStatus, body}`.
async fn read_messages(mut response: reqwest::Response, to: &mpsc::UnboundedSender<Value>) -> reqwest::Result<()> {
    let status = response.status().as_u16();
    let pass = |body: &str| {
        to.send(serde_json::from_str(body).unwrap_or_else(|_| json!({ "httpStatus": status, "body": body }))).ok();
    };
    if !response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        pass(&response.text().await?);
        return Ok(());
    }
    let mut unread = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        unread.extend_from_slice(&chunk);
        while let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
            let line = String::from_utf8(unread.drain(..=end).collect()).unwrap();
            line.strip_prefix("data:").map(str::trim).filter(|data| !data.is_empty()).map(pass);
        }
    }
    Ok(())
}
