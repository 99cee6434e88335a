//! Waking an agent after a late answer.

mod settings;

use std::time::Duration;

use crate::mcp::Shop;
use crate::support::*;

const SECRET: &str = "whsec_a2tra2tra2tra2tra2tra2tra2tra2tr";

/// Starts a stand-in for the agent's harness, and has Graft wake it.
async fn harness_of(server: &Server, agent: &Agent) -> Vendor {
    let harness = Vendor::start().await;
    server.secret(SECRET);
    let wake = json!({ "url": format!("{}/wake", harness.url), "secret": SECRET });
    server.patch(&format!("/agents/{}", agent.id), json!({ "wake": wake })).await.ok();
    harness
}

/// Waits until the harness has had this many requests.
async fn wakes(harness: &Vendor, count: usize) -> Vec<Recorded> {
    eventually(&format!("{count} wakes"), async || Some(harness.requests()).filter(|all| all.len() >= count)).await
}

fn words(wake: &Recorded) -> String {
    text(&wake.json()["data"]["text"])
}

/// Makes a call that asks, and gives the ask's id.
async fn ask(mcp: &Mcp, n: usize) -> String {
    mcp.call("acme__create", json!({ "item": "widget", "n": n })).await.awaiting().id
}

async fn approve_only(server: &Server, asks: &[String]) {
    server.answer_with(&asks[0], json!({ "allow": true, "once": true, "also": asks })).await.ok();
}

/// Checks that the harness has had just `count` requests, and that the next wake tells of nothing but its own ask.
async fn assert_nothing_is_owed(server: &Server, mcp: &Mcp, harness: &Vendor, count: usize) {
    let last = mcp.call("acme__delete", json!({})).await.awaiting().id;
    server.answer(&last, false).await;
    let next = wakes(harness, count + 1).await.remove(count).json();
    assert_eq!((&next["data"]["pendingActionIds"], &next["data"]["count"]), (&json!([last]), &json!(1)));
}

#[tokio::test]
async fn each_harness_is_woken_in_its_own_form_with_nothing_of_the_call() {
    let shop = Shop::open().await;
    let mut sent = Vec::new();
    for name in ["hermes", "openclaw", "other"] {
        let agent = shop.server.agent(name).await;
        let harness = harness_of(&shop.server, &agent).await;
        let id = ask(&agent.connect().await, 1).await;
        shop.server.answer(&id, true).await;
        sent.push((harness, id));
    }
    let mut got = Vec::new();
    for (harness, id) in &sent {
        let wake = wakes(harness, 1).await.remove(0);
        let body = wake.json().to_string();
        assert!(body.contains(id) && body.contains("1 done") && !body.contains("widget") && !body.contains("acme"));
        got.push(wake);
    }
    assert!(got[0].header("svix-signature").is_some() && got[0].header("authorization").is_none());
    assert_eq!(got[1].header("authorization"), Some(format!("Bearer {SECRET}").as_str()));
    assert_eq!(got[1].json()["mode"], "now");
    assert!(got[2].header("webhook-signature").is_some() && got[2].header("authorization").is_none());
}

#[tokio::test]
async fn a_group_is_one_short_wake_after_its_last_call_and_list_pending_gives_its_results() {
    let shop = Shop::open().await;
    let harness = harness_of(&shop.server, &shop.agent).await;
    shop.vendor.on_async("POST", "/orders", async |request: Recorded| {
        // The last call takes longer than Graft waits for further news.
        tokio::time::sleep(Duration::from_secs(if request.json()["n"] == 19 { 3 } else { 0 })).await;
    });
    let mcp = shop.agent.connect().await;
    let mut asks = Vec::new();
    for n in 0..20 {
        asks.push(ask(&mcp, n).await);
    }
    approve_only(&shop.server, &asks).await;
    let said = words(&wakes(&harness, 1).await[0]);
    assert!(said.contains("20 done") && said.contains("list_pending") && said.len() < 600, "{said}");
    let listed = mcp.call("list_pending", json!({})).await.value();
    assert_eq!(listed["items"].as_array().unwrap().iter().filter(|item| item["state"] == "done").count(), 20);
    assert_nothing_is_owed(&shop.server, &mcp, &harness, 1).await;
}

#[tokio::test]
async fn a_script_s_hundred_calls_are_one_wake_with_one_id_and_one_item_to_collect() {
    let shop = Shop::open().await;
    let harness = harness_of(&shop.server, &shop.agent).await;
    let mcp = shop.agent.connect().await;
    let code = "for (let n = 0; n < 100; n++) await call('acme__create', { n })";
    let script = mcp.call("run_script", json!({ "code": code })).await.awaiting().id;
    let asks: Vec<_> = shop.server.whole_list("/asks?state=open").await.iter().map(|ask| text(&ask["id"])).collect();
    approve_only(&shop.server, &asks[50..]).await;
    approve_only(&shop.server, &asks[..50]).await;
    let wake = wakes(&harness, 1).await.remove(0);
    assert!(words(&wake).contains(&format!("100 done (pendingActionId {script})")), "{}", words(&wake));
    let listed = mcp.call("list_pending", json!({})).await.value();
    assert_eq!((&listed["items"][0]["state"], &listed["more"]), (&json!("done"), &json!(0)));
    assert!(listed.to_string().len() < 1000, "{listed}");
    assert_nothing_is_owed(&shop.server, &mcp, &harness, 1).await;
}

#[tokio::test]
async fn a_call_that_waits_or_that_the_agent_cancelled_wakes_nobody() {
    let mut shop = Shop::on(Server::builder().waiting()).await;
    let harness = harness_of(&shop.server, &shop.agent).await;
    let mcp = shop.agent.connect().await;
    let mut call = mcp.start("acme__create", json!({}));
    approve_only(&shop.server, &[shop.server.next_ask().await]).await;
    call.outcome().await.value();

    shop.server.set("GRAFT_APPROVAL_WAIT_SECONDS", 0);
    shop.server.restart().await;
    let wanted = json!({ "vendor": "other", "primaryHost": shop.vendor.url, "scheme": "bearer" });
    let request = mcp.call("request_connection", wanted).await.awaiting().id;
    for id in [request, ask(&mcp, 1).await] {
        mcp.call("cancel_pending", json!({ "pendingActionId": id })).await.value();
    }
    assert_nothing_is_owed(&shop.server, &mcp, &harness, 0).await;
}

#[tokio::test]
async fn a_late_answer_to_a_connection_says_which_call_to_repeat() {
    let shop = Shop::open().await;
    let harness = harness_of(&shop.server, &shop.agent).await;
    let wanted = json!({ "vendor": "weather", "primaryHost": shop.vendor.url, "scheme": "none" });
    let id = shop.agent.connect().await.call("request_connection", wanted).await.awaiting().id;
    let connection = text(&shop.server.answer(&id, true).await["connectionId"]);
    let said = words(&wakes(&harness, 1).await[0]);
    assert!(said.contains(&format!("request_connection request (pendingActionId {id}, connectionId {connection})")));
    assert!(said.contains("was approved") && !said.contains("weather"), "{said}");
}

#[tokio::test]
async fn a_wake_outlasts_a_harness_that_is_down_and_restarts_and_is_taken_once() {
    let mut shop = Shop::open().await;
    let harness = harness_of(&shop.server, &shop.agent).await;
    harness.reply("POST", "/wake", 404, json!({}));
    let mcp = shop.agent.connect().await;
    let id = ask(&mcp, 1).await;
    shop.server.answer(&id, false).await;
    shop.server.restart().await;
    wakes(&harness, 1).await;
    shop.server.stop().await;
    let refused = harness.requests().len();
    harness.reply("POST", "/wake", 202, json!({}));
    shop.server.restart().await;
    let tries = wakes(&harness, refused + 1).await;
    assert!(tries.iter().all(|it| it.header("svix-id") == tries[0].header("svix-id") && words(it).contains(&id)));
    shop.server.stop().await;
    shop.server.restart().await;
    assert_nothing_is_owed(&shop.server, &mcp, &harness, refused + 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn one_of_two_nodes_wakes_and_the_other_takes_over_when_it_dies() {
    let mut shop = Shop::on(Server::builder().postgres()).await;
    let second = shop.server.sibling().start().await;
    let harness = harness_of(&shop.server, &shop.agent).await;
    let mut mcp = shop.agent.connect().await;
    let asks = [ask(&mcp, 1).await, ask(&mcp, 2).await];
    approve_only(&second, &asks).await;
    assert!(words(&wakes(&harness, 1).await[0]).contains("2 done"));

    let id = ask(&mcp, 3).await;
    shop.server.answer_with(&id, json!({ "allow": false, "once": true })).await.ok();
    shop.server.kill();
    assert_eq!(wakes(&harness, 2).await[1].json()["data"]["pendingActionIds"], json!([id]));
    mcp.url = format!("{}/mcp", second.url);
    assert_nothing_is_owed(&second, &mcp, &harness, 2).await;
}
