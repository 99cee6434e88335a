//! Outages, pauses, crashes and a second node lose no ask and repeat no message.

use super::*;

#[tokio::test]
async fn an_outage_and_a_429_with_a_restart_only_delay_a_message() {
    let mut phone = Phone::paired().await;
    phone.bot.shows(&["Paired."]).await;
    phone.bot.set_down(true);
    phone.ask("tea").await;
    eventually("a write to fail", async || (phone.bot.writes_while_down() > 0).then_some(())).await;
    // The gateway quoted the URL. The operator's client checks each reply for the token, and the server its log.
    let problem = status_with(&phone.server, "problem", "Bad Gateway").await;
    assert!(text(&problem["problem"]).contains("/bot1001:[redacted]/"), "{problem}");

    // The stand-in fails the test if anything is written during the pause.
    phone.bot.next_send_meets(Mishap::TooManyRequests { seconds: 3 });
    phone.bot.set_down(false);
    status_with(&phone.server, "problem", "pause for 3 s").await;
    phone.server.restart().await;
    let message = phone.bot.shows(&["tea"]).await;
    assert_eq!(phone.bot.press(OWNER, &message, "Approve").await, "Approved.");
    phone.bot.shows(&["tea", "Done"]).await;
    assert_eq!((phone.bot.asks().len(), phone.items()), (1, vec!["tea".to_owned()]));
    assert_eq!(phone.server.get("/telegram").await.ok()["problem"], Value::Null);
    assert!(phone.server.log().contains("Bad Gateway"));
}

#[tokio::test]
async fn a_message_whose_reply_was_lost_to_a_gateway_or_a_crash_is_not_sent_again() {
    let mut phone = Phone::paired().await;
    phone.bot.shows(&["Paired."]).await;
    phone.bot.next_send_meets(Mishap::ReplyLost);
    let tea = phone.ask("tea").await;
    phone.bot.shows(&["tea"]).await;
    phone.server.answer_with(&tea, json!({ "allow": false, "once": true })).await.ok();
    phone.bot.shows(&["tea", "Declined elsewhere"]).await;

    phone.bot.next_send_meets(Mishap::Hang);
    phone.ask("rice").await;
    let message = phone.bot.shows(&["rice"]).await;
    phone.server.kill();
    let press = phone.bot.send_press(OWNER, &message, message.button("Approve"));
    phone.server.restart().await;
    assert_eq!(phone.bot.answer_to(&press).await, "Approved.");
    phone.bot.shows(&["rice", "Done"]).await;
    assert_eq!((phone.bot.asks().len(), phone.items()), (2, vec!["rice".to_owned()]));
}

#[tokio::test]
async fn a_blocked_bot_is_reported_and_a_deleted_message_loses_no_call() {
    let phone = Phone::paired().await;
    phone.bot.set_blocked(true);
    phone.ask("tea").await;
    status_with(&phone.server, "problem", "unblock it").await;
    phone.bot.set_blocked(false);
    phone.bot.delete(&phone.bot.shows(&["tea"]).await);
    phone.ask("rice").await;
    phone.bot.shows(&["2 calls", "tea", "rice"]).await;
    assert_eq!(phone.bot.asks().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn one_of_two_nodes_polls_and_the_other_takes_over() {
    let mut phone = Phone::on(Server::builder().postgres().env("GRAFT_PUBLIC_URL", "https://graft.example")).await;
    let mut second = phone.server.sibling().start().await;
    phone.mcp.url = format!("{}/mcp", second.url);
    phone.ask("tea").await;
    let tea = phone.bot.shows(&["tea"]).await;

    // The first node gives its lease up as it stops.
    assert!(phone.server.stop().await.success());
    assert_eq!(phone.bot.press(OWNER, &tea, "Approve only this").await, "Approved.");
    phone.bot.shows(&["tea", "Done"]).await;

    // The second dies in the middle of sending, and its lease has to run out.
    phone.server.restart().await;
    phone.bot.next_send_meets(Mishap::Hang);
    let delete = phone.mcp.call("acme__delete", json!({ "item": "rice" })).await.awaiting().id;
    phone.bot.shows(&["rice"]).await;
    second.kill();
    phone.server.answer(&delete, true).await;
    phone.bot.shows(&["rice", "Approved elsewhere", "Done"]).await;
    assert_eq!(phone.items(), ["tea", "rice"]);
    assert_eq!((phone.bot.sent_to(OWNER).len(), phone.bot.conflicts()), (3, 0));
}
