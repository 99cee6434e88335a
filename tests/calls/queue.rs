//! Approved calls are sent in order, with no client waiting, through crashes and a vendor's trouble.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::*;

/// Has the vendor never answer the note with this number.
fn stall_on(office: &Office, n: u64) {
    office.vendor.on_async("POST", "/notes", move |request| async move {
        if request.json()["n"] == n {
            std::future::pending::<()>().await;
        }
    });
}

#[tokio::test]
async fn calls_left_overnight_are_sent_in_the_order_made_and_a_new_conversation_lists_their_results() {
    let mut office = Office::open().await;
    let asks = office.ask(0..5).await;
    office.server.restart().await;
    office.approve_once(&[4, 0, 3, 1].map(|n| asks[n].clone())).await;
    office.runs(4).await;
    assert_eq!(office.sent(), [0, 1, 3, 4]);

    office.mcp = office.agent.connect().await;
    let listed = office.pending().await;
    let states: Vec<_> =
        listed.iter().map(|item| (item["input"]["n"].as_u64().unwrap(), text(&item["state"]))).collect();
    assert_eq!(
        states,
        [(0, "done"), (1, "done"), (3, "done"), (4, "done"), (2, "waiting")].map(|(n, state)| (n, state.to_owned()))
    );
    assert_eq!(
        (&listed[0]["pendingActionId"], &listed[0]["tool"], &listed[0]["result"]["path"]),
        (&json!(asks[0]), &json!(SAY), &json!("/notes"))
    );
    assert_eq!(office.pending().await.len(), 1);
    office.say(5).await.awaiting();
}

#[tokio::test]
async fn a_429_holds_the_rest_and_the_refused_call_is_not_sent_again() {
    let office = Office::open().await;
    office.vendor.on("POST", "/notes", |request| match request.json()["n"] == 1 {
        true => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]).into_response(),
        false => "{}".into_response(),
    });
    let asks = office.ask(0..3).await;
    office.approve_once(&asks).await;
    office.collect(&asks[1]).await.failed("vendor_error");
    office.collect(&asks[1]).await.failed("vendor_error");
    let held = office.collect(&asks[2]).await.json;
    assert!(held["status"] == "queued" && text(&held["message"]).contains("pause"), "{held}");
    assert_eq!(office.sent(), [0, 1]);

    office.mcp.call("cancel_pending", json!({ "pendingActionId": asks[0] })).await.failed("already_ran");
    office.server.delete(&office.approval(SAY)).await.ok();
    office.collect(&asks[2]).await.failed("approval_withdrawn");
}

#[tokio::test]
async fn a_crash_after_a_write_left_is_an_unknown_outcome_which_holds_the_rest() {
    let mut office = Office::open().await;
    stall_on(&office, 1);
    let asks = office.ask(0..4).await;
    office.approve_once(&asks).await;
    eventually("the second write", async || (office.sent().len() == 2).then_some(())).await;
    office.server.restart().await;
    office.collect(&asks[1]).await.failed("outcome_unknown");
    let held = office.collect(&asks[2]).await.json;
    assert!(held["status"] == "queued" && text(&held["message"]).contains("go on"), "{held}");
    office.mcp.call("cancel_pending", json!({ "pendingActionId": asks[2] })).await.value();
    office.server.restart().await;
    assert_eq!(office.collect(&asks[3]).await.json["status"], "queued");
    assert_eq!(office.sent(), [0, 1]);

    office.server.post(&format!("/asks/{}/go-on", asks[1]), json!({})).await.ok();
    office.collect(&asks[3]).await.value();
    assert_eq!(office.sent(), [0, 1, 3]);
}

#[tokio::test]
async fn a_crash_before_any_write_runs_the_call_again() {
    static STALLS: AtomicBool = AtomicBool::new(false);
    let mut office = Office::open().await;
    office.vendor.on_async("GET", "/look", async |_| {
        if STALLS.swap(false, Ordering::SeqCst) {
            std::future::pending::<()>().await;
        }
    });
    office
        .tool(
            "pay",
            "await ctx.fetch('/look'); return ctx.fetch('/notes', { method: 'POST', body: JSON.stringify(input) });",
        )
        .await;
    let ask = office.mcp.call("acme__pay", json!({ "n": 1 })).await.awaiting().id;
    STALLS.store(true, Ordering::SeqCst);
    office.server.answer(&ask, true).await;
    eventually("the run's read", async || (!STALLS.load(Ordering::SeqCst)).then_some(())).await;
    office.server.restart().await;
    office.runs(1).await;
    assert_eq!(office.sent(), [1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_node_settles_the_call_of_a_node_that_died() {
    let mut office = Office::on(Server::builder().postgres().env("GRAFT_RUN_TIMEOUT_SECONDS", 300)).await;
    stall_on(&office, 0);
    let asks = office.ask([0]).await;
    office.approve_once(&asks).await;
    office.vendor.request_to("/notes").await;
    let second = office.server.sibling().start().await;
    office.mcp.url = format!("{}/mcp", second.url);
    assert_eq!(office.pending().await[0]["state"], "running");
    office.server.kill();
    office.collect(&asks[0]).await.failed("outcome_unknown");
    assert_eq!(office.sent(), [0]);
}

#[tokio::test]
async fn a_pause_outlasts_a_later_reply_and_the_agents_asking_again() {
    for (method, then) in [("POST", "ctx.fetch('/look')"), ("GET", "Promise.reject(new Error('busy'))")] {
        let office = Office::open().await;
        let body = format!(
            "if ((await ctx.fetch('/busy', {{ method: '{method}' }})).ok) return ctx.fetch('/notes', {{ method: 'POST' }});
            return {then};"
        );
        office.tool("say", &body).await;
        let asks = office.ask(0..2).await;
        office
            .vendor
            .on(method, "/busy", |_| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]).into_response());
        office.approve_once(&asks).await;
        office.runs(1).await;
        let requests = office.vendor.requests().len();
        office.collect(&asks[0]).await;
        assert_eq!(office.collect(&asks[1]).await.json["status"], "queued");
        assert_eq!(office.vendor.requests().len(), requests);
    }
}

#[tokio::test]
async fn a_crash_during_a_later_read_keeps_the_status_of_the_write() {
    let mut office = Office::open().await;
    office.vendor.on_async("GET", "/look", |_| std::future::pending::<()>());
    office
        .tool(
            "say",
            "if ((await (await ctx.fetch('/notes', { method: 'POST' })).json()).path) await ctx.fetch('/look');",
        )
        .await;
    let asks = office.ask([1]).await;
    office.approve_once(&asks).await;
    eventually("the read", async || office.vendor.requests().iter().any(|it| it.path == "/look").then_some(())).await;
    office.server.kill();
    office.server.restart().await;
    office.mcp = office.agent.connect().await;
    assert_eq!(office.collect(&asks[0]).await.json["writesDone"][0]["status"], 200);
}

#[tokio::test]
async fn a_failed_call_asks_anew_once_the_yes_that_sent_it_has_ended() {
    let office = Office::open().await;
    office.vendor.reply("GET", "/look", 503, json!({}));
    let body =
        "const look = await ctx.fetch('/look'); return look.ok ? ctx.fetch('/notes', { method: 'POST' }) : look;";
    office.tool("say", body).await;
    office.ask([1]).await;
    let clock = graft_storage::Clock::system();
    let until = clock.now() + Duration::from_secs(5);
    office.server.put(&office.approval(SAY), json!({ "until": until })).await.ok();
    office.say(1).await.failed("vendor_error");
    office.vendor.reply("GET", "/look", 200, json!({}));
    tokio::time::sleep(until.since(clock.now())).await;
    office.say(1).await.awaiting();
    assert!(office.vendor.writes().is_empty());
}
