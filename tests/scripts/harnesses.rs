//! A script's writes through the real Hermes, and through the real OpenClaw and Chromium.

use super::*;

#[tokio::test]
#[ignore = "needs Hermes"]
async fn hermes_shows_one_card_for_a_scripts_writes() {
    let shop = Shop::open().await;
    let hermes = Driver::hermes(&shop.agent, "once").call("run_script", code(TWO_TOOLS));
    let chat = hermes.arguments(&["--press-after", "1.2"]).run().await;
    assert_eq!(chat.cards.len(), 1, "{chat:?}");
    assert!(
        ["5 writes", "2 × acme__delete", "3 × acme__create"].iter().all(|it| chat.cards[0].contains(it)),
        "{chat:?}"
    );
    assert!(chat.results[0].contains("they have run"), "{chat:?}");
    assert_eq!(sent(&shop), [1, 2, 3, 4, 5]);
}

#[tokio::test]
#[ignore = "needs OpenClaw and Chromium"]
async fn openclaw_relays_one_link_to_one_card() {
    let shop = Shop::open().await;
    let agent = shop.server.agent("openclaw").await;
    let chat = Driver::openclaw(&agent).call("run_script", code(TWO_TOOLS)).run().await;
    assert_eq!(chat.replies[0].matches("/pending/").count(), 1, "{chat:?}");

    let browser = Browser::start().await;
    browser.goto(&chat.link()).await;
    browser.submit_sign_in(&shop.server).await;
    browser.see("5 of 5 ticked").await;
    browser.look("script-card").await;
    browser.click("[data-tick-all] >> nth=0").await;
    browser.see("3 of 5 ticked").await;
    browser.click("[name=also] >> nth=0").await;
    assert_eq!(sent(&shop), NOTHING);
    browser.press("Approve once").await;
    browser.see("Done: 3").await;
    browser.see("1 other call of this script").await;
    browser.look("script-card-answered").await;
    eventually("the writes", async || (sent(&shop) == [1, 2, 3, 4]).then_some(())).await;
    assert_eq!(browser.errors().await, [""; 0]);
}
