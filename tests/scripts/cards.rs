//! The one card for a script's calls, in the console and in a chat.

use super::*;
use crate::console::Session;
use crate::mcp::{first_block, stateless, think};

#[tokio::test]
async fn the_console_shows_both_tools_on_one_card_and_one_press_answers_the_ticked_calls() {
    let shop = Shop::open().await;
    answer_ahead(&shop, "acme__create/ask-every-time", json!({ "on": true })).await;
    let single = shop.agent.connect().await.call("acme__create", json!({ "n": 9 })).await.awaiting();
    let script = run(&shop, TWO_TOOLS).await.awaiting();
    let owner = Session::of(&shop.server).await;
    assert_eq!(owner.get("/pending").await.card_count(), 2);
    let address = owner.get(&script.url).await.header("location").to_owned();
    let page = owner.get(&address).await;
    let summary =
        ["run a script’s calls against", "5 calls would send: 5 writes, with 2 deletes", "2 calls of acme__delete"];
    page.says(200, &summary);
    let ticks = page.values("also");
    assert!(ticks.len() == 5 && !ticks.contains(&single.id) && page.values("switchWasOn").is_empty());

    let mut form = vec![("showsTicks", "true"), ("allow", "true")];
    form.extend(ticks[..4].iter().map(|id| ("also", id.as_str())));
    assert_eq!(owner.post(&format!("{address}/answer"), &form).await.status, 303);
    let outcome = outcome_of(&shop, &script.id).await;
    assert_eq!(outcome["calls"], json!({ "acme__create": { "done": 2, "waiting": 1 }, "acme__delete": { "done": 2 } }));
    assert_eq!(sent(&shop), [1, 2, 4, 5]);
    let recorded = [
        "acme__delete · Recorded: a standing yes",
        "acme__create · Recorded: a yes for these calls",
        "1 other call of this script",
    ];
    owner.get(&address).await.says(200, &recorded);
    let mcp = shop.agent.connect().await;
    mcp.call("acme__delete", json!({ "n": 6 })).await.value();
    mcp.call("acme__create", json!({ "n": 7 })).await.awaiting();
}

#[tokio::test]
async fn one_chat_card_names_each_tool_and_its_yes_sends_them_all() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut script = mcp.start("run_script", code(TWO_TOOLS));
    let card = script.card().await;
    let lines: Vec<_> = card.message.lines().collect();
    assert!(lines[0].contains("5 calls from a script (DESTRUCTIVE") && lines[2].contains("hold for later calls"));
    let tools = [
        "Would send 5 writes, 2 of them destructive.",
        "2 × acme__delete (DESTRUCTIVE), such as DELETE with n=4",
        "3 × acme__create, such as POST with n=1",
    ];
    assert_eq!(lines[3..6], tools);
    mcp.press(&card, "accept").await;
    let outcome = script.outcome().await.value();
    assert!(outcome["status"] == "done" && outcome["result"] == "five", "{outcome}");
    assert_eq!(
        run(&shop, "await call('acme__create', { n: 6 }); await call('acme__delete', { n: 7 })").await.json,
        Value::Null
    );
    assert_eq!(sent(&shop), [1, 2, 3, 4, 5, 6, 7]);
}

#[tokio::test]
async fn a_deny_holds_for_each_tool_and_a_cancel_closes_every_call() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut script = mcp.start("run_script", code(TWO_TOOLS));
    script.card().await;
    mcp.cancel(&script).await;
    eventually("the asks to close", async || open_asks(&shop).await.is_empty().then_some(())).await;

    let mut script = mcp.start("run_script", code(TWO_TOOLS));
    let card = script.card().await;
    think().await;
    mcp.press(&card, "decline").await;
    script.outcome().await.declined();
    for tool in ["acme__create", "acme__delete"] {
        mcp.call(tool, json!({ "n": 8 })).await.declined();
    }
    assert_eq!(sent(&shop), NOTHING);
}

#[tokio::test]
async fn a_late_allow_answers_only_the_calls_that_its_card_showed() {
    let shop = Shop::on(Server::builder().env("GRAFT_CARD_WAIT_SECONDS", 1)).await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut first = mcp.start("run_script", code("for (const n of [1, 2]) await call('acme__create', { n })"));
    let card = first.card().await;
    first.outcome().await.awaiting();
    // The second script takes over the call that the first card's id names.
    run(&shop, "await call('acme__create', { n: 1 }); await call('acme__delete', { n: 3 })").await.awaiting();
    mcp.press(&card, "accept").await;
    shop.vendor.request_to("/orders").await;
    assert_eq!((sent(&shop), open_asks(&shop).await.len()), (vec![2], 2));
}

#[tokio::test]
async fn calls_that_a_card_may_not_or_cannot_show_come_as_a_link() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let names: Vec<_> = (0..12).map(|n| format!("a-tool-with-a-rather-long-name-{n}")).collect();
    for name in &names {
        shop.server.tool(&shop.connection, name, &module("POST", "/orders"), &[]).await;
    }
    let many = format!("for (const name of {}) await call(`acme__${{name}}`)", json!(names));
    mcp.call("run_script", code(&many)).await.awaiting();
    shop.set_cards("not-destructive").await;
    mcp.call("run_script", code(TWO_TOOLS)).await.awaiting();
}

#[tokio::test]
async fn a_stateless_client_brings_its_reply_and_the_script_does_not_run_again() {
    let mut shop = Shop::open().await;
    let mut params =
        json!({ "name": "run_script", "arguments": code(&format!("await call('acme__list'); {TWO_TOOLS}")) });
    let send = async |agent: &Agent, params: &Value| -> Value {
        let request = stateless(&agent.mcp_url, &agent.token, "tools/call", params.clone(), true);
        request.send().await.unwrap().json().await.unwrap()
    };
    params["requestState"] = send(&shop.agent, &params).await["result"]["requestState"].take();
    params["inputResponses"] = json!({ "approval": { "action": "accept", "content": {} } });
    shop.server.restart().await;
    think().await;
    let outcome = first_block(&send(&shop.agent, &params).await);
    assert!(outcome["status"] == "done" && outcome["result"] == "five", "{outcome}");
    assert_eq!(shop.vendor.requests().iter().filter(|request| request.path == "/orders").count(), 6);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_node_shows_the_card_and_gives_the_outcome() {
    let mut shop = Shop::on(Server::builder().postgres()).await;
    let second = shop.server.sibling().start().await;
    let script = run(&shop, TWO_TOOLS).await.awaiting();
    assert_eq!(Session::of(&second).await.get("/pending").await.card_count(), 1);
    approve_once(&shop, &open_asks(&shop).await).await;
    shop.agent.mcp_url = format!("{}/mcp", second.url);
    assert_eq!(outcome_of(&shop, &script.id).await["status"], "done");
    assert_eq!(sent(&shop), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_yes_to_a_delete_on_one_account_covers_none_on_another() {
    let shop = Shop::open().await;
    shop.server.tool(&shop.connection, "any", ANY_METHOD, &[]).await;
    let second = second_account(&shop).await;
    let call = |n: u8, method: &str, account: &Connection| {
        format!("await call('acme__any', {{ n: {n}, method: '{method}' }}, {{ connectionId: '{}' }});", account.id)
    };
    let script = run(&shop, &[call(1, "DELETE", &shop.connection), call(2, "POST", &second)].concat()).await.awaiting();
    let asks = open_asks(&shop).await;
    shop.server.answer_with(&asks[0], json!({ "allow": true, "also": asks[1..] })).await.ok();
    assert_eq!(outcome_of(&shop, &script.id).await["status"], "done");
    let later = [call(3, "DELETE", &shop.connection), call(4, "POST", &second), call(5, "DELETE", &second)].concat();
    assert_eq!(run(&shop, &later).await.json["calls"], json!({ "acme__any": { "done": 2, "waiting": 1 } }));
    assert_eq!(sent(&shop)[2..], [3, 4]);
}

#[tokio::test]
async fn a_parts_button_cancels_only_its_own_calls_and_the_cards_button_all() {
    let shop = Shop::open().await;
    shop.vendor.on("POST", "/orders", |_| (axum::http::StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")], "{}"));
    run(&shop, TWO_TOOLS).await.awaiting();
    let asks = open_asks(&shop).await;
    approve_once(&shop, &asks).await;
    let owner = Session::of(&shop.server).await;
    let card = owner.card_saying(&asks[0], "asked for a pause").await;
    card.says(200, &["Cancel all calls not yet sent", "Cancel this tool’s calls not yet sent"]);
    owner.post(&format!("/pending/{}/cancel", asks[3]), &[("part", "true")]).await;
    owner.card(&asks[0]).await.says(200, &["acme__delete Cancelled: 2", "Held: 2"]);
    owner.post(&format!("/pending/{}/cancel", asks[3]), &[]).await;
    assert!(!owner.card(&asks[0]).await.words().contains("not yet sent"));
    assert_eq!(sent(&shop), [1]);
}
