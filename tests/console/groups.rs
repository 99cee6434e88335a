//! The open calls of one agent, tool and connection as one card.

use super::*;

#[tokio::test]
async fn calls_share_a_card_that_says_once_what_they_have_in_common() {
    let shop = Shop::open().await;
    let asks = shop.create_many(1..=5).await;
    shop.delete().await.awaiting();
    let other = shop.server.agent("other").await.connect().await;
    other.call("run_tool", json!({ "vendor": "acme", "name": "create-order" })).await.awaiting();
    let owner = Session::of(&shop.server).await;
    assert_eq!(owner.get("/pending").await.card_count(), 3);

    let page = owner.card(&asks[2]).await;
    let shared = "The same in every call customer Northwind Cafe Each call";
    page.says(200, &["5 calls", "would send: 5 writes", shared, "item quantity Oat milk 1 POST /orders"]);
    assert_eq!(page.values("also"), asks);
}

#[tokio::test]
async fn one_press_answers_the_ticked_calls_and_no_other() {
    let shop = Shop::open().await;
    let asks = shop.create_many(1..=4).await;
    let owner = Session::of(&shop.server).await;
    let drawn = owner.card(&asks[0]).await.values("also");
    let late = shop.create_many([5]).await;

    // The call in the card's own address is the unticked one.
    let answered = owner.answer(&asks[0], &drawn[1..], &[("allow", "true")]).await;
    assert_eq!(answered.header("location"), format!("/pending/{}", asks[1]));
    owner.card_saying(&asks[3], "Done: 3").await.says(200, &["3 calls", "2 other calls of this tool"]);
    assert_eq!(shop.quantities_sent(3).await, [2, 3, 4]);
    assert_eq!(owner.get("/pending").await.values("also"), [asks[0].clone(), late[0].clone()]);
}

#[tokio::test]
async fn a_refused_answer_keeps_what_was_typed_and_ticks_no_new_call() {
    let shop = Shop::open().await;
    let asks = shop.create_many(1..=4).await;
    let owner = Session::of(&shop.server).await;
    owner.answer(&asks[0], &[], &[("allow", "true")]).await.says(422, &["No call is ticked"]);
    shop.create_many([5]).await;

    let only = r#"["customer","Northwind Cafe"]"#;
    let typed = [("allow", "true"), ("note", "Not <b>today</b>"), ("only", only), ("uses", "many"), ("until", "1 day")];
    let page = owner.answer(&asks[0], &asks[..3], &typed).await;
    page.says(422, &["must be a whole number", "5 calls", "Not <b>today</b>"]);
    assert_eq!(page.values("also"), asks[..3]);
    assert_eq!([page.values("only"), page.values("uses")], [[only], ["many"]]);
    assert!(page.html.contains(r#"value="1 day" selected"#));

    shop.server.answer_with(&asks[0], json!({ "allow": false, "once": true })).await.ok();
    let page = owner.answer(&asks[0], &asks[..3], &[("allow", "true"), ("note", "Kept")]).await;
    assert_eq!(page.says(409, &["none was answered", "Kept"]).values("also"), asks[1..3]);
    assert_eq!(shop.server.open_asks().await.len(), 4);
    assert!(shop.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_thousand_calls_fit_one_form() {
    let shop = Shop::open().await;
    // A read-only tool has no dry run, which keeps this quick.
    let path = shop.tool_path("list-orders").await;
    let owner = Session::of(&shop.server).await;
    owner.post(&format!("/agents/{}{path}/ask-every-time", shop.agent.id), &[("on", "true")]).await;
    for page in 0..1000 {
        shop.mcp.call("acme__list-orders", json!({ "page": page })).await.awaiting();
    }
    let ticked = owner.get("/pending").await.says(200, &["1000 calls"]).values("also");
    assert_eq!(ticked.len(), 1000);
    assert_eq!(owner.answer(&ticked[0], &ticked, &[("allowOnce", "false")]).await.status, 303);
    owner.card(&ticked[999]).await.says(200, &["a no for these calls", "Not sent: 1000"]);
    assert!(shop.vendor.requests().is_empty());
}

/// The names of the visible answering buttons, in their order.
async fn buttons(browser: &Browser) -> Value {
    browser.run("return page.locator('.answers button').filter({ visible: true }).allInnerTexts()").await
}

fn tick(ask: &str) -> String {
    format!("[name=also][value='{ask}']")
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn later_calls_join_a_card_only_when_they_are_taken_in() {
    let shop = Shop::open().await;
    let asks = shop.create_many(1..=3).await;
    let browser = shop.browser(&format!("/pending/{}", asks[0])).await;
    browser.click(&tick(&asks[1])).await;
    browser.click("summary:has-text('Add a note')").await;
    browser.fill("textarea", "Half a thou").await;
    let place = async || browser.run("return page.locator('.standing').boundingBox()").await;
    let before = place().await;

    shop.create_many(4..=5).await;
    // The call that the page's address names is answered elsewhere.
    shop.server.answer_with(&asks[0], json!({ "allow": false, "once": true })).await.ok();
    browser.see("2 more calls have come").await;
    browser.see("1 of 2 ticked, 1 no longer open").await;
    assert_eq!(place().await, before);
    browser.look("group-more").await;
    browser.click("[data-take-in]").await;
    browser.see("3 of 4 ticked").await;
    assert_eq!(browser.run("return page.inputValue('textarea')").await, "Half a thou");

    shop.create_many([6]).await;
    browser.see("1 more call has come").await;
    browser.press("Approve once").await;
    browser.see("Done: 3").await;
    assert_eq!(shop.quantities_sent(3).await, [3, 4, 5]);
    assert_eq!(shop.server.open_asks().await.len(), 2);
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_card_with_one_call_does_not_grow_by_itself() {
    let shop = Shop::open().await;
    let first = shop.create_many([1]).await;
    let browser = shop.browser("/pending").await;
    shop.create_many([2]).await;
    browser.see("1 more call has come").await;
    assert_eq!(browser.run("return page.locator('.card').count()").await, 1);

    // Once its own call is answered, the later one gets a card of its own, below it.
    shop.server.answer_with(&first[0], json!({ "allow": true, "once": true })).await.ok();
    browser.see("The result").await;
    let states = "return page.locator('.card').evaluateAll((cards) => cards.map((card) => card.dataset.state))";
    assert_eq!(browser.run(states).await, json!(["approved", "open"]));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn once_is_offered_first_after_a_note_or_an_untick_even_without_scripts() {
    let shop = Shop::open().await;
    let asks = shop.create_many(1..=3).await;
    let browser = shop.browser("/agents").await;
    browser.run("await context.route('**/*.js', (route) => route.abort())").await;
    shop.visit(&browser, "/pending").await;
    let usual = json!(["Decline", "Approve", "Decline once", "Approve once"]);
    let once_first = json!(["Decline once", "Approve once", "Decline", "Approve"]);
    assert_eq!(buttons(&browser).await, usual);
    browser.click("summary:has-text('Add a note')").await;
    browser.fill("textarea", "Not this one").await;
    assert_eq!(buttons(&browser).await, once_first);
    browser.fill("textarea", "").await;
    assert_eq!(buttons(&browser).await, usual);
    browser.click(&tick(&asks[0])).await;
    assert_eq!(buttons(&browser).await, once_first);
    browser.see("can send an unticked call again").await;

    browser.press("Approve once").await;
    browser.see("a yes for these calls, and no later one").await;
    assert_eq!(shop.quantities_sent(2).await, [2, 3]);
    assert_eq!(shop.create_many([1]).await, asks[..1]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_phones_first_screen_shows_what_would_be_sent() {
    let shop = Shop::open().await;
    let browser = shop.browser("/pending").await;
    let mut open = 0;
    for count in [1, 5, 200] {
        let asks = shop.create_many(open + 1..=count).await;
        open = count;
        shop.visit(&browser, &format!("/pending/{}", asks[0])).await;
        browser.look(&format!("calls-{count}")).await;
        let bottom = "await page.setViewportSize({ width: 390, height: 664 });
            const box = await page.locator(arg).first().boundingBox();
            return box.y + box.height";
        let first_call = if count == 1 { ".code pre" } else { ".calls tbody" };
        assert!(browser.run_with(bottom, json!(first_call)).await.as_f64().unwrap() < 664.0, "with {count} calls");
    }
    browser.click("[data-tick-all]").await;
    browser.see("0 of 200 ticked").await;
    browser.click("[data-tick-all]").await;
    browser.press("Approve").await;
    browser.see("Done: 200").await;
    browser.look("calls-200-done").await;
    assert_eq!(shop.quantities_sent(200).await, (1..=200).collect::<Vec<_>>());
}
