//! Pushes to an open page.

use futures_util::StreamExt;
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use super::*;

async fn title_becomes(browser: &Browser, title: &str) {
    eventually(title, async || (browser.run("return page.title()").await == title).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_new_ask_appears_by_itself_and_its_answer_releases_the_call() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let browser = shop.browser("/pending").await;
    let mut call = shop.mcp.start("acme__create-order", order());
    browser.see("asks to run acme__create-order").await;
    title_becomes(&browser, "(1) Pending · Graft").await;
    browser.press("Approve").await;
    call.outcome().await.value();
    browser.see("Approved in the console").await;
    browser.see("The result").await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_push_wipes_no_form_and_moves_no_button() {
    let shop = Shop::open().await;
    let kept = shop.create().await.awaiting();
    let above = shop.delete().await.awaiting();
    let browser = shop.browser("/pending").await;
    let card = format!("#ask-{}", kept.id);
    browser.click(&format!("{card} summary:has-text('Add a note')")).await;
    browser.click(&format!("{card} [role=switch]")).await;
    browser.fill(&format!("{card} textarea"), "Half a thou").await;
    let approve = json!(format!("{card} .standing .primary"));
    let place = async || browser.run_with("return page.locator(arg).boundingBox()", approve.clone()).await;
    browser.run_with("await page.hover(arg)", approve.clone()).await;
    let before = place().await;

    shop.acquire("Refund an order").await;
    browser.see("asks to acquire a tool").await;
    assert_eq!(place().await, before);
    shop.server.answer(&above.id, false).await;
    browser.see("Declined through the API").await;
    assert_eq!(place().await, before);

    let form = "return [await page.inputValue(`${arg} textarea`), await page.isChecked(`${arg} [role=switch]`)]";
    assert_eq!(browser.run_with(form, json!(card)).await, json!(["Half a thou", true]));
    title_becomes(&browser, "(2) Pending · Graft").await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_catches_up_after_a_lost_connection() {
    let mut shop = Shop::open().await;
    let first = shop.create().await.awaiting();
    let browser = shop.browser("/pending").await;
    shop.server.kill();
    browser.see("Connection lost").await;
    // A server on another port makes these changes, so that the page gets no push for them.
    let elsewhere = shop.server.sibling().start().await;
    elsewhere.answer(&first.id, true).await;
    shop.mcp.url = format!("{}/mcp", elsewhere.url);
    shop.delete().await.awaiting();
    drop(elsewhere);

    shop.server.restart().await;
    browser.see("asks to run acme__delete-order").await;
    browser.see("Approved through the API").await;
    assert_eq!(browser.run("return page.isVisible('#offline')").await, false);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn times_are_in_the_readers_zone_also_on_a_pushed_card() {
    let shop = Shop::open().await;
    let browser = shop.browser("/pending").await;
    let zone = "const devtools = await context.newCDPSession(page);
        await devtools.send('Emulation.setTimezoneOverride', { timezoneId: 'Asia/Kathmandu' })";
    browser.run(zone).await;
    shop.create().await.awaiting();
    let exact = text(&browser.run("return page.getAttribute('.card time', 'datetime')").await);
    let minute = (exact[14..16].parse::<u32>().unwrap() + 45) % 60;
    let shown = browser.text(".card time").await;
    assert!(shown.contains(&format!(":{minute:02}")) && !shown.contains("UTC"), "{exact} is shown as {shown}");
}

#[tokio::test]
async fn a_socket_hears_the_count_and_ends_with_its_sign_in() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let url = format!("{}/live", shop.server.url.replace("http", "ws")).parse().unwrap();
    let request = ClientRequestBuilder::new(url).with_header("cookie", &owner.cookie);
    let (mut socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
    let mut count = async || {
        let message = within("a push", socket.next()).await?.ok().filter(|message| message.is_text())?;
        serde_json::from_str::<Value>(message.to_text().unwrap()).unwrap()["openAsks"].as_u64()
    };
    assert_eq!(count().await, Some(0));
    shop.create().await.awaiting();
    while count().await.unwrap() != 1 {}

    owner.post("/account/sign-out-everywhere", &[]).await;
    shop.delete().await.awaiting();
    while let Some(count) = count().await {
        assert_eq!(count, 1);
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_open_card_shows_its_expiry() {
    let shop = Shop::on(Server::builder().env("GRAFT_PENDING_ACTION_TTL_HOURS", 0.0008)).await;
    let browser = shop.browser("/pending").await;
    shop.visit(&browser, &format!("/pending/{}", shop.create().await.awaiting().id)).await;
    browser.see("Nobody answered").await;
    browser.look("run-expired").await;
}
