//! Work that only one node may do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn calls_on_both_nodes_share_one_token_refresh() {
    let cluster = Cluster::start(Server::builder()).await;
    let vendor = Vendor::start().await;
    let issued = Arc::new(AtomicU32::new(0));
    let good = Arc::new(AtomicU32::new(0));
    vendor.on_async("POST", "/token", move |_| {
        let token = format!("access-token-{}", issued.fetch_add(1, Ordering::SeqCst));
        async move {
            // Long enough for the other node to want one too.
            tokio::time::sleep(Duration::from_millis(700)).await;
            Json(json!({ "access_token": token, "token_type": "bearer", "expires_in": 3600 }))
        }
    });
    let accepted = Arc::clone(&good);
    vendor.on("GET", "/me", move |request| {
        let expected = format!("Bearer access-token-{}", accepted.load(Ordering::SeqCst));
        if request.header("authorization") == Some(&expected) { StatusCode::OK } else { StatusCode::UNAUTHORIZED }
    });
    connect_bank(&cluster, &vendor).await;

    let mcp = cluster.agent.connect().await;
    // First there is no token; then the vendor rejects the one that both nodes use.
    for refreshes in 1..=2 {
        for outcome in join_all((0..6).map(|_| mcp.call("bank__me", json!({})))).await {
            outcome.value();
        }
        assert_eq!(vendor.writes().len(), refreshes);
        good.fetch_add(1, Ordering::SeqCst);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_lapsed_refresh_is_taken_over_and_its_late_tokens_are_still_kept() {
    let cluster = Cluster::start(Server::builder()).await;
    let vendor = Vendor::start().await;
    // A new connection is tried at once, which must leave it without a token.
    vendor.reply("POST", "/token", 503, json!({}));
    connect_bank(&cluster, &vendor).await;
    let tried = vendor.writes().len();
    let asked = AtomicU32::new(0);
    let gate = CancellationToken::new();
    let opened = gate.clone();
    vendor.on_async("POST", "/token", move |_| {
        let is_first = asked.fetch_add(1, Ordering::SeqCst) == 0;
        let opened = opened.clone();
        async move {
            if !is_first {
                return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" })));
            }
            opened.cancelled().await;
            (StatusCode::OK, Json(json!({ "access_token": "the-late-token", "token_type": "bearer" })))
        }
    });

    let (on_a, on_b) = cluster.session().await;
    let mut slow = on_a.start("bank__me", json!({}));
    let taken_over = async {
        eventually("the refresh", async || (vendor.writes().len() > tried).then_some(())).await;
        cluster.a.sql("UPDATE leases SET ends_at = 0");
        on_b.call("bank__me", json!({})).await.failed("credential_needed");
        gate.cancel();
    };
    tokio::join!(slow.outcome(), taken_over).0.value();
    on_b.call("bank__me", json!({})).await.value();
    assert_eq!(vendor.writes().len(), tried + 2);
}

/// A connection with client credentials, and its tool `bank__me`.
async fn connect_bank(cluster: &Cluster, vendor: &Vendor) {
    let connection = cluster.owner.oauth_connection("bank", &vendor.url).await;
    cluster.owner.tool(&connection, "me", &module("GET", "/me"), &[&cluster.agent]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn one_node_works_on_a_job_and_both_report_it() {
    let model = Vendor::start().await;
    let header =
        json!({ "name": "get_me", "description": "Get me.", "inputSchema": { "type": "object" }, "testInput": {} });
    let content = format!("```json\n{header}\n```\n```ts\n{}```", module("GET", "/me"));
    let choice = json!({ "message": { "role": "assistant", "content": content }, "finish_reason": "stop" });
    model.reply("POST", "/v1/chat/completions", 200, json!({ "model": "scripted", "choices": [choice] }));
    let settings = Server::builder()
        .env("GRAFT_MODEL_PROVIDER", "openai")
        .env("GRAFT_MODEL_AUTHORING", "scripted")
        .env("GRAFT_MODEL_BASE_URL", format!("{}/v1", model.url));
    let cluster = Cluster::start(settings).await;
    cluster.owner.approve_build(&cluster.agent, &cluster.connection).await;

    let (on_a, on_b) = cluster.session().await;
    let wish = json!({ "connectionId": cluster.connection.id, "goal": "Say who I am", "ignoreExisting": true });
    let job = json!({ "jobId": on_a.call("acquire", wish).await.value()["jobId"] });
    for mcp in [on_b, on_a] {
        let result = async || mcp.call("acquire_status", job.clone()).await.value().get("result").cloned();
        let result = eventually("the job's end", result).await;
        assert_eq!((&result["tool"], &result["version"]), (&json!("acme__get_me"), &json!(1)));
    }
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_webhook_is_told_of_each_event_once() {
    let mut cluster = Cluster::start(Server::builder()).await;
    let receiver = Vendor::start().await;
    cluster.owner.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    let mcp = cluster.agent.connect().await;
    let mut expected = Vec::new();
    let told = || -> Vec<_> {
        let notices = receiver.requests().into_iter().map(|request| request.json());
        notices.map(|notice| (text(&notice["type"]), text(&notice["data"]["id"]))).collect()
    };
    let mut expect = async |event: &str, ask: &str| {
        expected.push((event.to_owned(), ask.to_owned()));
        eventually(event, async || (told().len() >= expected.len()).then_some(())).await;
    };
    for _ in 0..4 {
        let ask = mcp.call(CREATE, json!({})).await.awaiting().id;
        expect("ask.opened", &ask).await;
        cluster.owner.answer(&ask, true).await;
        expect("ask.settled", &ask).await;
        let collect = async || mcp.call("run_tool", json!({ "pendingActionId": ask })).await;
        eventually("the result", async || (collect().await.json["path"] == "/orders").then_some(())).await;
        cluster.owner.delete(&cluster.approval()).await.ok();
    }
    tokio::join!(cluster.a.stop(), cluster.b.stop());
    assert_eq!(told(), expected);
}
