//! Connecting a vendor by its name.

mod caldav;
mod connecting;
mod starter_tools;
mod test_requests;

use crate::console::Session;
use crate::support::*;

/// A server with an agent, and a stand-in for any vendor.
struct Bench {
    server: Server,
    vendor: Vendor,
    mcp: Mcp,
}

impl Bench {
    async fn open() -> Self {
        let server = Server::start().await;
        let mcp = server.agent("other").await.connect().await;
        Self { server, vendor: Vendor::start().await, mcp }
    }

    /// Connects a recipe to the stand-in, with a bearer token in place of its own scheme.
    async fn connect(&self, recipe: &str) -> Connection {
        let secrets = json!({ "token": graft_storage::random_token("key_") });
        let fields = json!({ "vendor": recipe, "recipe": recipe, "primaryHost": self.vendor.url, "scheme": "bearer", "secrets": secrets });
        self.server.connection_with(fields).await
    }

    async fn run(&self, tool: &str, input: Value) -> Outcome {
        let (vendor, name) = tool.split_once("__").unwrap();
        self.mcp.call("run_tool", json!({ "vendor": vendor, "name": name, "input": input })).await
    }

    /// Calls a tool that has to ask, approves it and gives its result.
    async fn approved(&self, tool: &str, input: Value) -> Value {
        let ask = self.run(tool, input).await.awaiting();
        self.mcp.approved(&self.server, &ask).await.value()
    }

    async fn health(&self, id: &str) -> Value {
        self.server.get(&format!("/connections/{id}")).await.ok()["health"].clone()
    }
}
