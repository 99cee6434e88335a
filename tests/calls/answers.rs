//! What an answer covers.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn each_input_has_its_own_ask_and_a_standing_yes_starts_no_call_that_was_not_shown() {
    let office = Office::open().await;
    let asks = office.ask([9000, 10, 10]).await;
    assert!(asks[0] != asks[1] && asks[1] == asks[2]);
    office.server.answer(&asks[1], true).await;
    office.collect(&asks[1]).await.value();
    office.server.put(&office.approval(SAY), json!({})).await.ok();
    office.collect(&asks[0]).await.awaiting();
    assert_eq!(office.sent(), [10]);

    // Sent again, it runs as the record that it has.
    let result = office.say(9000).await.value();
    assert_eq!(office.collect(&asks[0]).await.value(), result);
    assert_eq!((office.sent(), office.server.open_asks().await.len()), (vec![10, 9000], 0));
}

#[tokio::test]
async fn further_asks_are_answered_all_or_none_and_must_be_of_the_same_agent_and_tool() {
    let office = Office::open().await;
    office.tool("other", "return ctx.fetch('/other', { method: 'POST' });").await;
    let asks = office.ask(0..3).await;
    let other_tool = office.mcp.call("acme__other", json!({})).await.awaiting().id;
    let other_agent = office.server.agent("other").await.connect().await.call(SAY, json!({})).await.awaiting().id;
    office.mcp.call("cancel_pending", json!({ "pendingActionId": asks[2] })).await.value();
    for (stray, status) in [(&other_tool, 422), (&other_agent, 422), (&asks[2], 409)] {
        let answer = json!({ "allow": true, "also": [asks[1], stray] });
        assert!(office.server.answer_with(&asks[0], answer).await.problem(status).contains(stray));
    }
    assert_eq!((office.server.open_asks().await.len(), office.sent()), (4, vec![]));
    office.say(7).await.awaiting();
}

#[tokio::test]
async fn a_yes_for_some_values_covers_no_other_and_the_card_says_why() {
    let office = Office::open().await;
    let call = async |repo: &str, n: u32| office.mcp.call(SAY, json!({ "to": { "repo": repo }, "n": n })).await;
    let first = call("app", 1).await.awaiting().id;
    office.server.answer_with(&first, json!({ "allow": true, "only": { "to.repo": "app" } })).await.ok();
    office.collect(&first).await.value();
    call("app", 2).await.value();
    call("payroll", 3).await.awaiting();
    assert_eq!(office.sent(), [1, 2]);

    office.server.patch(&format!("/agents/{}", office.agent.id), json!({ "cards": "all" })).await.ok();
    let card = office.agent.connect_with_forms().await.start(SAY, json!({ "n": 4 })).card().await;
    assert!(card.message.contains("Your yes is only for calls whose to.repo is \"app\"."), "{}", card.message);
}

async fn office_with_mail() -> Office {
    let office = Office::open().await;
    let mail = json!({ "type": "object", "properties": { "cc": { "type": "string" } } });
    let tool = json!({
        "vendor": "acme", "name": "mail", "description": "Sends a mail.", "connectionId": office.connection.id,
        "inputSchema": { "type": "object", "properties": { "mail": mail } },
        "files": [{ "path": "index.ts", "content": module("POST", "/mail") }],
    });
    office.server.post("/tools", tool).await.ok();
    office
}

#[tokio::test]
async fn the_limits_of_a_yes_are_checked_on_the_input_that_the_module_gets() {
    let office = office_with_mail().await;
    office.server.put(&office.approval("acme__mail"), json!({ "only": { "mail.cc": null } })).await.ok();
    office.mcp.call("acme__mail", json!({ "mail": "{}" })).await.value();
    office.mcp.call("acme__mail", json!({ "mail": r#"{"cc":"someone"}"# })).await.awaiting();
}

#[tokio::test]
async fn a_limit_on_a_mistyped_field_is_refused_and_gives_no_yes() {
    let office = office_with_mail().await;
    let call = async |cc: &str| office.mcp.call("acme__mail", json!({ "mail": { "cc": cc }, "draft": true })).await;
    let ask = call("someone").await.awaiting().id;
    for (path, value) in [("cc", json!(null)), ("mail.ccc", json!(null)), ("mail.cc.0", json!("me"))] {
        let refusal = format!("acme__mail has no field `{path}`");
        let ahead = office.server.put(&office.approval("acme__mail"), json!({ "only": { path: value } })).await;
        assert!(ahead.problem(422).contains(&refusal));
        let answer = office.server.answer_with(&ask, json!({ "allow": true, "only": { path: value } })).await;
        assert!(answer.problem(422).contains(&refusal));
    }
    call("another").await.awaiting();

    // The schema leaves this field out, but the person saw it.
    office.server.answer_with(&ask, json!({ "allow": true, "only": { "draft": true } })).await.ok();
    office.collect(&ask).await.value();
}

async fn a_counted_yes_is_exact(office: &Office, clients: &[Mcp]) {
    office.server.put(&office.approval(SAY), json!({ "uses": 3 })).await.ok();
    let outcomes = join_all((0..12).map(|n| clients[n % clients.len()].call(SAY, json!({ "n": n })))).await;
    assert_eq!(outcomes.iter().filter(|outcome| outcome.json["status"] == "awaiting_approval").count(), 9);
    assert_eq!(office.sent().len(), 3);
}

#[tokio::test]
async fn a_yes_for_three_calls_sends_three_of_twelve_that_race() {
    let office = Office::open().await;
    a_counted_yes_is_exact(&office, std::slice::from_ref(&office.mcp)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_yes_for_three_calls_sends_three_on_two_nodes() {
    let office = Office::on(Server::builder().postgres()).await;
    let second = office.server.sibling().start().await;
    let mut there = office.mcp.clone();
    there.url = format!("{}/mcp", second.url);
    a_counted_yes_is_exact(&office, &[office.mcp.clone(), there]).await;
}

#[tokio::test]
async fn a_declined_call_stays_declined_whatever_is_answered_later() {
    let office = Office::open().await;
    let asks = office.ask([1, 2]).await;
    office.server.answer_with(&asks[0], json!({ "allow": false, "once": true, "note": "Be polite." })).await.ok();
    office.server.answer(&asks[1], true).await;
    office.collect(&asks[1]).await.value();
    assert_eq!(office.say(1).await.declined()["note"], "Be polite.");
    let again = office.ask([1, 1]).await;
    office.collect(&asks[0]).await.declined();
    assert_eq!(office.sent(), [2]);

    office.server.answer(&again[0], true).await;
    office.collect(&again[0]).await.value();
    office.say(1).await.value();
    assert_eq!(office.sent(), [2, 1, 1]);
}

#[tokio::test]
async fn a_standing_decline_declines_the_open_calls_and_leaves_an_approved_one() {
    let office = Office::open().await;
    let asks = office.ask(0..3).await;
    office.approve_once(&asks[..1]).await;
    office.server.answer_with(&asks[1], json!({ "allow": false, "note": "Enough." })).await.ok();
    office.collect(&asks[0]).await.value();
    assert_eq!(office.collect(&asks[2]).await.declined()["note"], "Enough.");
    assert_eq!(office.sent(), [0]);
}

#[tokio::test]
async fn limits_that_contradict_each_other_are_refused_and_nothing_is_recorded() {
    let office = Office::open().await;
    let ask = &office.ask([1]).await[0];
    for answer in [
        json!({ "allow": true, "once": true, "uses": 2 }),
        json!({ "allow": true, "uses": 0 }),
        json!({ "allow": true, "until": "2020-01-01T00:00:00Z" }),
        json!({ "allow": true, "only": { "n": 1 }, "askEveryTime": true }),
        json!({ "allow": false, "only": { "n": 1 } }),
    ] {
        office.server.answer_with(ask, answer).await.problem(422);
    }
    assert_eq!(office.say(1).await.awaiting().id, *ask);
    assert_eq!(office.sent(), NOTHING);
}

#[tokio::test]
async fn a_read_can_be_refused_ahead_or_made_to_ask_and_then_nothing_leaves_before_the_yes() {
    let office = Office::open().await;
    office.tool("list", "return ctx.fetch('/notes');").await;
    let approval = office.approval("acme__list");
    office.server.put(&approval, json!({ "allow": false })).await.ok();
    office.mcp.call("acme__list", json!({})).await.declined();
    office.server.delete(&approval).await.ok();
    office.server.put(&format!("{approval}/ask-every-time"), json!({ "on": true })).await.ok();
    office.server.approve_build(&office.agent, &office.connection).await;
    let ask = office.mcp.call("run_tool", json!({ "name": "acme__list", "dryRun": true })).await.awaiting().id;
    assert_eq!(office.vendor.requests().len(), 0);
    office.server.answer(&ask, true).await;
    assert_eq!(office.collect(&ask).await.value()["path"], "/notes");
    office.mcp.call("acme__list", json!({})).await.awaiting();
}

#[tokio::test]
async fn a_new_token_or_a_revoke_ends_a_read_that_is_under_way() {
    for action in ["token", "revoke"] {
        let office = Office::open().await;
        office.vendor.on_async("GET", "/slow", |_| std::future::pending::<()>());
        office.tool("slow", "return ctx.fetch('/slow');").await;
        let mut call = office.mcp.start("acme__slow", json!({}));
        office.vendor.request_to("/slow").await;
        office.server.post(&format!("/agents/{}/{action}", office.agent.id), json!({})).await.ok();
        call.outcome().await.failed("approval_withdrawn");
        assert_eq!(office.runs(1).await[0]["outcome"], "approval_withdrawn");
    }
}
