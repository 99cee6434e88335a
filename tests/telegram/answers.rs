//! What a press answers, and what it leaves alone.

use super::*;

#[tokio::test]
async fn only_the_owners_press_on_an_open_call_counts() {
    let phone = Phone::paired().await;
    let bot = &phone.bot;
    let tea = phone.ask("tea").await;
    let message = bot.shows(&["tea"]).await;
    assert_eq!(message.labels(), ["Decline", "Approve", "Approve only this"]);

    assert_eq!(bot.press(STRANGER, &message, "Approve").await, "Only the owner can answer.");
    let greeting = &bot.sent_to(OWNER)[0];
    assert_eq!(bot.answer_to(&bot.send_press(OWNER, greeting, message.button("Approve"))).await, OUT_OF_DATE);
    assert_eq!(bot.answer_to(&bot.send_press(OWNER, &message, &tea)).await, OUT_OF_DATE);
    assert_eq!(phone.state_of(&tea).await, "open");

    assert_eq!(bot.press(OWNER, &message, "Approve only this").await, "Approved.");
    let done = bot.shows(&["tea", "Approved here, for no later call.", "✅ Done (HTTP 200)"]).await;
    assert_eq!((done.id, done.labels()), (message.id, vec![]));
    assert!(phone.server.list("/activity?kind=answer").await[0]["channel"] == "telegram");
    phone.mcp.call("run_tool", json!({ "pendingActionId": tea })).await.value();

    // The old message's buttons give no standing answer, and do not reach the next call.
    let rice = phone.ask("rice").await;
    for label in ["Approve", "Decline"] {
        assert_eq!(bot.press(OWNER, &message, label).await, OUT_OF_DATE);
    }
    let message = bot.shows(&["rice"]).await;
    assert_eq!(phone.state_of(&rice).await, "open");

    phone.vendor.reply("POST", "/orders", 422, json!({ "error": "the vendor's words" }));
    assert_eq!(bot.press(OWNER, &message, "Approve").await, "Approved.");
    let refused = bot.shows(&["rice", "Approved here, for later calls too.", "⚠️ Write refused (HTTP 422)"]).await;
    assert!(!refused.text.contains("the vendor's words"));
    phone.vendor.reply("POST", "/orders", 200, json!({}));
    phone.mcp.call("run_tool", json!({ "pendingActionId": rice })).await;
    phone.mcp.call(CREATE, json!({ "item": "salt" })).await.value();
    assert_eq!(phone.items(), ["tea", "rice", "salt"]);
    assert_eq!(bot.asks().len(), 2);
}

#[tokio::test]
async fn a_button_answers_no_call_that_joined_its_message_later() {
    let phone = Phone::paired().await;
    let bot = &phone.bot;
    phone.ask("tea").await;
    let milk = phone.ask("milk").await;
    let two = bot.shows(&["2 calls", "tea", "milk"]).await;
    let rice = phone.ask("rice").await;
    let three = bot.shows(&["3 calls", "A yes sends 3 writes.", "rice"]).await;
    let hasty = bot.send_press(OWNER, &three, three.button("Approve"));
    assert!(bot.answer_to(&hasty).await.starts_with("Calls joined this message just now"));
    assert_eq!((three.id, phone.server.open_asks().await.len()), (two.id, 3));

    phone.server.answer_with(&milk, json!({ "allow": false, "once": true })).await.ok();
    assert_eq!(bot.press(OWNER, &two, "Approve").await, "Approved.");
    let rest = bot.shows(&["#1 Done (HTTP 200)", "#2 Declined", "A yes sends 1 write."]).await;
    assert_eq!((phone.items(), phone.state_of(&rice).await), (vec!["tea".to_owned()], "open".to_owned()));

    eventually("the press to count", async || {
        (bot.press(OWNER, &rest, "Approve only this").await == "Approved.").then_some(())
    })
    .await;
    bot.shows(&["Declined elsewhere, for no later call. (1 call)", "✅ Done: 2"]).await;
    assert_eq!(phone.items(), ["tea", "rice"]);
    assert_eq!(bot.asks().len(), 1);
}

#[tokio::test]
async fn calls_that_do_not_fit_get_no_yes_until_a_message_shows_them() {
    let phone = Phone::paired().await;
    let bot = &phone.bot;
    let items: Vec<_> = (0..6).map(|n| format!("letter {n} {}", "😀".repeat(320))).collect();
    for item in &items {
        phone.ask(item).await;
    }
    let first = bot.shows(&["3 calls", "No room for 3 more calls."]).await;
    assert!(items[..3].iter().all(|item| first.text.contains(item)) && !first.text.contains("letter 3"));
    eventually("the press to count", async || (bot.press(OWNER, &first, "Approve").await == "Approved.").then_some(()))
        .await;

    let second = bot.shows(&["letter 3", "letter 5"]).await;
    bot.shows(&["letter 0", "✅ Done: 3"]).await;
    assert_eq!(phone.items(), items[..3]);
    assert_eq!(bot.press(OWNER, &second, "Decline").await, "Declined.");
    phone.mcp.call(CREATE, json!({ "item": "later" })).await.declined();
    assert_eq!((phone.items().len(), bot.asks().len()), (3, 2));
}

#[tokio::test]
async fn a_scripts_calls_of_several_tools_are_one_message_and_one_press() {
    let phone = Phone::paired().await;
    let code = "for (const item of ['tea', 'rice']) await call('acme__create', { item });
        await call('acme__delete', { item: 'salt' });";
    phone.mcp.call("run_script", json!({ "code": code })).await.awaiting();
    let apart = phone.ask("milk").await;
    let message = phone.bot.shows(&["3 calls", "A yes sends 3 writes (1 destructive).", "tea", "rice", "salt"]).await;
    assert!(message.text.find("acme__delete (DESTRUCTIVE").unwrap() < message.text.find(CREATE).unwrap());

    assert_eq!(phone.bot.press(OWNER, &message, "Approve only these 3").await, "Approved.");
    phone.bot.shows(&["Approved here, for no later call.", "✅ Done: 3"]).await;
    phone.bot.shows(&["1 call", "milk"]).await;
    assert_eq!(phone.items(), ["tea", "rice", "salt"]);
    assert_eq!((phone.state_of(&apart).await.as_str(), phone.bot.asks().len()), ("open", 2));
}
