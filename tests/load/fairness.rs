//! No agent, and no call that only waits, keeps another call from running.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn an_agent_runs_while_others_hold_every_shared_worker() {
    let shop = Shop::open(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 300)).await;
    let release = shop.holding_tool().await;
    let mut held = Vec::new();
    for _ in 0..5 {
        let other = shop.another_agent().await;
        held.extend((0..28).map(|_| other.start("run_tool", json!({ "name": "acme__hold" }))));
    }
    shop.vendor_has_seen(128 + 5).await;
    shop.mcp.call("acme__list", json!({})).await.value();
    assert_eq!(shop.vendor.requests().len(), 128 + 5 + 1);

    release.cancel();
    for call in &mut held {
        call.outcome().await.value();
    }
}

#[tokio::test]
async fn calls_that_wait_for_a_person_hold_no_place() {
    let shop = Shop::open(Server::builder().waiting()).await;
    shop.tool("create", "return ctx.fetch('/orders', { method: 'POST', body: JSON.stringify(input) });").await;
    let mut waiting = Vec::new();
    for round in 1..=3 {
        waiting.extend((0..14).map(|n| shop.mcp.start("acme__create", json!({ "round": round, "n": n }))));
        eventually("the asks", async || (shop.server.open_asks().await.len() == waiting.len()).then_some(())).await;
    }
    shop.mcp.call("acme__list", json!({})).await.value();

    for ask in shop.server.open_asks().await {
        shop.server.answer_with(&text(&ask["id"]), json!({ "allow": true })).await;
    }
    for call in &mut waiting {
        call.outcome().await.value();
    }
    assert_eq!(shop.vendor.writes().len(), 42);
}

#[tokio::test]
async fn every_meta_tool_counts_among_the_calls_in_flight() {
    let shop = Shop::open(Server::builder()).await;
    let _release = shop.holding_tool().await;
    let _held: Vec<_> = (0..32).map(|_| shop.mcp.start("acme__hold", json!({}))).collect();
    shop.vendor_has_seen(32).await;
    for tool in shop.mcp.tool_names().await {
        assert!(text(&shop.mcp.call(&tool, json!({})).await.failed("rate_limited")["message"]).contains("32 calls"));
    }
    shop.another_agent().await.call("find_tool", json!({ "query": "list" })).await.value();
}

#[tokio::test]
async fn a_waiting_call_gets_the_outcome_of_a_write_that_outlasts_the_run() {
    let shop = Shop::open(Server::builder().waiting().env("GRAFT_RUN_TIMEOUT_SECONDS", 2)).await;
    shop.vendor.on_async("POST", "/orders", |_| tokio::time::sleep(Duration::from_secs(5)));
    shop.tool("create", "return ctx.fetch('/orders', { method: 'POST' });").await;
    let mut call = shop.mcp.start("acme__create", json!({}));
    shop.server.answer(&shop.server.next_ask().await, true).await;
    assert_eq!(call.outcome().await.failed("timeout")["writesDone"][0]["status"], 200);
}

#[tokio::test]
async fn replies_that_stall_midway_hold_up_no_other_agents_reply() {
    use futures_util::{StreamExt as _, stream};
    let shop = Shop::open(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 300)).await;
    let start = || stream::iter([Ok::<_, std::convert::Infallible>("x".repeat(600_000))]);
    shop.vendor.on("GET", "/stalls", move |_| axum::body::Body::from_stream(start().chain(stream::pending())));
    shop.vendor.on("GET", "/whole", move |_| axum::body::Body::from_stream(start()));
    shop.tool("stall", "return Promise.all([1, 2, 3, 4].map(() => ctx.fetch('/stalls')));").await;
    shop.tool("whole", "return (await (await ctx.fetch('/whole')).text()).length;").await;
    let mut stalled = Vec::new();
    for _ in 0..3 {
        stalled.push(shop.another_agent().await.start("acme__stall", json!({})));
    }
    shop.vendor_has_seen(12).await;
    assert_eq!(shop.mcp.call("acme__whole", json!({})).await.value(), 600_000);
    assert!(stalled.iter_mut().all(|call| futures_util::FutureExt::now_or_never(call.next()).is_none()));
}
