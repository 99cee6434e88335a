//! Each card in Chromium, from the agent's call to its result.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_connect_and_credential_cards_take_a_key_that_the_agent_never_sees() {
    let desk = Desk::on(Server::builder().waiting()).await;
    let uploads = Vendor::start().await;
    let browser = desk.browser().await;
    let proposal = desk.proposal(json!({ "displayName": "Acme Store", "docsUrl": "https://docs.acme.example/auth" }));
    let mut call = desk.show_card(&browser, "request_connection", proposal).await;
    browser.look("card-connect").await;

    browser.fill(&input("hosts"), "Bücher.example").await;
    browser.see("xn--bcher-kva.example").await;
    browser.fill(&input("hosts"), &uploads.url).await;
    browser.run_with("await page.locator('[data-hosts]').getByText(arg).waitFor()", json!(uploads.url)).await;
    browser.run("await page.selectOption('[name=scheme]', 'api_key_header')").await;
    let key = desk.secret();
    browser.fill(&input("secrets.apiKey"), &key).await;
    browser.press("Connect").await;
    browser.see("“Header name” is required").await;
    browser.look("card-connect-refused").await;
    // The key is still in its input.
    browser.fill(&input("schemeConfig.headerName"), "X-Key").await;
    browser.press("Connect").await;
    let id = connected(call.outcome().await);
    browser.see("Approved").await;
    browser.look("card-connect-settled").await;
    assert_eq!(desk.connection(&id).await["hosts"], json!([uploads.url]));
    assert_eq!(desk.agent_record().await["buildApprovals"], json!([id]));

    desk.tool(&id, "order", "POST", "/orders").await;
    desk.server.put(&format!("/agents/{}/approvals/acme__order", desk.agent.id), json!({})).await.ok();
    desk.call("acme__order").await.value();
    let approvals =
        async || (desk.agent_record().await, desk.server.list(&format!("/agents/{}/approvals", desk.agent.id)).await);
    let before = approvals().await;
    let new_key = desk.secret();
    let request = json!({ "connectionId": id, "reason": "401: <b>key expired</b>" });
    let mut call = desk.show_card(&browser, "request_credential", request).await;
    browser.see("401: <b>key expired</b>").await;
    browser.look("card-credential").await;
    browser.fill(&input("secrets.apiKey"), &new_key).await;
    browser.press("Save credential").await;
    assert_eq!(connected(call.outcome().await), id);
    assert_eq!(approvals().await, before);
    desk.call("acme__order").await.value();
    let sent: Vec<_> = desk.vendor.writes().iter().map(|write| write.header("x-key").unwrap().to_owned()).collect();
    assert_eq!(sent, [key, new_key]);
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_scope_and_widen_cards_make_nothing_new_and_every_decline_reaches_the_agent() {
    let desk = Desk::on(Server::builder().waiting()).await;
    let mirror = Vendor::start().await;
    let browser = desk.browser().await;
    let decline = async |tool, arguments: &Value, note: &str| {
        let mut call = desk.show_card(&browser, tool, arguments.clone()).await;
        browser.click("text=Add a note for the agent").await;
        browser.fill(&input("note"), note).await;
        browser.press("Decline").await;
        assert_eq!(call.outcome().await.declined()["note"], note);
        browser.see("your note to the agent").await;
    };
    let keyless = desk.proposal(json!({ "scheme": "none" }));
    decline("request_connection", &keyless, "not connect").await;

    let id = desk.server.connection_with(keyless.clone()).await.id;
    decline("request_connection", &keyless, "not scope").await;
    let mut call = desk.show_card(&browser, "request_connection", keyless).await;
    browser.see("asks to use").await;
    browser.look("card-scope").await;
    browser.click(&input("approveBuild")).await;
    browser.press("Approve").await;
    assert_eq!(connected(call.outcome().await), id);
    assert_eq!(desk.agent_record().await["buildApprovals"], json!([]));
    browser.see("Approved").await;

    let wider = desk.proposal(json!({ "scheme": "none", "hosts": [mirror.url] }));
    decline("request_connection", &wider, "not widen").await;
    let mut call = desk.show_card(&browser, "request_connection", wider).await;
    browser.see("asks to widen").await;
    browser.look("card-widen").await;
    browser.press("Connect").await;
    assert_eq!(connected(call.outcome().await), id);
    browser.see("Approved").await;
    let all = desk.server.list("/connections").await;
    assert_eq!((all.len(), &all[0]["hosts"]), (1, &json!([mirror.url])));
    assert_eq!(desk.agent_record().await["buildApprovals"], json!([id]));

    desk.revoke(&id).await;
    decline("request_credential", &json!({ "connectionId": id }), "not credential").await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_form_adds_a_connection_and_the_pages_fit_and_are_accessible() {
    let desk = Desk::open().await;
    let browser = desk.browser().await;
    browser.goto(&format!("{}/connections", desk.server.url)).await;
    browser.look("connections-empty").await;
    browser.click("text=Add a connection").await;
    browser.click("text=Another vendor").await;
    browser.run("await page.selectOption('[name=scheme]', 'oauth_authorization_code')").await;
    // This form is never sent, so these hosts are only read.
    browser.fill(&input("primaryHost"), "gmail.googleapis.com").await;
    browser.fill(&input("schemeConfig.authorizeUrl"), "accounts.google.com/o/oauth2/v2/auth").await;
    browser.fill(&input("schemeConfig.tokenUrl"), "oauth2.googleapis.com/token").await;
    browser.see("its tokens end after 7 days").await;
    browser.see("/api/oauth/callback").await;
    browser.look("connection-add").await;

    browser.run("await page.selectOption('[name=scheme]', 'bearer')").await;
    for (name, value) in [("vendor", "Acme"), ("primaryHost", &desk.vendor.url), ("secrets.token", &desk.secret())] {
        browser.fill(&input(name), value).await;
    }
    browser.press("Connect").await;
    browser.see("Connection added.").await;
    browser.press("Test").await;
    browser.see("The vendor answered 200.").await;
    browser.look("connection").await;
    browser.click("a:text-is('Edit')").await;
    browser.fill(&input("displayName"), "Acme Store").await;
    browser.look("connection-edit").await;
    browser.press("Save").await;
    browser.see("Saved.").await;
    browser.press("Revoke").await;
    browser.see("It was revoked").await;
    browser.goto(&format!("{}/connections", desk.server.url)).await;
    browser.see("Acme Store").await;
    browser.look("connections").await;
    assert_eq!(browser.errors().await, [""; 0]);
}
