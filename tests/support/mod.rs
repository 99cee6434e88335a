//! What the tests share: the server, its clients, and the peers around it.
//!
//! ```ignore
//! let (server, vendor) = (Server::start().await, Vendor::start().await);
//! let agent = server.agent("other").await;
//! let connection = server.connection("acme", &vendor.url).await;
//! server.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
//!
//! let mcp = agent.connect().await;
//! let ask = mcp.call("acme__create", json!({})).await.awaiting();
//! server.answer(&ask.id, true).await;
//! mcp.call("acme__create", json!({})).await.value();
//! assert_eq!(vendor.writes().len(), 1);
//! ```
#![allow(dead_code, unused_imports, reason = "no one test needs all of it")]

mod browser;
mod certificate;
mod gitea;
mod harness;
mod mcp;
mod oauth;
mod operator;
mod postgres;
mod process;
mod secrets;
mod server;
mod vendor;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use browser::Browser;
pub use certificate::self_signed_certificate;
pub use gitea::Gitea;
pub use harness::{Driver, Transcript};
pub use mcp::{Awaiting, Call, Card, Mcp, Outcome};
pub use oauth::{OAuthClient, Tokens};
pub use operator::{Agent, Connection, Operator, Reply};
pub use process::Process;
pub use serde_json::{Value, json};
pub use server::{ADMIN_EMAIL, PASSWORD, Server, ServerBuilder, graft};
pub use vendor::{Recorded, Vendor};

/// How long a test waits for what should take a moment. It is long, for loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Tries `look` until it finds something. `what` ends the sentence "timed out waiting for".
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    within(what, async {
        loop {
            match look().await {
                Some(found) => break found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    })
    .await
}

/// Awaits `future` for no longer than [`PATIENCE`].
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("timed out waiting for {what}"))
}

/// An HTTP client that follows no redirect and uses no proxy.
pub fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

/// A module that makes one request and returns the reply. A write sends the input as JSON.
pub fn module(method: &str, path: &str) -> String {
    let body = match method {
        "GET" | "HEAD" => "",
        _ => r#", headers: { "content-type": "application/json" }, body: JSON.stringify(input)"#,
    };
    let call = format!("ctx.fetch({path:?}, {{ method: {method:?}{body} }})");
    format!("export default async function (input: Input, ctx: Context) {{\n  return {call};\n}}\n")
}

/// A path under `GRAFT_TEST_PEERS`, which has to exist.
pub fn peer(path: &str) -> PathBuf {
    let peers = std::env::var_os("GRAFT_TEST_PEERS").expect("set GRAFT_TEST_PEERS to tests/peers/install.sh's folder");
    let path = Path::new(&peers).join(path);
    assert!(path.exists(), "{} is missing: run tests/peers/install.sh", path.display());
    path
}

/// A file in `tests/peers`.
pub fn script(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers").join(path)
}

/// A loopback port that was free a moment ago, for a program that cannot listen on port 0.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The string that a JSON value has to be.
#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("expected a string, found {value}")).to_owned()
}
