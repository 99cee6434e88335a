//! Each limit refuses and names itself while the server has little memory, and one agent cannot starve another.
//!
//! The exact edges are tested beside each limit. Here the input is far past them, or has no end.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use futures_util::future::join_all;
use futures_util::stream::{self, FuturesUnordered, StreamExt as _};

use crate::support::*;

struct Shop {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Shop {
    async fn open() -> Self {
        // Threads' stacks count against the cap, so their number must not follow the machine's cores.
        let settings = Server::builder().env("TOKIO_WORKER_THREADS", 2).env("GRAFT_RUN_TIMEOUT_SECONDS", 300);
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        #[cfg(target_os = "linux")]
        cap_memory(&server);
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        server.approve_build(&agent, &connection).await;
        server.tool(&connection, "list", &module("GET", "/orders"), &[&agent]).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    /// Publishes a tool whose function has this body.
    async fn tool(&self, name: &str, body: &str) {
        let source = format!("export default async function (input: Input, ctx: Context) {{\n{body}\n}}");
        self.server.tool(&self.connection, name, &source, &[&self.agent]).await;
    }

    async fn another_agent(&self) -> Mcp {
        self.server.agent("openclaw").await.connect().await
    }

    async fn still_serves(&self) {
        self.mcp.call("acme__list", json!({})).await.value();
    }
}

#[cfg(target_os = "linux")]
fn cap_memory(server: &Server) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let cap = Rlimit { current: Some(MEMORY_CAP), maximum: Some(MEMORY_CAP) };
    prlimit(Pid::from_raw(server.pid().try_into().unwrap()), Resource::Data, cap).unwrap();
}

#[cfg(target_os = "linux")]
const MEMORY_CAP: u64 = 256 << 20;

fn endless() -> Body {
    Body::from_stream(stream::repeat(Ok::<_, Infallible>(Bytes::from(vec![b' '; 1 << 16]))))
}

#[track_caller]
fn assert_names(refusal: &Value, limit: &str) {
    assert!(refusal.to_string().contains(limit), "{limit:?} is not named in {refusal}");
}

#[tokio::test]
async fn requests_that_together_outweigh_the_memory_are_each_refused() {
    let shop = Shop::open().await;
    let call = |arguments: String| {
        let params = format!(r#"{{"name":"acme__list","arguments":{{"a":{arguments}}}}}"#);
        Bytes::from(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#))
    };
    let send = async |body: &Bytes| {
        let request = shop.mcp.http(reqwest::Method::POST).header("content-type", "application/json");
        request.body(body.clone()).send().await.unwrap().json::<Value>().await.unwrap()
    };
    let large = call(format!("\"{}\"", "x".repeat(24 << 20)));
    for refusal in join_all((0..12).map(|_| send(&large))).await {
        assert_names(&refusal["error"]["message"], "4 MiB");
    }
    assert_names(&send(&call("[".repeat(1 << 20) + &"]".repeat(1 << 20))).await["error"]["message"], "64");
    shop.still_serves().await;
}

#[tokio::test]
async fn a_flood_of_large_calls_is_refused_while_small_ones_and_another_agents_go_on() {
    let shop = Shop::open().await;
    shop.vendor.on_async("GET", "/stalls", |_| std::future::pending::<()>());
    shop.tool("stall", "return ctx.fetch('/stalls');").await;
    let input = json!({ "text": "x".repeat((4 << 20) - 200) });
    let params = json!({ "name": "acme__stall", "arguments": input });
    let body = Bytes::from(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string());
    let send = || {
        let request = shop.mcp.http(reqwest::Method::POST).header("content-type", "application/json");
        request.body(body.clone()).send()
    };
    let _held = [(); 4].map(|()| shop.mcp.start("acme__stall", input.clone()));
    eventually("4 runs", async || (shop.vendor.requests().len() == 4).then_some(())).await;

    for refusal in within("the refusals", join_all((0..80).map(|_| send()))).await {
        assert_names(&refusal.unwrap().json::<Value>().await.unwrap()["error"]["message"], "16 MiB");
    }
    shop.still_serves().await;
    let large = json!({ "vendor": "acme", "name": "list", "input": { "text": "x".repeat(1 << 20) } });
    shop.another_agent().await.call("run_tool", large).await.value();
}

#[tokio::test]
async fn a_module_of_too_many_bytes_or_files_is_refused() {
    let shop = Shop::open().await;
    let file = |path: String, content: &str| json!({ "path": path, "content": content });
    let many: Vec<_> = (0..5_000).map(|n| file(format!("f{n}.ts"), "")).collect();
    for files in [vec![file("index.ts".into(), &"(".repeat(3 << 20))], many] {
        let report = shop.mcp.call("check_tool", json!({ "files": files })).await.json;
        assert_names(&report["refusals"], "1 MiB in 64 files");
    }
}

#[tokio::test]
async fn a_vendor_body_is_bounded_each_way() {
    let shop = Shop::open().await;
    shop.vendor.on("GET", "/endless", |_| (axum::http::StatusCode::BAD_GATEWAY, endless()));
    shop.tool("download", "return ctx.fetch('/endless');").await;
    assert_names(&shop.mcp.call("acme__download", json!({})).await.failed("too_large"), "10 MiB");

    shop.tool("upload", "return ctx.fetch('/files', { method: 'PUT', body: new Uint8Array(30 << 20) });").await;
    shop.server.put(&format!("/agents/{}/approvals/acme__upload", shop.agent.id), json!({})).await.ok();
    assert_names(&shop.mcp.call("acme__upload", json!({})).await.failed("too_large"), "10 MiB");
    assert_eq!(shop.vendor.writes().len(), 0);
    shop.still_serves().await;
}

#[tokio::test]
async fn a_run_makes_two_hundred_requests_and_no_more() {
    let shop = Shop::open().await;
    shop.tool("pages", "for (;;) await ctx.fetch('/next');").await;
    assert_names(&shop.mcp.call("acme__pages", json!({})).await.failed("rate_limited"), "200 vendor requests");
    assert_eq!(shop.vendor.requests().len(), 200);
}

#[tokio::test]
async fn an_openapi_document_without_an_end_is_refused() {
    let shop = Shop::open().await;
    shop.vendor.on("GET", "/openapi.json", |_| endless());
    let import = json!({ "connectionId": shop.connection.id, "url": format!("{}/openapi.json", shop.vendor.url) });
    assert_names(&shop.mcp.call("import_openapi", import).await.failed("too_large"), "64 MiB");
    shop.still_serves().await;
}

#[tokio::test]
async fn an_agent_with_a_thousand_open_asks_gets_no_more_and_another_still_asks() {
    let shop = Shop::open().await;
    let propose = async |mcp: &Mcp, n: u32| {
        let proposal = json!({ "vendor": format!("v{n}"), "primaryHost": shop.vendor.url, "scheme": "bearer" });
        mcp.call("request_connection", proposal).await
    };
    let first = propose(&shop.mcp, 0).await.awaiting();
    for n in 1..1000 {
        propose(&shop.mcp, n).await.awaiting();
    }
    assert_names(&propose(&shop.mcp, 1000).await.failed("rate_limited"), "1000 open asks");
    assert_eq!(propose(&shop.mcp, 0).await.awaiting().id, first.id);
    propose(&shop.another_agent().await, 1000).await.awaiting();

    shop.server.answer(&first.id, false).await;
    propose(&shop.mcp, 1000).await.awaiting();
}

#[tokio::test]
async fn a_flood_is_refused_past_32_calls_while_another_agent_asks_and_writes() {
    let shop = Shop::open().await;
    shop.vendor.on_async("GET", "/stalls", |_| std::future::pending::<()>());
    shop.tool("stall", "return ctx.fetch('/stalls');").await;
    shop.tool("create", "return ctx.fetch('/orders', { method: 'POST' });").await;
    let call = async || shop.mcp.call("acme__stall", json!({})).await;
    let mut flood: FuturesUnordered<_> = (0..120).map(|_| call()).collect();
    for _ in 32..120 {
        assert_names(&flood.next().await.unwrap().failed("rate_limited"), "32 calls in flight");
    }
    eventually("32 runs", async || (shop.vendor.requests().len() == 32).then_some(())).await;

    let other = shop.another_agent().await;
    let served = async {
        let create = json!({ "vendor": "acme", "name": "create" });
        shop.server.answer(&other.call("run_tool", create.clone()).await.awaiting().id, true).await;
        other.call("run_tool", create).await.value();
    };
    let knock = async || loop {
        call().await.failed("rate_limited");
    };
    tokio::select! {
        () = served => assert_eq!(shop.vendor.writes().len(), 1),
        _ = join_all((0..8).map(|_| knock())) => unreachable!(),
    }
}
