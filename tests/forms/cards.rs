//! What was typed into a card outlasts a lost sign-in, a reload and the answer to another card.

use super::*;

async fn type_note(browser: &Browser, ask: &Awaiting, note: &str) {
    browser.click(&format!("#ask-{} summary:has-text('Add a note')", ask.id)).await;
    browser.fill(&format!("#note-{}", ask.id), note).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_answer_after_a_lost_sign_in_records_nothing_and_keeps_its_note() {
    let office = Office::open().await;
    for (scripts, tool) in [(Scripts::On, "order"), (Scripts::Off, "refill")] {
        let ask = office.ask(tool).await;
        let browser = office.phone(&format!("/pending/{}", ask.id), scripts).await;
        type_note(&browser, &ask, "Ask <Ann> & wait, süß").await;
        browser.run("await context.clearCookies()").await;
        browser.press("Decline").await;
        browser.see("the card keeps what you typed").await;
        browser.fill("[name=email]", &office.server.email).await;
        browser.fill("[name=password]", "mistyped").await;
        browser.press("Sign in").await;
        browser.see("The email or the password is wrong.").await;
        browser.fill("[name=password]", PASSWORD).await;
        browser.press("Sign in").await;
        browser.see("asks to run").await;
        see_on_screen(&browser, "nothing was recorded").await;
        assert_eq!(value(&browser, "[name=note]").await, "Ask <Ann> & wait, süß", "{scripts:?}");
        assert_eq!(office.server.open_asks().await.len(), 1);

        browser.press("Decline").await;
        browser.see("your note to the agent").await;
        assert!(office.server.open_asks().await.is_empty());
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn answering_one_card_leaves_the_list_and_the_notes_on_the_others() {
    let office = Office::open().await;
    let kept = office.ask("order").await;
    let answered = office.ask("refill").await;
    let browser = office.phone("/pending", Scripts::On).await;
    type_note(&browser, &kept, "Half a thou").await;
    browser.click(&format!("#ask-{} .standing .primary", answered.id)).await;
    browser.see("Approved in the console").await;
    browser.see("The result").await;
    assert_eq!(browser.url().await, format!("{}/pending", office.server.url));
    assert_eq!(value(&browser, "[name=note]").await, "Half a thou");

    browser.click(&format!("#ask-{} a:has-text('Read the source')", kept.id)).await;
    browser.see("History").await;
    browser.run("await page.goBack(); await page.reload()").await;
    assert_eq!(value(&browser, "[name=note]").await, "Half a thou");
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
async fn without_scripts_an_answer_in_the_list_leads_back_to_the_list() {
    let office = Office::open().await;
    let answered = office.ask("order").await;
    office.ask("refill").await;
    let reply = office.post_from("/pending", &format!("/pending/{}/answer", answered.id), &[("allow", "true")]).await;
    let list = office.owner.get(reply.header("location")).await;
    assert_eq!(list.says(200, &["Approved in the console", "asks to run acme__refill"]).card_count(), 2);
}

#[tokio::test]
async fn a_second_press_is_no_error_but_the_other_button_is() {
    let office = Office::open().await;
    let ask = office.ask("order").await.id;
    let press = async |allow| office.owner.post(&format!("/pending/{ask}/answer"), &[("allow", allow)]).await;
    for _ in 0..2 {
        assert_eq!(press("true").await.header("location"), format!("/pending/{ask}"));
    }
    press("false").await.says(409, &["already approved", "changed nothing"]);
    office.vendor.request_to("/orders").await;
    assert_eq!(office.vendor.writes().len(), 1);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_second_tap_on_a_slow_line_sends_nothing() {
    let office = Office::open().await;
    let ask = office.ask("order").await;
    let browser = Browser::start().await;
    browser.goto(&ask.url).await;
    browser.fill("[name=email]", &office.server.email).await;
    browser.fill("[name=password]", PASSWORD).await;
    // The server gets each form at once, and its reply is late. The page itself taps again meanwhile.
    let slow_line = "state.posts = [];
        await context.route('**/*', async (route) => {
            if (route.request().method() !== 'POST') return route.continue();
            state.posts.push(new URL(route.request().url()).pathname);
            const response = await route.fetch({ maxRedirects: 0 });
            await new Promise((resolve) => setTimeout(resolve, 1500));
            await route.fulfill({ response }).catch(() => {});
        })";
    browser.run(slow_line).await;
    let tap_twice =
        "await page.locator(arg).evaluate((button) => { button.click(); setTimeout(() => button.click(), 800) })";
    browser.run_with(tap_twice, json!("button.primary")).await;
    browser.see("asks to run").await;
    browser.run_with(tap_twice, json!(".standing .primary")).await;
    browser.see("Approved in the console").await;
    assert_eq!(browser.run("return state.posts").await, json!(["/login", format!("/pending/{}/answer", ask.id)]));
}
