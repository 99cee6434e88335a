//! The forms of agents, channels and accounts, when they are refused or cannot be sent.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_webhook_keeps_its_token_while_its_url_is_corrected() {
    let office = Office::open().await;
    for (scripts, topic) in [(Scripts::On, "/first"), (Scripts::Off, "/second")] {
        let browser = office.phone("/channels", scripts).await;
        browser.run("await page.locator('#webhooks details').evaluate((fold) => (fold.open = true))").await;
        browser.fill("[name=token]", "tk_topic").await;
        browser.fill("[name=url]", "ftp://127.0.0.1/topic").await;
        browser.press("Add webhook").await;
        see_on_screen(&browser, &browser.text("[role=alert]").await).await;
        browser.fill("[name=url]", &format!("{}{topic}", office.vendor.url)).await;
        browser.press("Add webhook").await;
        browser.see("Webhook added.").await;
        browser.click("tr:has-text('None yet') button:text-is('Send a test')").await;
        browser.see("The test notice was delivered.").await;
        assert_eq!(office.vendor.writes().last().unwrap().header("authorization"), Some("Bearer tk_topic"));
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_form_keeps_its_fields_through_a_lost_connection_and_a_lost_sign_in() {
    let office = Office::open().await;
    let browser = office.phone("/agents/new", Scripts::On).await;
    browser.fill("[name=name]", "Night shift").await;
    browser.run("await context.setOffline(true)").await;
    browser.press("Create agent").await;
    see_on_screen(&browser, "reply did not arrive").await;

    browser
        .run("await context.setOffline(false); state.cookies = await context.cookies(); await context.clearCookies()")
        .await;
    browser.press("Create agent").await;
    see_on_screen(&browser, "You are signed out, so nothing was recorded").await;
    browser.run("await context.addCookies(state.cookies)").await;
    browser.press("Create agent").await;
    see_on_screen(&browser, "shown only now").await;
    assert_eq!(browser.text("h1").await, "Night shift");

    browser.run("await page.reload()").await;
    browser.see("YOUR_TOKEN").await;
    assert_eq!(office.server.list("/agents").await.len(), 2);
    browser.fill("[name=name]", "  ").await;
    browser.press("Rename").await;
    see_on_screen(&browser, &browser.text("[role=alert]").await).await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
async fn a_form_sent_while_signed_out_says_so_before_and_after_sign_in() {
    let office = Office::open().await;
    let mut nobody = Session::nobody(&office.server.url);
    let refused = nobody.post(&format!("{}/name", office.agent_page()), &[("name", "Other")]).await;
    nobody.cookie = refused.header("set-cookie").split(';').next().unwrap().to_owned();
    let sign_in = nobody.get(refused.header("location")).await;
    assert_eq!(sign_in.says(200, &["nothing was recorded"]).values("afterForm"), ["true"]);

    let signed_in =
        nobody.post("/login", &[("email", ADMIN_EMAIL), ("password", PASSWORD), ("afterForm", "true")]).await;
    let cookies =
        signed_in.headers.get_all("set-cookie").iter().map(|it| it.to_str().unwrap().split(';').next().unwrap());
    nobody.cookie = cookies.collect::<Vec<_>>().join("; ");
    nobody.get(signed_in.header("location")).await.says(200, &["nothing was recorded"]);
}

#[tokio::test]
async fn a_second_press_of_create_account_signs_in_and_another_password_does_not() {
    let server = Server::start().await;
    let link = text(&server.post("/invites", json!({ "email": "new@example.com" })).await.ok()["url"]);
    let nobody = Session::nobody(&server.url);
    let token = link.split_once("t=").unwrap().1;
    let join = async |password| {
        nobody.post("/join", &[("t", token), ("email", "new@example.com"), ("password", password)]).await
    };
    for _ in 0..2 {
        assert_eq!(join(PASSWORD).await.header("location"), "/pending");
    }
    assert!(links_to(join("another long password").await.says(403, &["has been used"]), "/login"));
}
