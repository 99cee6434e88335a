//! The console's Channels page.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_person_sets_up_tests_and_removes_channels() {
    let shop = Shop::open().await;
    let receiver = Vendor::start().await;
    let browser = Browser::start().await;
    browser.sign_in(&shop.server).await;
    browser.goto(&format!("{}/channels", shop.server.url)).await;
    browser.fill("#webhook-url", &receiver.url).await;
    browser.fill("#webhook-name", "<b>Phone</b>").await;
    browser.press("Add webhook").await;
    browser.see("ends with its topic").await;
    browser.look("channels-refused").await;

    browser.click("#format-standard").await;
    browser.press("Add webhook").await;
    assert!(browser.text("#new-secret pre").await.starts_with("whsec_"));
    browser.see("<b>Phone</b>").await;
    browser.press("Send a test").await;
    browser.see("The test notice was delivered.").await;
    assert_eq!(receiver.writes()[0].json()["type"], "webhook.test");
    receiver.reply("POST", "/", 404, json!({}));
    browser.press("Send a test").await;
    browser.see("The receiver answered 404.").await;

    browser.click("#remotes summary").await;
    browser.fill("#remote-name", "Bot").await;
    browser.click("#remotes [value=only]").await;
    browser.click("#remotes [name=agent]").await;
    browser.press("Create token").await;
    let (mut client, _) = connect(&shop.server, &browser.text("#new-token pre").await).await;
    assert_eq!(shop.server.list("/channels").await[1]["agents"], json!([shop.agent.id]));
    browser.look("channels").await;
    assert_eq!(browser.errors().await, [] as [String; 0]);
    browser.run("await page.evaluate(() => { window.confirm = () => true; })").await;
    browser.press("Revoke").await;
    assert!(matches!(frame(&mut client).await, ToAdapter::Error { .. }));
}
