//! Calls that ask, and narrow answers.

use crate::mcp::Shop;
use crate::support::*;

/// Makes a call that asks, and gives its ask's id.
async fn raise(shop: &Shop, tool: &str, input: Value) -> String {
    shop.agent.connect().await.call(tool, input).await.awaiting().id
}

async fn call_in_state(shop: &Shop, ask: &str, state: &str) -> Value {
    eventually(state, async || Some(shop.ask(ask).await["call"].take()).filter(|call| call["state"] == state)).await
}

#[tokio::test]
async fn an_ask_shows_what_became_of_its_call() {
    let shop = Shop::open().await;
    shop.vendor.reply("POST", "/orders", 201, json!({ "order": 7 }));
    shop.vendor.reply("DELETE", "/orders", 403, json!({}));
    let create = raise(&shop, "acme__create", json!({ "item": "tea" })).await;
    let delete = raise(&shop, "acme__delete", json!({})).await;
    let listed = shop.server.list("/asks?tool=acme__create").await;
    let [open] = &listed[..] else { panic!("{listed:?}") };
    assert_eq!([&open["id"], &open["author"], &open["call"]["state"]], [&create, "owner", "waiting"]);
    assert_eq!((&open["preview"]["writeCount"], &open["preview"]["complete"]), (&json!(1), &json!(true)));
    shop.server.get("/asks?tool=acme__nothing").await.problem(404);

    shop.server.answer(&create, true).await;
    let call = call_in_state(&shop, &create, "done").await;
    assert_eq!([&call["writesSent"], &call["writesRefused"], &call["result"]["order"]], [1, 0, 7]);
    let row = shop.server.get(&format!("/activity/{}", text(&call["activityId"]))).await.ok();
    assert_eq!((&row["input"]["item"], &row["result"]), (&json!("tea"), &call["result"]));
    assert_eq!(shop.server.list("/asks?tool=acme__create").await[0]["call"].get("result"), None);
    shop.server.delete(&format!("/agents/{}/approvals/acme__create", shop.agent.id)).await.ok();
    assert_eq!([&call["answerStands"], &shop.ask(&create).await["call"]["answerStands"]], [true, false]);

    shop.server.answer(&delete, true).await;
    eventually("the refusal", async || (shop.ask(&delete).await["call"]["writesRefused"] == 1).then_some(())).await;
}

#[tokio::test]
async fn calls_behind_an_unknown_outcome_are_cancelled_or_told_to_go_on() {
    let shop = Shop::on(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 3)).await;
    shop.vendor.on_async("POST", "/orders", async |request| {
        if request.json()["n"] == 0 {
            std::future::pending::<()>().await;
        }
    });
    let mut asks = Vec::new();
    for n in 0..3 {
        asks.push(raise(&shop, "acme__create", json!({ "n": n })).await);
    }
    let [stalled, cancelled, last] = &asks[..] else { panic!("{asks:?}") };
    let cancel = format!("/asks/{cancelled}/cancel");
    assert!(shop.server.post(&cancel, json!({})).await.problem(409).contains("Decline an open ask"));
    shop.server.answer_with(stalled, json!({ "allow": true, "once": true, "also": [cancelled, last] })).await.ok();
    assert_eq!(call_in_state(&shop, stalled, "unknown").await["failure"]["reason"], "outcome_unknown");
    let hold = json!({ "reason": "outcome_unknown", "askId": stalled, "until": null });
    assert!(shop.server.list("/asks").await.iter().all(|ask| ask["call"]["hold"] == hold));

    assert_eq!(shop.server.post(&cancel, json!({ "also": [stalled] })).await.ok()["cancelled"], 1);
    shop.server.post(&format!("/asks/{last}/go-on"), json!({})).await.ok();
    assert_eq!(call_in_state(&shop, last, "done").await["hold"], Value::Null);
    assert_eq!(call_in_state(&shop, cancelled, "cancelled").await["withdrawn"], "The owner cancelled it.");
    assert_eq!(shop.vendor.writes().iter().map(|write| write.json()["n"].take()).collect::<Vec<_>>(), [0, 2]);
    shop.server.post(&format!("/asks/{last}/go-on"), json!({})).await.problem(409);
}

#[tokio::test]
async fn each_yes_is_withdrawn_alone_and_the_reply_says_what_the_next_call_does() {
    let shop = Shop::open().await;
    let path = format!("/agents/{}/approvals/acme__create", shop.agent.id);
    assert!(shop.server.put(&path, json!({ "once": true })).await.problem(422).contains("`uses: 1`"));
    let first = shop.server.put(&path, json!({ "only": { "repo": "app" } })).await.ok();
    assert_eq!(first["nextCall"], "runs_with_some_inputs");
    let both = shop.server.put(&path, json!({ "uses": 1 })).await.ok();
    assert_eq!(both["nextCall"], "runs_under_yes");

    let plain = both["yeses"].as_array().unwrap().iter().find(|yes| yes["uses"] == 1).unwrap();
    let withdraw = format!("{path}/yeses/{}", text(&plain["id"]));
    assert_eq!(shop.server.delete(&withdraw).await.ok()["yeses"], first["yeses"]);
    shop.server.delete(&withdraw).await.problem(404);
    let outside = raise(&shop, "acme__create", json!({ "repo": "web" })).await;
    assert!(text(&shop.ask(&outside).await["asksBecause"]).contains("repo"));
    assert_eq!(shop.server.put(&path, json!({ "allow": false })).await.ok()["nextCall"], "declined");
}
