//! The stand-in against python-telegram-bot, so that it is not only what Graft's own client expects.

use super::*;

#[tokio::test]
#[ignore = "needs python-telegram-bot, which comes with Hermes"]
async fn python_telegram_bot_works_against_the_stand_in_and_meets_its_limits() {
    let api = BotApi::start().await;
    let bot = api.bot(1001);
    let mut python = std::process::Command::new(peer("harness/hermes/bin/python"));
    python.arg("-B").arg(script("telegram_library.py")).args([api.url(), &bot.token]).env("NO_PROXY", "127.0.0.1");
    let mut python = Process::spawn(&mut python);
    bot.hears(OWNER, "/start 0123");
    let message = bot.shows(&["😀 0123"]).await;
    assert_eq!(message.live_text().trim(), "😀");
    assert_eq!(bot.press(OWNER, &message, "Approve").await, "Thanks");
    assert!(python.ended().await.success());
    assert_eq!(bot.shows(&["Pressed yes"]).await.id, message.id);

    let refusals = ["RetryAfter", "not modified", "too long", "Button_data_invalid", "Conflict", "InvalidToken"];
    assert!(refusals.iter().all(|refusal| python.log().contains(refusal)), "{}", python.log());
    assert_eq!(bot.take_faults().len(), 3);
}
