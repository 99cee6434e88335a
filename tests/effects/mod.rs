//! What a request does decides whether it asks, whatever its method is.

mod importing;
mod real_servers;
mod rules;

use crate::console::Session;
use crate::support::*;

/// A server with an agent.
struct Bench {
    server: Server,
    agent: Agent,
    mcp: Mcp,
}

impl Bench {
    async fn open() -> Self {
        let server = Server::start().await;
        let agent = server.agent("other").await;
        Self { mcp: agent.connect().await, server, agent }
    }

    async fn set_rules(&self, connection: &Connection, rules: &[(&str, &str, &str)]) {
        let rule =
            |(method, path, effect): &(&str, &str, &str)| json!({ "method": method, "path": path, "effect": effect });
        let effects: Vec<_> = rules.iter().map(rule).collect();
        self.server.patch(&format!("/connections/{}", connection.id), json!({ "effects": effects })).await.ok();
    }

    /// Publishes a tool that posts its input's `body` to its input's `path`.
    async fn poster(&self, connection: &Connection, name: &str, read_only: bool) -> Value {
        let source = r#"export default async function (input: Input, ctx: Context) {
            const headers = { "content-type": "application/json" };
            return ctx.fetch(input.path, { method: "POST", headers, body: JSON.stringify(input.body ?? {}) });
        }"#;
        let tool = json!({
            "vendor": connection.vendor,
            "name": name,
            "description": "Posts.",
            "inputSchema": { "type": "object" },
            "files": [{ "path": "index.ts", "content": source }],
            "connectionId": connection.id,
            "readOnly": read_only,
        });
        self.server.post("/tools", tool).await.ok()
    }

    async fn run(&self, connection: &Connection, name: &str, input: Value) -> Outcome {
        self.mcp.call("run_tool", json!({ "vendor": connection.vendor, "name": name, "input": input })).await
    }

    /// The label that an ask's card names.
    async fn label_of(&self, ask: &Awaiting) -> String {
        let page = Session::of(&self.server).await.get(&format!("/pending/{}", ask.id)).await;
        let is_destructive = page.words().contains("This tool can delete");
        if is_destructive { "destructive" } else { "write" }.to_owned()
    }
}
