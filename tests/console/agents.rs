//! The first run, and an agent's page.

use super::*;

/// Presses a button or a switch in the first table row of `section` that names `tool`.
async fn press_for(browser: &Browser, section: &str, tool: &str, button: &str) {
    browser.click(&format!("{section} tr:has-text('{tool}') {button}")).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_first_run_leads_from_the_printed_link_to_a_connected_client() {
    let server = Server::builder().without_admin().start().await;
    let browser = Browser::start().await;
    browser.goto(&server.url).await;
    browser.see("There is no account yet").await;
    let printed = async || server.log().split_whitespace().find(|word| word.contains("/join?t=")).map(str::to_owned);
    let link = eventually("the first-account link", printed).await;
    browser.goto(&link).await;
    browser.look("first-account").await;
    browser.fill("[name=email]", ADMIN_EMAIL).await;
    browser.fill("[name=password]", PASSWORD).await;
    browser.press("Create account").await;
    browser.see("A phone cannot open Graft’s links.").await;

    browser.click("a:text-is('Create an agent')").await;
    browser.fill("[name=name]", "Laptop").await;
    browser.click("label:text-is('OpenClaw')").await;
    browser.press("Create agent").await;
    let snippet: Value = serde_json::from_str(&browser.text("details[open] pre").await).unwrap();
    let graft = &snippet["mcp"]["servers"]["graft"];
    let mut agent = server.sign_in(ADMIN_EMAIL, PASSWORD).await.agent("other").await;
    agent.mcp_url = text(&graft["url"]);
    agent.token = text(&graft["headers"]["Authorization"]).replace("Bearer ", "");
    let request = json!({ "vendor": "acme", "primaryHost": Vendor::start().await.url, "scheme": "bearer" });
    agent.connect().await.call("request_connection", request).await.awaiting();
    browser.see("It has reached Graft.").await;

    browser.run("await context.grantPermissions(['clipboard-read', 'clipboard-write'])").await;
    browser.click("#new-token [data-copy]").await;
    browser.see("Copied").await;
    assert_eq!(browser.run("return page.evaluate('navigator.clipboard.readText()')").await, agent.token);
    browser.run("await page.reload()").await;
    assert!(!browser.text("main").await.contains(&agent.token));
    assert_eq!(server.sign_in(ADMIN_EMAIL, PASSWORD).await.list("/agents").await.len(), 2);
    assert_eq!(browser.goto(&link).await, 403);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn approvals_are_given_ahead_withdrawn_and_set_to_ask_every_time() {
    let shop = Shop::open().await;
    shop.server.answer(&shop.delete().await.awaiting().id, false).await;
    let browser = shop.browser(&format!("/agents/{}", shop.agent.id)).await;
    browser.see("Is refused").await;
    press_for(&browser, "#approvals", "delete-order", "button:text-is('Withdraw')").await;
    browser.see("Withdrawn.").await;
    shop.delete().await.awaiting();

    press_for(&browser, "#approvals", "create-order", "button:text-is('Approve ahead')").await;
    browser.see("Runs without asking").await;
    shop.create().await.value();
    press_for(&browser, "#approvals", "create-order", "[role=switch]").await;
    browser.see("Asks, every time").await;
    shop.create().await.awaiting();

    // The page still shows the version before this one.
    shop.publish("delete-order", "Deletes every order.", module("DELETE", "/orders")).await;
    press_for(&browser, "#approvals", "delete-order", "button:text-is('Approve ahead')").await;
    browser.see("has changed since it was shown").await;
    shop.delete().await.awaiting();
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_working_set_scope_cards_and_token_are_changed_on_the_agents_page() {
    let shop = Shop::open().await;
    let path = format!("/agents/{}", shop.agent.id);
    let browser = shop.browser(&path).await;
    let is_listed = async || shop.mcp.tool_names().await.contains(&"acme__list-orders".to_owned());
    let stored = async |field: &str| shop.server.get(&path).await.ok()[field].clone();
    press_for(&browser, "#working-set", "list-orders", "button").await;
    browser.see("Tool demoted.").await;
    assert!(!is_listed().await);
    browser.press("Promote").await;
    browser.see("Tool promoted.").await;
    assert!(is_listed().await);

    browser.click("#builds [role=switch]").await;
    browser.see("Build approval given.").await;
    assert_eq!(stored("buildApprovals").await, json!([shop.connection.id]));
    browser.click("#scope-only").await;
    browser.click("#scope [type=checkbox]").await;
    browser.press("Save scope").await;
    browser.see("Scope saved.").await;
    assert_eq!(stored("scope").await, json!([shop.connection.id]));

    browser.click("a:text-is('Setup')").await;
    browser.click("label:text-is('Not for destructive tools')").await;
    browser.press("Save card setting").await;
    browser.see("Card setting saved.").await;
    browser.fill("[name=name]", "Buyer").await;
    browser.press("Rename").await;
    browser.see("Renamed.").await;
    assert_eq!((stored("cards").await, stored("name").await), (json!("not-destructive"), json!("Buyer")));

    browser.press("Rotate token").await;
    let mut agent = shop.agent.clone();
    agent.token = browser.text("#new-token pre").await;
    let mcp = agent.connect().await;
    let status =
        async |mcp: &Mcp| mcp.post(json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" })).await.status().as_u16();
    assert_eq!((status(&shop.mcp).await, status(&mcp).await), (401, 200));

    browser.run("await page.evaluate('window.confirm = () => false')").await;
    browser.press("Revoke agent").await;
    assert_eq!(status(&mcp).await, 200);
    browser.run("await page.reload()").await;
    browser.press("Revoke agent").await;
    browser.see("Its token opens nothing").await;
    assert_eq!(status(&mcp).await, 401);
}

#[tokio::test]
async fn a_refused_agent_form_names_the_cause_and_keeps_what_was_typed() {
    let server = Server::start().await;
    let name = "n".repeat(61);
    let fields = [("name", name.as_str()), ("harness", "hermes"), ("scope", "all")];
    let page = Session::of(&server).await.post("/agents", &fields).await;
    page.says(422, &["1 to 60"]);
    assert!(page.html.contains(&name) && page.html.contains(r#"value="hermes" checked"#));
}
