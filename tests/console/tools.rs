//! A tool's page.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_tools_source_and_changes_are_read_and_its_pointer_moved_back() {
    let shop = Shop::open().await;
    shop.publish("list-orders", "Lists the store's open orders.", module("GET", "/archive")).await;
    let browser = shop.browser("/tools").await;
    browser.fill("[name=q]", "OPEN orders").await;
    browser.press("Search").await;
    browser.run("await page.waitForURL(/q=/)").await;
    assert_eq!(browser.run("return page.locator('tbody tr').count()").await, 1);
    browser.click("tbody a").await;
    assert_eq!(browser.text("#source .string").await, "\"/archive\"");
    browser.click("a:text-is('Changes')").await;
    assert!(browser.text("#changes del").await.contains("/orders"));

    browser.press("Make current").await;
    browser.see("Version 1 is now current.").await;
    assert_eq!(shop.mcp.call("acme__list-orders", json!({})).await.value()["path"], "/orders");
}

#[tokio::test]
async fn a_version_that_was_edited_on_disk_is_marked() {
    let shop = Shop::open().await;
    let path = shop.tool_path("create-order").await;
    let owner = Session::of(&shop.server).await;
    assert!(!owner.get(&path).await.says(200, &["Places one order", "GET, HEAD, POST"]).html.contains("notice bad"));
    owner.get(&format!("{path}?version=2")).await.says(404, &[]);

    let toolboxes = std::fs::read_dir(shop.server.data_dir().join("toolboxes")).unwrap();
    let mut files = toolboxes.map(|toolbox| toolbox.unwrap().path().join("tools/acme/create-order/v1/index.ts"));
    let file = files.find(|file| file.exists()).unwrap();
    std::fs::remove_file(&file).unwrap();
    std::fs::write(&file, "// Edited").unwrap();
    eventually("the mark", async || owner.get(&path).await.html.contains("notice bad").then_some(())).await;
}
