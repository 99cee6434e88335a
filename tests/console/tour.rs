//! Every page and card, on a phone and a desktop, light and dark.
//!
//! With `GRAFT_TEST_SCREENSHOTS` set to a folder, it leaves a picture of each there.

use super::*;

struct Tour {
    browser: Browser,
    url: String,
}

impl Tour {
    async fn visit(&self, name: &str, path: &str) {
        self.browser.goto(&format!("{}{}", self.url, path.trim_start_matches(&self.url))).await;
        self.look(name).await;
    }

    async fn look(&self, name: &str) {
        self.browser.look(name).await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_pages_of_a_new_account_fit_and_are_accessible() {
    let server = Server::start().await;
    let tour = Tour { browser: Browser::start().await, url: server.url.clone() };
    tour.visit("sign-in", "/login").await;
    let invite = server.post("/invites", json!({ "email": "new@example.com" })).await.ok();
    tour.visit("join", &text(&invite["url"])).await;
    tour.browser.sign_in(&server).await;
    for page in ["pending", "agents", "connections", "tools", "jobs", "activity", "channels", "people", "account"] {
        tour.visit(&format!("empty-{page}"), &format!("/{page}")).await;
    }
    tour.visit("new-agent", "/agents/new").await;
    tour.browser.fill("[name=name]", "Laptop").await;
    tour.browser.press("Create agent").await;
    tour.browser.see("shown only now").await;
    tour.look("agent-setup").await;
    assert_eq!(tour.browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn cards_and_pages_in_use_fit_and_are_accessible() {
    let shop = Shop::open().await;
    let tour = Tour { browser: shop.browser("/pending").await, url: shop.server.url.clone() };
    let card = async |name: &str, ask: &Awaiting| tour.visit(name, &format!("/pending/{}", ask.id)).await;
    let create = shop.create().await.awaiting();
    let delete = shop.delete().await.awaiting();
    let acquire = shop.acquire("Refund an order, in whole or in part, by its number.").await;
    tour.visit("run", &create.url).await;
    tour.visit("used-link", &create.url).await;
    tour.visit("pending", "/pending").await;
    shop.server.answer(&create.id, true).await;
    shop.server.answer(&acquire.id, true).await;
    shop.server.answer_with(&delete.id, json!({ "allow": false, "note": "Cancel it instead." })).await.ok();
    card("run-approved", &create).await;
    card("run-declined", &delete).await;
    card("acquire-approved", &acquire).await;

    shop.create().await.value();
    shop.mcp.call("acme__list-orders", json!({})).await.value();
    let changed =
        CREATE.replace("\"POST\"", "input.method ?? \"POST\"").replace("return res.json()", "throw res.status");
    shop.publish("create-order", "Creates or changes an order.", changed).await;
    let awkward = json!({ "to": "pay\u{202e}001", "lines": [{ "gift": true, "note": "x".repeat(1600) }] });
    let again = shop.mcp.call("acme__create-order", awkward).await.awaiting();
    card("run-changed", &again).await;
    tour.visit("whole-call", &format!("/pending/{}/call", again.id)).await;
    tour.visit("answered", "/pending?show=answered").await;
    tour.visit("agent", &format!("/agents/{}", shop.agent.id)).await;
    tour.visit("tool", &format!("{}?since=1", shop.tool_path("create-order").await)).await;
    for page in ["agents", "tools", "activity"] {
        tour.visit(page, &format!("/{page}")).await;
    }
    tour.browser.click("a:text-is('See the whole run') >> nth=-1").await;
    tour.browser.see("All activity").await;
    tour.look("activity-run").await;
    shop.mcp.call("acme__create-order", order()).await.awaiting();
    card("calls-unalike", &again).await;
    shop.server.post(&format!("/agents/{}/revoke", shop.agent.id), json!({})).await.ok();
    card("run-closed", &again).await;
    assert_eq!(tour.browser.errors().await, [""; 0]);
}
