//! What reaches the agent and the vendor is whole, or the call says why it is not.

mod arguments;
mod bodies;
mod headers;
mod options;
mod writes;

use axum::http::StatusCode;

use crate::support::*;

/// An agent whose tools run without a wait, and their vendor.
struct Fixture {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Fixture {
    async fn start() -> Self {
        let server = Server::start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    /// Publishes `acme__tool` with this as the body of its function, and approves it if it writes.
    async fn publish(&self, body: &str, schema: Value) {
        let source = format!("export default async function (input: Input, ctx: Context) {{\n{body}\n}}");
        let tool = json!({
            "vendor": "acme",
            "name": "tool",
            "description": "A tool.",
            "inputSchema": schema,
            "files": [{ "path": "index.ts", "content": source }],
            "connectionId": self.connection.id,
            "promoteFor": [self.agent.id],
        });
        self.server.post("/tools", tool).await.ok();
        if body.contains("method") {
            let approval = format!("/agents/{}/approvals/acme__tool", self.agent.id);
            self.server.put(&approval, json!({})).await.ok();
        }
    }

    async fn call(&self, input: Value) -> Outcome {
        self.mcp.call("acme__tool", input).await
    }

    async fn run(&self, body: &str) -> Outcome {
        self.publish(body, json!({ "type": "object" })).await;
        self.call(json!({})).await
    }

    /// Makes the vendor answer a path, whatever the method.
    fn serve(&self, path: &str, status: u16, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let headers: axum::http::HeaderMap = headers.collect();
        let body = body.into();
        self.vendor.on("*", path, move |_| {
            (StatusCode::from_u16(status).unwrap(), headers.clone(), axum::body::Body::from(body.clone()))
        });
    }
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}
