//! The forms of a connection, and deleting mistakes.

use super::*;

#[tokio::test]
async fn an_edit_that_began_before_another_change_is_refused() {
    let office = Office::open().await;
    let page = office.connection_page();
    let seen = office.owner.get(&format!("{page}/edit")).await.values("seen").remove(0);
    let mirror = Vendor::start().await;
    office.server.patch(&page, json!({ "hosts": [mirror.url] })).await.ok();
    let edit = [
        ("seen", seen.as_str()),
        ("vendor", "acme"),
        ("displayName", "Shop"),
        ("primaryHost", &office.vendor.url),
        ("scheme", "bearer"),
    ];
    office.owner.post(&format!("{page}/edit"), &edit).await.says(409, &["changed elsewhere", &mirror.url]);
    assert_eq!(office.server.get(&page).await.ok()["hosts"], json!([mirror.url]));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn after_a_conflict_the_form_has_both_changes() {
    let office = Office::open().await;
    let page = office.connection_page();
    let browser = office.phone(&format!("{page}/edit"), Scripts::On).await;
    let mirror = Vendor::start().await;
    office.server.patch(&page, json!({ "hosts": [mirror.url] })).await.ok();
    browser.fill("[name=displayName]", "Shop").await;
    browser.press("Save").await;
    see_on_screen(&browser, "changed elsewhere").await;
    browser.press("Save").await;
    browser.see("Saved.").await;
    let saved = office.server.get(&page).await.ok();
    assert_eq!((&saved["displayName"], &saved["hosts"]), (&json!("Shop"), &json!([mirror.url])));

    browser.press("Test").await;
    see_on_screen(&browser, "The vendor answered 200").await;
    assert_eq!(browser.run("return (await page.reload()).status()").await, 200);
}

#[tokio::test]
async fn a_refused_card_comes_back_as_the_owner_edited_it() {
    let office = Office::open().await;
    let mirror = Vendor::start().await;
    let other = office.server.agent("other").await;
    let proposal =
        json!({ "vendor": "diary", "primaryHost": mirror.url, "scheme": "bearer", "hosts": [office.vendor.url] });
    let ask = office.mcp.call("request_connection", proposal).await.awaiting();
    let edited = [
        ("allow", "true"),
        ("vendor", "diary"),
        ("primaryHost", &mirror.url),
        ("scheme", "bearer"),
        ("shareWith", &other.id),
    ];
    let page = office.owner.post(&format!("/pending/{}/connect", ask.id), &edited).await;
    page.says(422, &["“Token” is required"]);
    let is_ticked = |name: &str| {
        page.html.split(&format!(r#"name="{name}""#)).nth(1).unwrap().split('>').next().unwrap().contains("checked")
    };
    assert_eq!([is_ticked("approveBuild"), is_ticked("shareWith")], [false, true]);
    assert!(
        page.html.contains(r#"spellcheck="false"></textarea>"#)
            && !page.html.contains(&format!(">{}</textarea>", office.vendor.url))
    );
}

#[tokio::test]
async fn editing_a_sign_in_warns_first_and_has_the_client_id() {
    let office = Office::open().await;
    let url = &office.vendor.url;
    office.vendor.reply("POST", "/token", 200, json!({ "access_token": "granted-0001", "token_type": "bearer" }));
    let config = json!({ "authorizeUrl": format!("{url}/consent"), "tokenUrl": format!("{url}/token") });
    let secrets = json!({ "clientId": "my-client", "clientSecret": "the-clients-secret" });
    let fields = json!({ "vendor": "mail", "primaryHost": url, "scheme": "oauth_authorization_code", "schemeConfig": config, "secrets": secrets });
    let id = office.server.connection_with(fields).await.id;
    office.owner.sign_in_at_vendor(&office.server, &id).await;
    let edit = format!("/connections/{id}/edit");
    let page = office.owner.get(&edit).await;
    assert_eq!(page.says(200, &["ends the present sign-in"]).values("secrets.clientId"), ["my-client"]);

    let save = async |scopes| {
        let fields = [
            ("vendor", "mail"),
            ("primaryHost", url.as_str()),
            ("scheme", "oauth_authorization_code"),
            ("schemeConfig.authorizeUrl", config["authorizeUrl"].as_str().unwrap()),
            ("schemeConfig.tokenUrl", config["tokenUrl"].as_str().unwrap()),
            ("schemeConfig.scopes", scopes),
            ("secrets.clientId", "my-client"),
        ];
        office.owner.post(&edit, &fields).await.header("location").to_owned()
    };
    assert_eq!(save("").await, format!("/connections/{id}"));
    assert!(save("send").await.contains("/consent/"));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_card_offers_a_like_connection_and_mistakes_are_deleted() {
    let office = Office::open().await;
    let second = office.server.agent_with(json!({ "name": "Second", "scope": [] })).await.connect().await;
    let proposal =
        json!({ "vendor": "acme", "displayName": "Work", "primaryHost": office.vendor.url, "scheme": "bearer" });
    let ask = second.call("request_connection", proposal.clone()).await.awaiting();
    let browser = office.phone(&format!("/pending/{}", ask.id), Scripts::On).await;
    browser.click("text=Give it to others too").await;
    browser.look("card-like-connection").await;
    browser.click(&format!("[name=connectionId][value='{}']", office.connection.id)).await;
    browser.press("Connect").await;
    browser.see("A connection that you had").await;
    assert_eq!(
        second.call("request_connection", proposal).await.value()["connectionId"],
        office.connection.id.as_str()
    );

    office.ask("order").await;
    let spare = json!({ "vendor": "acme", "displayName": "Spare", "primaryHost": office.vendor.url, "scheme": "none" });
    let spare = office.server.connection_with(spare).await;
    let tool = text(&office.server.get("/tools/acme__order").await.ok()["id"]);
    office.visit(&browser, &format!("/tools/{tool}")).await;
    browser.look("tool-move").await;
    browser.press("Move").await;
    browser.see("Tool moved.").await;
    assert_eq!(office.server.get("/tools/acme__order").await.ok()["connectionId"], spare.id.as_str());
    browser.press("Delete tool").await;
    browser.see("Tool deleted.").await;
    office.visit(&browser, &office.connection_page()).await;
    browser.press("Delete").await;
    browser.see("Connection deleted.").await;
    office.visit(&browser, &format!("{}/setup", office.agent_page())).await;
    browser.press("Delete agent").await;
    browser.see("Agent deleted.").await;
    office.owner.get("/activity").await.says(200, &["Helper (deleted)", "acme (deleted)", "acme__order"]);
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
async fn a_new_token_url_asks_for_the_client_secret_and_does_not_drop_it() {
    let office = Office::open().await;
    let page = format!("/connections/{}", office.server.oauth_connection("shop", &office.vendor.url).await.id);
    let moved = json!({ "schemeConfig": { "tokenUrl": format!("{}/v2/token", office.vendor.url) } });
    assert!(office.server.patch(&page, moved).await.problem(422).contains("Enter `clientSecret` again"));
    assert!(office.vendor.requests().iter().all(|request| request.path != "/v2/token"));
}
