//! Remote MCP servers as connections.

mod calls;
mod changes;
mod connecting;
mod peers;
mod results;
mod sign_in;
mod stand_in;

use self::stand_in::*;
use crate::console::Session;
use crate::support::*;

/// Graft with an agent, and a stand-in MCP server that has the tools `look`, which is marked read-only, and `post`.
struct Desk {
    server: Server,
    upstream: StandIn,
    agent: Agent,
    mcp: Mcp,
}

impl Desk {
    async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let agent = server.agent("other").await;
        let mcp = agent.connect().await;
        Self { server, upstream: StandIn::start().await, agent, mcp }
    }

    /// Opens a desk whose stand-in is connected as `up`, with its marks trusted.
    async fn trusting() -> (Self, Connection) {
        let desk = Self::open().await;
        let connection = desk.connect(json!({ "trustHints": true })).await;
        (desk, connection)
    }

    /// Connects the stand-in as `up` with a bearer token, or as these fields say, and waits for its tools.
    async fn connect(&self, changes: Value) -> Connection {
        let secrets = json!({ "token": graft_storage::random_token("key_") });
        let mut body = json!({ "vendor": "up", "mcpUrl": self.upstream.url(), "scheme": "bearer", "secrets": secrets });
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let connection = self.server.connection_with(body).await;
        self.refresh(&connection.id).await;
        connection
    }

    async fn refresh(&self, connection: &str) {
        let tested = self.server.post(&format!("/connections/{connection}/test"), json!({})).await.ok();
        assert_eq!(tested["ok"], true, "{tested}");
    }

    async fn listed(&self, connection: &str) -> Value {
        self.server.get(&format!("/connections/{connection}/tools")).await.ok()
    }

    /// Each of a connection's tools as its name, its version and its label.
    async fn tools(&self, connection: &str) -> Vec<String> {
        let row = |tool: &Value| format!("{} v{} {}", text(&tool["tool"]), tool["version"], text(&tool["label"]));
        self.listed(connection).await["tools"].as_array().unwrap().iter().map(row).collect()
    }

    async fn call(&self, tool: &str) -> Outcome {
        self.mcp.call(tool, json!({})).await
    }

    async fn say_yes_ahead(&self, tool: &str) {
        self.server.put(&format!("/agents/{}/approvals/{tool}", self.agent.id), json!({})).await.ok();
    }

    async fn page(&self, path: &str) -> crate::console::Page {
        Session::of(&self.server).await.get(path).await
    }
}
