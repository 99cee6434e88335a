//! The activity page and its exports.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn activity_is_paged_filtered_and_exported() {
    let shop = Shop::open().await;
    shop.server.answer(&shop.create().await.awaiting().id, true).await;
    shop.create().await.value();
    for _ in 0..50 {
        shop.mcp.call("acme__list-orders", json!({})).await.value();
    }
    let browser = shop.browser("/activity").await;
    assert!(!browser.text("tbody").await.contains("create-order"));
    browser.click("a:text-is('Older')").await;
    browser.see("Under a yes given through the API").await;

    browser.run("await page.selectOption('#kind', 'Answers')").await;
    browser.press("Filter").await;
    browser.run("await page.waitForURL(/kind=answer/)").await;
    assert_eq!(browser.run("return page.locator('tbody tr').count()").await, 1);
    let download =
        "const [file] = await Promise.all([page.waitForEvent('download'), page.click('text=Export JSON Lines')]);
        return file.path()";
    let lines = std::fs::read_to_string(text(&browser.run(download).await)).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&lines).unwrap()["outcome"], "approved");
}

#[tokio::test]
async fn the_exports_hold_every_row_and_a_formula_stays_text() {
    let shop = Shop::open().await;
    let agent = shop.server.agent_with(json!({ "name": "=SUM(1,2)" })).await;
    agent.connect().await.call("run_tool", json!({ "vendor": "acme", "name": "list-orders" })).await.value();
    shop.server.answer(&shop.create().await.awaiting().id, false).await;
    let owner = Session::of(&shop.server).await;
    let rows = shop.server.list("/activity").await;

    let lines = owner.get("/activity.jsonl").await.html;
    assert_eq!(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>(), rows);
    let csv = owner.get("/activity.csv").await;
    assert!(csv.header("content-disposition").starts_with("attachment"));
    assert!(csv.html.starts_with("\u{feff}at,kind,"));
    assert_eq!(csv.html.lines().count(), rows.len() + 1);
    assert!(csv.html.contains(r#",run,ok,"'=SUM(1,2)",Acme Store,acme__list-orders,1,"#), "{}", csv.html);
    owner.get("/activity?agent=nonsense").await.says(422, &["agent"]);
}
