//! Telegram, webhooks, remote adapters and wake targets.

use graft_adapters::remote::Client;

use super::*;
use crate::telegram::bot_api::{BotApi, OWNER};

async fn bot_shows(server: &Server, words: &str) {
    eventually(&format!("{words:?} in the bot's status"), async || {
        server.get("/telegram").await.ok().to_string().contains(words).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_bot_that_is_unpaired_out_of_reach_or_refused_is_found() {
    let api = BotApi::start().await;
    let mut server = Server::builder().env("GRAFT_TELEGRAM_API_URL", api.url()).start().await;
    let home = Home::new();
    Report::of(&home, &server, &[]).await.has("telegram", "ok", "None is set up");

    let bot = api.bot(1001);
    let code = text(&server.post("/telegram", json!({ "token": bot.token })).await.ok()["pairingCode"]);
    let report = Report::of(&home, &server, &[]).await;
    assert!(!report.has("telegram", "warning", "not paired").0.to_string().contains(&code));

    bot.hears(OWNER, &format!("/start {code}"));
    bot.shows(&["Paired."]).await;
    Report::of(&home, &server, &[]).await.has("telegram", "ok", "paired with").has("links", "ok", "Telegram");
    assert_eq!(bot.sent_to(OWNER).len(), 1);

    // A second stand-in knows no bot, and so refuses the token.
    let forgetful = BotApi::start().await;
    for (url, words) in
        [(forgetful.url(), "does not accept this token"), (stopped_server().await.as_str(), "cannot be reached")]
    {
        server.stop().await;
        server.set("GRAFT_TELEGRAM_API_URL", url);
        server.restart().await;
        bot_shows(&server, words).await;
        Report::of(&home, &server, &[]).await.has("telegram", "broken", words).has("links", "warning", "working");
    }
}

#[tokio::test]
async fn a_webhook_and_a_wake_are_judged_by_their_last_try_and_get_no_message() {
    let server = Server::start().await;
    let receiver = Vendor::start().await;
    let home = Home::new();
    let agent = server.agent("openclaw").await.id;
    let wake = json!({ "wake": { "url": receiver.url, "secret": "a-secret-for-wakes" } });
    server.patch(&format!("/agents/{agent}"), wake).await.ok();
    let webhook = text(&server.post("/webhooks", json!({ "name": "Phone", "url": receiver.url })).await.ok()["id"]);
    let report = Report::of(&home, &server, &[]).await;
    report.has("channel Phone", "unchecked", "webhook test").has("wake openclaw", "unchecked", "--test");
    assert!(receiver.requests().is_empty());

    for (answer, status, words) in [(500, "broken", "500"), (200, "ok", "took the last message")] {
        receiver.reply("POST", "*", answer, json!({}));
        server.post(&format!("/webhooks/{webhook}/test"), json!({})).await.ok();
        server.post(&format!("/agents/{agent}/wake/test"), json!({})).await.ok();
        Report::of(&home, &server, &[]).await.has("channel Phone", status, words).has("wake openclaw", status, words);
    }
    assert_eq!(receiver.requests().len(), 4);
}

#[tokio::test]
async fn a_remote_adapter_is_down_while_it_has_no_socket() {
    let server = Server::start().await;
    let home = Home::new();
    let token = text(&server.post("/remotes", json!({ "name": "Chat", "agents": "all" })).await.ok()["token"]);
    let client = Client::connect(&server.url.parse().unwrap(), &token).await.unwrap();
    Report::of(&home, &server, &[]).await.has("channel Chat", "ok", "is connected");

    drop(client);
    let is_gone = async || (server.list("/channels").await[0]["connected"] == false).then_some(());
    eventually("the socket to close", is_gone).await;
    Report::of(&home, &server, &[]).await.has("channel Chat", "warning", "not connected");
}

#[tokio::test]
async fn others_text_cannot_steer_the_terminal_or_add_a_line() {
    let stand_in = Vendor::start().await;
    let health = json!({
        "status": "ok", "version": "1\u{1b}[2J\nok forged\u{202e}", "database": "ok", "toolbox": "ok", "parked": [],
        "confinement": [],
    });
    stand_in.reply("GET", "/api/health", 200, health);
    let (_, printed) = run(&mut doctor(&Home::new(), &Operator::at(&stand_in.url)), "").await;
    assert!(printed.contains("Graft 1<U+001B>[2J ok forged<U+202E> answers"), "{printed}");
}
