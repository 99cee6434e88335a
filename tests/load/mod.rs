//! Limits, fairness and health under load.

mod fairness;
mod health;
mod memory;
mod pgbouncer;
mod quotes;
mod search;
mod sockets;
mod streams;

use std::path::Path;

use sqlx::{AssertSqlSafe, Connection as _, Executor as _, SqliteConnection};
use tokio_util::sync::CancellationToken;

use crate::support::*;

struct Shop {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Shop {
    /// Its agent has `acme__list`.
    async fn open(settings: ServerBuilder) -> Self {
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        server.tool(&connection, "list", &module("GET", "/orders"), &[&agent]).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    /// Publishes a tool whose function has this body.
    async fn tool(&self, name: &str, body: &str) {
        let source = format!("export default async function (input: Input, ctx: Context) {{\n{body}\n}}");
        self.server.tool(&self.connection, name, &source, &[&self.agent]).await;
    }

    /// Publishes `acme__hold`, whose read the vendor answers once the token is cancelled.
    async fn holding_tool(&self) -> CancellationToken {
        let release = CancellationToken::new();
        let released = release.clone();
        self.vendor.on_async("GET", "/held", move |_| released.clone().cancelled_owned());
        self.tool("hold", "return ctx.fetch('/held');").await;
        release
    }

    async fn approve(&self, tool: &str) {
        self.server.put(&format!("/agents/{}/approvals/{tool}", self.agent.id), json!({})).await.ok();
    }

    async fn another_agent(&self) -> Mcp {
        self.server.agent("other").await.connect().await
    }

    async fn vendor_has_seen(&self, count: usize) {
        eventually(&format!("{count} requests"), async || (self.vendor.requests().len() >= count).then_some(())).await;
    }
}

/// Settings for a server that `constrained.sh` starts.
fn constrained() -> ServerBuilder {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/load/constrained.sh");
    Server::builder().program(script).env("TEST_PROGRAM", env!("CARGO_BIN_EXE_graft"))
}

#[cfg(target_os = "linux")]
pub fn limit(server: &Server, resource: rustix::process::Resource, most: Option<u64>) {
    use rustix::process::{Pid, Rlimit, prlimit};
    let limit = Rlimit { current: most, maximum: None };
    prlimit(Pid::from_raw(server.pid().try_into().unwrap()), resource, limit).unwrap();
}

/// Restarts the server with `count` more tools, which are copies of one, spread over the vendors of its connections.
/// They can be found but not run.
pub async fn add_copies_of_a_tool(server: &mut Server, vendors: &[Connection], count: usize) {
    server.stop().await;
    let url = format!("sqlite://{}", server.data_dir().join("graft.db").display());
    let mut database = SqliteConnection::connect(&url).await.unwrap();
    let mut script = "BEGIN; CREATE TEMP TABLE model AS SELECT t.person_id, v.record
        FROM tools t JOIN versions v ON v.tool_id = t.id LIMIT 1;"
        .to_owned();
    let verbs = ["list", "create", "update", "delete", "get"];
    let nouns = ["invoice", "customer", "ticket", "event", "message", "refund", "project"];
    for (n, Connection { id: connection, vendor, .. }) in (0..count).zip(vendors.iter().cycle()) {
        let id = graft_storage::ToolId::generate();
        let name = format!("{}_{}_n{n}", verbs[n % verbs.len()], nouns[n % nouns.len()]);
        let key = graft_storage::tool_key(&graft_storage::wire_name(vendor, &name));
        script += &format!(
            "INSERT INTO tools (id, person_id, tool_key, vendor, name, connection_id, pointer)
                SELECT '{id}', person_id, '{key}', '{vendor}', '{name}', '{connection}', 1 FROM model;
            INSERT INTO versions (tool_id, number, record) SELECT '{id}', 1, record FROM model;"
        );
    }
    database.execute(AssertSqlSafe(script + "COMMIT")).await.unwrap();
    database.close().await.unwrap();
    server.restart().await;
}
