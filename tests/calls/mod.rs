//! Calls as records: a yes sends exactly what was shown, once, and its result is kept.

mod activity;
mod answers;
mod previews;
mod queue;
mod results;

use crate::support::*;

const SAY: &str = "acme__say";

/// One agent with the tool `acme__say`, which posts its input to `/notes`.
struct Office {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Office {
    async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(settings: ServerBuilder) -> Self {
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        server.tool(&connection, "say", &module("POST", "/notes"), &[&agent]).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    async fn tool(&self, name: &str, body: &str) {
        let source = format!("export default async function (input: Input, ctx: Context) {{\n{body}\n}}");
        self.server.tool(&self.connection, name, &source, &[&self.agent]).await;
    }

    async fn say(&self, n: u32) -> Outcome {
        self.mcp.call(SAY, json!({ "n": n })).await
    }

    /// Makes a call with each number, and gives their asks.
    async fn ask(&self, numbers: impl IntoIterator<Item = u32>) -> Vec<String> {
        let mut asks = Vec::new();
        for n in numbers {
            asks.push(self.say(n).await.awaiting().id);
        }
        asks
    }

    async fn approve_once(&self, asks: &[String]) {
        self.server.answer_with(&asks[0], json!({ "allow": true, "once": true, "also": asks[1..] })).await.ok();
    }

    async fn collect(&self, ask: &str) -> Outcome {
        self.mcp.call("run_tool", json!({ "pendingActionId": ask })).await
    }

    async fn pending(&self) -> Vec<Value> {
        self.mcp.call("list_pending", json!({})).await.value()["items"].as_array().unwrap().clone()
    }

    /// Waits until this many runs have stored their end, without collecting any.
    async fn runs(&self, count: usize) -> Vec<Value> {
        eventually("the runs to end", async || {
            let mut rows = self.server.list("/activity?kind=run").await;
            rows.retain(|row| row["dryRun"] == false && !row["durationMs"].is_null());
            (rows.len() >= count).then_some(rows)
        })
        .await
    }

    fn approval(&self, tool: &str) -> String {
        format!("/agents/{}/approvals/{tool}", self.agent.id)
    }

    /// The numbers that the vendor got, in order.
    fn sent(&self) -> Vec<u64> {
        self.vendor.writes().iter().map(|write| write.json()["n"].as_u64().unwrap()).collect()
    }
}

const NOTHING: [u64; 0] = [];
