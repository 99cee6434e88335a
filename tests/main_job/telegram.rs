//! The owner answers in Telegram after the agent's turn has ended, and the woken agent reports back.

use super::*;
use crate::telegram::bot_api::{BotApi, OWNER};
use crate::telegram::pair;

#[tokio::test]
#[ignore = "needs OpenClaw and Gitea"]
async fn openclaw_reports_an_issue_that_was_approved_in_telegram_after_its_turn() {
    approve_late("openclaw", Driver::openclaw, "telegram").await;
}

#[tokio::test]
#[ignore = "needs Hermes and Gitea"]
async fn hermes_reports_an_issue_of_an_unattended_job_that_was_approved_in_telegram() {
    approve_late("hermes", |agent| Driver::hermes(agent, "noninteractive"), "cron").await;
}

async fn approve_late(harness: &str, driver: fn(&Agent) -> Driver, surface: &str) {
    let api = BotApi::start().await;
    let site = Site::start(Server::builder().env("GRAFT_TELEGRAM_API_URL", api.url())).await;
    let bot = api.bot(1001);
    pair(&site.server, &bot).await;
    let agent = site.agent(harness).await;
    let turn_ended = site.server.sibling().home().join("turn-ended");
    let driver = driver(&agent).call(CREATE, titled("From the phone")).arguments(&["--surface", surface]);
    let driver = driver.with_wake(&site.server).await.woken(&turn_ended).call("list_pending", json!({}));

    let owner = async {
        // The driver keeps the deadline for this.
        while !turn_ended.exists() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        let message = bot.shows(&[CREATE, "From the phone"]).await;
        assert_eq!(site.titles().await, [""; 0]);
        assert_eq!(bot.press(OWNER, &message, "Approve").await, "Approved.");
        bot.shows(&["From the phone", "✅ Done (HTTP 201)"]).await;
    };
    let (chat, ()) = tokio::join!(driver.run(), owner);
    assert!(chat.results[0].contains("awaiting_approval"), "{chat:?}");
    // Telegram's MarkdownV2 escapes punctuation, and shows it plain.
    assert!(chat.replies.last().unwrap().replace('\\', "").contains("/plans/issues/1"), "{chat:?}");
    assert_eq!(site.titles().await, ["From the phone"]);
    assert_eq!(bot.asks().len(), 1);
}
