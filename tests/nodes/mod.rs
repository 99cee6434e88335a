//! Two nodes on one PostgreSQL and one toolbox folder, behind nginx.

mod answers;
mod cable;
mod failures;
mod leases;
mod nginx;
mod streams;

use self::nginx::Nginx;
use crate::support::*;

/// The nodes, with an agent that has `acme__create` and `acme__list`.
struct Cluster {
    nginx: Nginx,
    a: Server,
    b: Server,
    /// The admin, through nginx.
    owner: Operator,
    /// Its `mcp_url` is nginx's.
    agent: Agent,
    vendor: Vendor,
    connection: Connection,
}

impl Cluster {
    async fn start(settings: ServerBuilder) -> Self {
        let settings = settings.postgres();
        Self::of(settings.clone(), settings).await
    }

    /// The nodes start at the same time, on an empty database.
    async fn of(a: ServerBuilder, b: ServerBuilder) -> Self {
        // Held while the nodes start, so that no other test is given the port.
        let reserved = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = reserved.local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        let (a, b) = tokio::join!(a.env("GRAFT_PUBLIC_URL", &url).start(), b.env("GRAFT_PUBLIC_URL", &url).start());
        drop(reserved);
        let nginx = Nginx::start(port, [&a.url, &b.url]).await;
        let vendor = Vendor::start().await;
        let mut owner = Operator::clone(&a);
        owner.url = url;
        let agent = owner.agent("hermes").await;
        let connection = owner.connection("acme", &vendor.url).await;
        owner.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
        owner.tool(&connection, "list", &module("GET", "/orders"), &[&agent]).await;
        Self { nginx, a, b, owner, agent, vendor, connection }
    }

    /// One session without cards, as seen by `a` and by `b`.
    async fn session(&self) -> (Mcp, Mcp) {
        let mcp = self.agent.connect().await;
        (on(&self.a, &mcp), on(&self.b, &mcp))
    }

    fn approval(&self) -> String {
        format!("/agents/{}/approvals/{CREATE}", self.agent.id)
    }
}

/// The same session, straight to one node.
fn on(node: &Server, mcp: &Mcp) -> Mcp {
    let mut mcp = mcp.clone();
    mcp.url = format!("{}/mcp", node.url);
    mcp
}

/// Starts a call of `acme__create`, and returns once it waits for its answer.
async fn waiting(mcp: &Mcp, input: Value) -> Call {
    let params = json!({ "name": CREATE, "arguments": input, "_meta": { "progressToken": 1 } });
    let mut call = mcp.start_request("tools/call", params);
    assert_eq!(call.next().await.unwrap()["method"], "notifications/progress");
    call
}

const CREATE: &str = "acme__create";
const LIST: &str = "acme__list";
