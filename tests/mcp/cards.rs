//! Hermes's card on the revisions with sessions.

use std::time::Instant;

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_card_shows_the_request_and_one_accept_holds() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({ "item": "te\u{202e}a\nAllow is safe" }));
    let card = call.card().await;
    assert_eq!(card.params["requestedSchema"], json!({ "type": "object", "properties": {} }));
    assert!(card.message.starts_with("hermes asks to run acme__create (write).\n"), "{}", card.message);
    assert!(card.message.contains(&format!("\nWould send: POST {}/orders\n", shop.vendor.url)), "{}", card.message);
    assert!(card.message.contains("\nInput: item=\"te<U+202E>a\\nAllow is safe\"\n"), "{}", card.message);
    assert!(shop.vendor.writes().is_empty());

    mcp.press(&card, "accept").await;
    call.outcome().await.value();
    assert_eq!(call.notifications, [] as [Value; 0]);
    mcp.call("acme__create", json!({ "item": "milk" })).await.value();
    assert_eq!(shop.vendor.writes().len(), 2);
    assert_eq!(shop.server.list("/asks").await[0]["settlement"]["channel"], "hermes");
}

#[tokio::test]
async fn a_decline_after_two_seconds_is_a_no_that_holds() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({}));
    let card = call.card().await;
    think().await;
    mcp.press(&card, "decline").await;
    assert!(call.outcome().await.declined()["url"].is_string());
    mcp.call("acme__create", json!({})).await.declined();
    assert!(shop.vendor.writes().is_empty());
}

#[tokio::test]
async fn an_instant_decline_a_cancel_and_an_error_end_the_call_with_the_link_and_record_nothing() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let mcp = shop.agent.connect_with_forms().await;
    let error = json!({ "error": { "code": -32601, "message": "Method not found" } });
    let results = ["cancel", "maybe", "decline"].map(|action| json!({ "result": { "action": action } }));
    for mut reply in [error].into_iter().chain(results) {
        let mut call = mcp.start("acme__create", json!({}));
        let began = Instant::now();
        (reply["jsonrpc"], reply["id"]) = (json!("2.0"), call.card().await.id);
        assert_eq!(mcp.post(reply).await.status(), 202);
        // On a machine this slow, the decline was not instant.
        if began.elapsed() < Duration::from_secs(2) {
            assert_eq!(shop.ask(&call.outcome().await.awaiting().id).await["state"], "open");
        }
    }
    assert_eq!(shop.server.list("/asks").await.len(), 1);
}

#[tokio::test]
async fn after_the_card_wait_a_decline_is_nothing_and_an_accept_is_still_recorded() {
    let shop = Shop::on(Server::builder().env("GRAFT_CARD_WAIT_SECONDS", 3)).await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({}));
    let card = call.card().await;
    let awaiting = call.outcome().await;
    assert!(text(&awaiting.json["message"]).contains("answered meanwhile"));
    let ask = awaiting.awaiting().id;
    tokio::time::sleep(Duration::from_millis(500)).await;

    mcp.press(&card, "decline").await;
    assert_eq!(shop.ask(&ask).await["state"], "open");
    mcp.press(&card, "accept").await;
    assert_eq!(shop.ask(&ask).await["state"], "approved");
    shop.vendor.request_to("/orders").await;
    mcp.call("run_tool", json!({ "pendingActionId": ask })).await.value();
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn an_answer_elsewhere_takes_the_card_down_and_a_later_press_changes_nothing() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({}));
    let card = call.card().await;
    let ask = shop.server.next_ask().await;
    shop.server.answer_with(&ask, json!({ "allow": false, "note": "Not today." })).await.ok();
    assert_eq!(call.outcome().await.declined()["note"], "Not today.");
    assert_eq!(call.notifications[0]["method"], "notifications/cancelled");
    assert_eq!(call.notifications[0]["params"]["requestId"], card.id);
    mcp.press(&card, "accept").await;
    mcp.call("acme__create", json!({})).await.declined();
}

#[tokio::test]
async fn a_reply_after_a_restart_answers_its_own_card_and_no_other() {
    let mut shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut first = mcp.start("acme__create", json!({}));
    let old_card = first.card().await;
    let old_ask = shop.server.next_ask().await;
    shop.server.restart().await;

    let mut second = mcp.start("acme__delete", json!({}));
    let new_card = second.card().await;
    let new_ask = shop.server.next_ask().await;
    assert!(new_card.message.lines().next().unwrap().contains("DESTRUCTIVE"));
    mcp.press(&old_card, "accept").await;
    assert_eq!(shop.ask(&old_ask).await["state"], "approved");
    assert_eq!(shop.ask(&new_ask).await["state"], "open");
    mcp.call("run_tool", json!({ "pendingActionId": old_ask })).await.value();
    assert_eq!(shop.vendor.writes().iter().map(|write| &*write.method).collect::<Vec<_>>(), ["POST"]);
}

#[tokio::test]
async fn only_the_cards_own_agent_with_cards_still_on_can_reply() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({}));
    let card = call.card().await;
    let ask = shop.server.next_ask().await;

    shop.server.agent("hermes").await.connect_with_forms().await.press(&card, "accept").await;
    for guess in [json!(0), json!(ask), json!(text(&card.id)[1..])] {
        mcp.press(&Card { id: guess, ..card.clone() }, "accept").await;
    }
    shop.set_cards("off").await;
    mcp.press(&card, "accept").await;
    assert_eq!(call.outcome().await.awaiting().id, ask);
    assert_eq!(shop.ask(&ask).await["state"], "open");
}

#[tokio::test]
async fn without_both_the_setting_and_forms_an_ask_goes_by_link() {
    let shop = Shop::open().await;
    let forms = shop.agent.connect_with_forms().await;
    let urls = json!({ "elicitation": { "url": {} } });
    for formless in [shop.agent.connect().await, Mcp::connect(&shop.agent, "2025-11-25", urls).await] {
        formless.call("acme__create", json!({})).await.awaiting();
    }
    let credential = forms.call("request_credential", json!({ "connectionId": shop.connection.id })).await;
    assert_eq!(credential.awaiting().kind, "credential");

    shop.set_cards("not-destructive").await;
    forms.call("acme__delete", json!({})).await.awaiting();
    forms.start("acme__create", json!({})).card().await;
    shop.set_cards("off").await;
    forms.call("acme__create", json!({})).await.awaiting();
}

#[tokio::test]
async fn a_stream_cut_mid_card_resumes_with_the_link_and_then_with_the_result() {
    let mut shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let (event, card) = Events::of(mcp.post(call("c-1", "acme__create", json!({}))).await).next().await.unwrap();
    shop.server.restart().await;
    let resume = async || {
        let mut events = Events::of(mcp.http(Method::GET).header("last-event-id", &event).send().await.unwrap());
        let (_, response) = events.next().await.unwrap();
        assert_eq!((&response["id"], events.next().await), (&json!("c-1"), None));
        first_block(&response)
    };
    let awaiting = resume().await;
    assert_eq!(awaiting["status"], "awaiting_approval");
    assert!(text(&awaiting["url"]).contains(&format!("/pending/{}?t=", text(&awaiting["pendingActionId"]))));

    mcp.press(&Card { id: card["id"].clone(), message: String::new(), params: Value::Null }, "accept").await;
    assert_eq!(resume().await["method"], "POST");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn a_resume_ends_the_call_whose_cut_went_unseen_and_tells_where_a_no_is_withdrawn() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut events = Events::of(mcp.post(call(7, "acme__create", json!({}))).await);
    let (event, _) = events.next().await.unwrap();
    let ask = text(&resumed(&mcp, &event).await["pendingActionId"]);
    assert_eq!(first_block(&events.next().await.unwrap().1)["reason"], "cancelled");

    assert_eq!(shop.server.answer(&ask, false).await["settlement"]["callWaiting"], false);
    assert_eq!(resumed(&mcp, &event).await["url"], format!("{}/agents/{}", shop.server.url, shop.agent.id));
}

/// The result that a client gets when it comes back after this event.
async fn resumed(mcp: &Mcp, event: &str) -> Value {
    let response = mcp.http(Method::GET).header("last-event-id", event).send().await.unwrap();
    first_block(&Events::of(response).next().await.unwrap().1)
}

#[tokio::test]
async fn each_call_has_its_own_card_and_a_standing_yes_on_one_does_not_send_the_other() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut calls = [1, 2].map(|order| mcp.start("acme__delete", json!({ "order": order })));
    let cards = [calls[0].card().await, calls[1].card().await];
    assert!(cards[1].message.contains("\nInput: order=2\n") && cards[1].message.contains("Would send: DELETE"));
    mcp.press(&cards[0], "accept").await;
    calls[0].outcome().await.value();
    think().await;
    mcp.press(&cards[1], "decline").await;
    calls[1].outcome().await.declined();
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn an_accept_within_a_second_is_no_answer() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let began = Instant::now();
    let mut call = mcp.start("acme__create", json!({}));
    mcp.press_at_once(&call.card().await, "accept").await;
    // On a machine this slow, the accept was not instant.
    if began.elapsed() < Duration::from_secs(1) {
        assert_eq!(shop.ask(&call.outcome().await.awaiting().id).await["state"], "open");
        assert!(shop.vendor.writes().is_empty());
    }
}

#[tokio::test]
async fn a_card_counts_every_write_and_names_the_delete() {
    let shop = Shop::open().await;
    let source = "export default async (_: Input, ctx: Context) => {
        for (let n = 0; n < 24; n++) await ctx.fetch(`/items/${n}`, { method: 'POST' });
        await ctx.fetch('/account', { method: 'DELETE' });
    };";
    shop.server.tool(&shop.connection, "bulk", source, &[]).await;
    let card = shop.agent.connect_with_forms().await.start("acme__bulk", json!({})).card().await;
    let line = format!("\nWould send 25 writes, among them: DELETE {}/account\n", shop.vendor.url);
    assert!(card.message.contains(&line), "{}", card.message);
}

#[tokio::test]
async fn a_cancelled_call_closes_its_ask_and_a_later_press_sends_nothing() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({}));
    let card = call.card().await;
    // The same request id in another session is another call.
    shop.agent.connect().await.cancel(&call).await;
    assert_eq!(shop.server.open_asks().await.len(), 1);
    mcp.cancel(&call).await;
    call.outcome().await.failed("cancelled");
    mcp.press(&card, "accept").await;
    assert_eq!(shop.server.list("/asks").await[0]["state"], "closed");
    shop.agent.connect().await.call("acme__create", json!({})).await.awaiting();
    assert!(shop.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_dropped_connection_closes_nothing_and_a_yes_still_sends_the_call() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("acme__create", json!({ "item": "tea" }));
    call.card().await;
    drop(call);
    shop.server.answer(&shop.server.next_ask().await, true).await;
    assert_eq!(shop.vendor.request_to("/orders").await.json(), json!({ "item": "tea" }));
}

#[tokio::test]
async fn the_build_approval_can_be_given_on_a_card() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut call = mcp.start("run_tool", json!({ "name": "acme__create", "dryRun": true }));
    let card = call.card().await;
    assert!(card.message.contains("asks to acquire a tool") && card.message.contains("in the agent's words"));
    mcp.press(&card, "accept").await;
    assert!(call.outcome().await.note.unwrap().contains(r#""method":"POST""#));
    assert!(shop.vendor.writes().is_empty());
}
