//! The MCP endpoint, as clients meet it.

mod cards;
mod clients;
mod conformance;
mod limits;
mod nodes;
mod sessions;
mod stateless;
mod tools;

use std::time::Duration;

use crate::support::*;

/// A server and a vendor, and an agent with cards on that has three tools.
pub struct Shop {
    pub server: Server,
    pub vendor: Vendor,
    pub agent: Agent,
    pub connection: Connection,
}

impl Shop {
    pub async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    pub async fn on(server: ServerBuilder) -> Self {
        let server = server.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("hermes").await;
        let connection = server.connection("acme", &vendor.url).await;
        for (name, method) in [("list", "GET"), ("create", "POST"), ("delete", "DELETE")] {
            server.tool(&connection, name, &module(method, "/orders"), &[&agent]).await;
        }
        Self { server, vendor, agent, connection }
    }

    pub async fn ask(&self, id: &str) -> Value {
        self.server.get(&format!("/asks/{id}")).await.ok()
    }

    pub async fn set_cards(&self, cards: &str) {
        self.server.patch(&format!("/agents/{}", self.agent.id), json!({ "cards": cards })).await.ok();
    }
}

/// Waits until a decline counts as a person's.
pub async fn think() {
    tokio::time::sleep(Duration::from_millis(2050)).await;
}

/// A response that streams, read an event at a time.
pub struct Events(reqwest::Response, String);

impl Events {
    pub fn of(response: reqwest::Response) -> Self {
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        assert_eq!(response.headers()["x-accel-buffering"], "no");
        Self(response, String::new())
    }

    /// The next event's `id` and message, or `None` at the end. A comment is no event.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        loop {
            while let Some((event, rest)) = self.1.clone().split_once("\n\n") {
                self.1 = rest.to_owned();
                let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
                if !event.starts_with(':') {
                    let message = field("data:").map_or(Value::Null, |data| serde_json::from_str(data).unwrap());
                    return Some((field("id:").unwrap_or_default().to_owned(), message));
                }
            }
            self.1 += &String::from_utf8_lossy(&within("an event", self.0.chunk()).await.ok()??);
        }
    }
}

/// The JSON in a result's first block.
pub fn first_block(response: &Value) -> Value {
    serde_json::from_str(&text(&response["result"]["content"][0]["text"])).unwrap()
}

/// A `tools/call` message.
pub fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
}

/// A request of 2026-07-28, which says all about its client itself.
pub fn stateless(url: &str, token: &str, method: &str, mut params: Value, forms: bool) -> reqwest::RequestBuilder {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": if forms { json!({ "elicitation": { "form": {} } }) } else { json!({}) },
    });
    let mut request = http().post(url).bearer_auth(token).header("accept", "application/json, text/event-stream");
    if let Some(name) = params["name"].as_str() {
        request = request.header("mcp-name", name);
    }
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method).json(&message)
}
