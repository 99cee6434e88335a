//! Several accounts at one vendor, and undoing mistakes.

mod cards;
mod choosing;
mod credentials;
mod deleting;
mod edits;
mod gitea;
mod replacing;

use crate::support::*;

const LIST: &str = "acme__list";
const ORDER: &str = "acme__order";

/// An agent with every connection in scope, and the account "Home" with a tool that reads and one that writes.
struct Owner {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    mcp: Mcp,
    home: Connection,
}

impl Owner {
    async fn start() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent_with(json!({ "name": "Helper" })).await;
        let home = account(&server, &vendor, "Home").await;
        server.tool(&home, "list", &module("GET", "/orders"), &[&agent]).await;
        server.tool(&home, "order", &module("POST", "/orders"), &[&agent]).await;
        Self { mcp: agent.connect().await, server, vendor, agent, home }
    }

    async fn account(&self, name: &str) -> Connection {
        account(&self.server, &self.vendor, name).await
    }

    async fn other_agent(&self, name: &str) -> (Agent, Mcp) {
        let agent = self.server.agent_with(json!({ "name": name })).await;
        let mcp = agent.connect().await;
        (agent, mcp)
    }

    async fn call(&self, tool: &str) -> Outcome {
        self.mcp.call(tool, json!({})).await
    }

    async fn collect(&self, ask: &str) -> Outcome {
        self.mcp.call("run_tool", json!({ "pendingActionId": ask })).await
    }

    /// Says yes ahead to `acme__order`, on the connection that the agent's call goes to.
    async fn say_yes(&self, agent: &Agent) {
        self.server.put(&format!("/agents/{}/approvals/{ORDER}", agent.id), json!({})).await.ok();
    }

    async fn revoke(&self, connection: &Connection) {
        self.server.post(&format!("/connections/{}/revoke", connection.id), json!({})).await.ok();
    }

    async fn edit(&self, connection: &Connection, fields: Value) -> Reply {
        self.server.patch(&format!("/connections/{}", connection.id), fields).await
    }

    async fn read(&self, kind: &str, id: &str) -> Value {
        self.server.get(&format!("/{kind}/{id}")).await.ok()
    }

    fn last_authorization(&self) -> String {
        self.vendor.requests().last().unwrap().header("authorization").unwrap().to_owned()
    }

    #[track_caller]
    fn assert_last_used(&self, connection: &Connection) {
        assert_eq!(self.last_authorization(), format!("Bearer {}", connection.key));
    }
}

async fn account(owner: &Operator, vendor: &Vendor, name: &str) -> Connection {
    let body = json!({
        "vendor": "acme",
        "displayName": name,
        "primaryHost": vendor.url,
        "scheme": "bearer",
        "secrets": { "token": new_key() },
    });
    owner.connection_with(body).await
}

fn new_key() -> String {
    graft_storage::random_token("key_")
}

/// `base` with the fields of `changes`.
fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

fn named(connection: &Connection, name: &str) -> Value {
    json!({ "connectionId": connection.id, "displayName": name })
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{text} lacks {words:?}");
}
