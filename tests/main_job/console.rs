use super::*;

#[tokio::test]
#[ignore = "needs Chromium and Gitea"]
async fn a_new_ask_appears_without_a_reload_and_its_answer_releases_the_call() {
    let site = Site::start(Server::builder().waiting()).await;
    let agent = site.agent("other").await;
    let browser = Browser::start().await;
    browser.sign_in(&site.server).await;
    browser.run("await page.evaluate(() => { window.neverReloaded = true })").await;

    let mcp = agent.connect().await;
    let mut call = mcp.start(CREATE, titled("Pushed"));
    browser.see("Pushed").await;
    assert_eq!(browser.run("return page.evaluate(() => window.neverReloaded)").await, true);
    browser.press("Approve").await;
    assert_eq!(call.outcome().await.value()["title"], "Pushed");
    assert_eq!(site.titles().await, ["Pushed"]);
}
