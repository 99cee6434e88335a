//! A page says no more than is so.

use super::*;

#[tokio::test]
async fn the_working_set_is_the_agents_tool_list() {
    let office = Office::open().await;
    let working_set = async || {
        let words = office.owner.get(&office.agent_page()).await.words();
        words.split_once("Working set The tools").unwrap().1.to_owned()
    };
    assert!(working_set().await.contains("acme__order"));
    office.server.patch(&format!("/agents/{}", office.agent.id), json!({ "scope": [] })).await.ok();
    assert!(!office.mcp.tool_names().await.contains(&"acme__order".to_owned()));
    let words = working_set().await;
    assert!(!words.contains("acme__order") && words.contains("leaves out 2 promoted tools"), "{words}");
}

#[tokio::test]
async fn a_yes_does_not_promise_that_a_failing_tool_runs() {
    let office = Office::open().await;
    office.server.put(&format!("/agents/{}/approvals/acme__order", office.agent.id), json!({})).await.ok();
    office.owner.get(&office.agent_page()).await.says(200, &["Runs without asking"]);
    office.vendor.reply("POST", "/orders", 401, json!({}));
    office.mcp.call("acme__order", json!({})).await;
    let says_so = |words: &String| words.contains("last refused its credential");
    let words =
        eventually("the refusal", async || Some(office.owner.get(&office.agent_page()).await.words()).filter(says_so))
            .await;
    assert!(!words.contains("Runs without asking"));
}

#[tokio::test]
async fn a_later_page_with_no_asks_left_leads_to_the_first() {
    let office = Office::open().await;
    let oldest = office.ask("order").await;
    let newest = office.ask("refill").await;
    let later = format!("/pending?before={}", newest.id);
    office.owner.get(&later).await.says(200, &["acme__order"]);
    office.server.answer(&oldest.id, false).await;
    assert_eq!(office.owner.get(&later).await.header("location"), "/pending");
}

#[tokio::test]
async fn an_open_card_has_its_agents_present_name() {
    let office = Office::open().await;
    office.ask("order").await;
    office.owner.post(&format!("{}/name", office.agent_page()), &[("name", "Buyer")]).await;
    office.owner.get("/pending").await.says(200, &["Buyer asks to run"]);
}

#[tokio::test]
async fn a_remote_token_of_a_revoked_agent_is_marked() {
    let office = Office::open().await;
    let remote = [("name", "Bot"), ("agents", "only"), ("agent", &office.agent.id)];
    assert!(!office.owner.post("/channels/remotes", &remote).await.says(201, &["Bot"]).words().contains("No live"));
    office.owner.post(&format!("{}/revoke", office.agent_page()), &[]).await;
    office.owner.get("/channels").await.says(200, &["Helper (revoked) No live agent"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_approvals_of_three_accounts_fit_every_width() {
    let office = Office::open().await;
    for name in ["Acme, the account of the northern warehouse", "Acme, the account that accounting keeps"] {
        let account =
            json!({ "vendor": "acme", "displayName": name, "primaryHost": office.vendor.url, "scheme": "none" });
        office.server.connection_with(account).await;
    }
    office.server.put(&format!("/agents/{}/approvals/acme__order", office.agent.id), json!({})).await.ok();
    let browser = office.phone(&office.agent_page(), Scripts::On).await;
    browser.look("three-accounts").await;
    for width in [390, 840, 1024] {
        let snippet = "await page.setViewportSize({ width: arg, height: 800 });
            return page.evaluate('document.documentElement.scrollWidth')";
        assert_eq!(browser.run_with(snippet, json!(width)).await, width);
    }
}
