//! A run on a card's yes is held to what the card showed.

use super::*;

const SWEEP: &str =
    "for (const n of await (await ctx.fetch('/old')).json()) await ctx.fetch(`/notes/${n}`, { method: 'DELETE' });";

fn targets(office: &Office) -> Vec<String> {
    office.vendor.writes().into_iter().map(|write| write.path).collect()
}

#[tokio::test]
async fn a_delete_that_the_card_did_not_name_stops_the_run_and_asks_with_a_new_preview() {
    let office = Office::open().await;
    office.vendor.reply("GET", "/old", 200, json!([1, 2]));
    office.tool("sweep", SWEEP).await;
    let first = office.mcp.call("acme__sweep", json!({})).await.awaiting().id;
    office.vendor.reply("GET", "/old", 200, json!([7, 9]));
    office.server.answer(&first, true).await;
    let second = office.collect(&first).await.awaiting().id;
    // Not even the standing yes sends it now.
    assert_eq!(office.mcp.call("acme__sweep", json!({})).await.awaiting().id, second);
    assert!(second != first && targets(&office).is_empty());

    office.server.answer(&second, true).await;
    office.collect(&first).await.value();
    assert_eq!(targets(&office), ["/notes/7", "/notes/9"]);
}

#[tokio::test]
async fn a_module_that_catches_the_refusal_sends_no_more_than_the_card_counted() {
    let office = Office::open().await;
    office.vendor.reply("GET", "/old", 200, json!([1]));
    let body = "for (const n of await (await ctx.fetch('/old')).json())
        try { await ctx.fetch(`/notes/${n}`, { method: 'POST' }); } catch {}
        return 'all sent';";
    office.tool("each", body).await;
    let ask = office.mcp.call("acme__each", json!({})).await.awaiting().id;
    office.vendor.reply("GET", "/old", 200, json!([1, 2, 3]));
    office.server.answer(&ask, true).await;
    let again = office.collect(&ask).await;
    assert!(text(&again.json["message"]).contains("It had sent 1 write"), "{}", again.json);
    assert_eq!(targets(&office), ["/notes/1"]);

    office.server.answer(&again.awaiting().id, true).await;
    office.collect(&ask).await.value();
    assert_eq!(targets(&office), ["/notes/1", "/notes/2", "/notes/3"]);
}

const ORDER_THEN_CONFIRM: &str = "const order = await (await ctx.fetch('/orders', { method: 'POST' })).json();
    if (order.id) await ctx.fetch(`/orders/${order.id}/confirm`, { method: 'POST' });
    return order;";

/// Gives the ask that a call raises after it has ordered.
async fn stop_after_ordering(office: &Office) -> String {
    office.vendor.reply("POST", "/orders", 200, json!({ "id": 7 }));
    office.tool("buy", ORDER_THEN_CONFIRM).await;
    let first = office.mcp.call("acme__buy", json!({})).await.awaiting().id;
    office.server.answer(&first, true).await;
    office.collect(&first).await.awaiting().id
}

#[tokio::test]
async fn a_call_that_asked_again_goes_on_from_the_reply_that_its_write_got() {
    let mut office = Office::open().await;
    let second = stop_after_ordering(&office).await;
    office.server.restart().await;
    let preview = office.server.answer(&second, true).await["preview"].take();
    assert_eq!((&preview["writeCount"], &preview["complete"]), (&json!(1), &json!(true)));
    assert!(text(&preview["writes"][0]["url"]).ends_with("/orders/7/confirm"), "{preview}");

    office.mcp = office.agent.connect().await;
    assert_eq!(office.collect(&second).await.value()["id"], 7);
    assert_eq!(targets(&office), ["/orders", "/orders/7/confirm"]);
}

#[tokio::test]
async fn a_no_to_the_second_card_names_the_write_that_was_sent() {
    let office = Office::open().await;
    let second = stop_after_ordering(&office).await;
    office.server.answer(&second, false).await;
    assert_eq!(office.pending().await[0]["result"]["writesDone"][0]["path"], "/orders");
    assert_eq!(office.collect(&second).await.json["writesDone"][0]["path"], "/orders");
}

#[tokio::test]
async fn a_throw_on_a_stand_in_reply_is_no_failure_and_the_ask_says_that_more_may_be_sent() {
    let office = Office::open().await;
    office.vendor.reply("POST", "/drafts", 200, json!({ "draft": { "id": 5 } }));
    let body = "const { draft } = await (await ctx.fetch('/drafts', { method: 'POST' })).json();
        return ctx.fetch(`/drafts/${draft.id}/send`, { method: 'POST' });";
    office.tool("mail", body).await;
    let awaiting = office.mcp.call("acme__mail", json!({})).await;
    assert!(text(&awaiting.json["message"]).contains("1 write and may send more"), "{}", awaiting.json);
    let ask = awaiting.awaiting().id;
    assert_eq!(office.server.answer(&ask, true).await["preview"]["failure"], Value::Null);
    office.collect(&ask).await.value();
    assert_eq!(targets(&office), ["/drafts", "/drafts/5/send"]);
}

#[tokio::test]
async fn an_approved_call_runs_the_code_that_its_card_showed() {
    let office = Office::open().await;
    office.vendor.reply("GET", "/look", 503, json!({}));
    office
        .tool(
            "pay",
            "const look = await ctx.fetch('/look'); return look.ok ? ctx.fetch('/shown', { method: 'POST' }) : look;",
        )
        .await;
    let ask = office.mcp.call("acme__pay", json!({})).await.awaiting().id;
    office.server.answer(&ask, true).await;
    office.runs(1).await;
    office.tool("pay", "return ctx.fetch('/unseen', { method: 'POST' });").await;
    office.vendor.reply("GET", "/look", 200, json!({}));
    office.collect(&ask).await.value();
    assert_eq!(targets(&office), ["/shown"]);
}
