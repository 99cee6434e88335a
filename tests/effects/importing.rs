//! An import tightens by itself, and only the owner lets it loosen.

use super::*;

fn document() -> Value {
    let operation = |id: &str, summary: &str| json!({ "operationId": id, "summary": summary, "responses": {} });
    json!({
        "openapi": "3.0.0",
        "info": { "title": "Acme", "version": "1" },
        "paths": {
            "/issues": { "get": operation("listIssues", "List issues"), "post": operation("createIssue", "Create an issue") },
            "/issues/search": { "post": operation("searchIssues", "Search for issues") },
            "/issues/delete": { "post": operation("bulkDelete", "Bulk delete issues") },
            "/refunds": { "post": operation("postRefunds", "Create a refund") },
            "/dialog.open": { "get": operation("openDialog", "Open a dialog with a user") },
        },
    })
}

async fn import(bench: &Bench, connection: &Connection, operations: &[&str]) -> Vec<String> {
    let body = json!({ "connectionId": connection.id, "document": document().to_string(), "operations": operations });
    let imported = bench.server.post("/imports", body).await.ok();
    imported["tools"].as_array().unwrap().iter().map(|tool| text(&tool["label"])).collect()
}

#[tokio::test]
async fn an_operations_words_raise_its_label_for_every_tool_and_never_lower_it() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    let operations = ["listIssues", "createIssue", "searchIssues", "bulkDelete", "postRefunds", "openDialog"];
    let labels = import(&bench, &acme, &operations).await;
    assert_eq!(labels, ["read-only", "write", "write", "destructive", "destructive", "write"]);

    bench.server.tool(&acme, "by_hand", &module("GET", "/dialog.open"), &[]).await;
    bench.run(&acme, "by_hand", json!({})).await.awaiting();
    assert!(vendor.requests().is_empty());
}

#[tokio::test]
async fn the_import_page_suggests_the_posts_that_only_read_and_the_owner_confirms_them() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    import(&bench, &acme, &["searchIssues"]).await;
    let owner = Session::of(&bench.server).await;
    let document = document().to_string();
    let submit = async |more: &[(&str, &str)]| {
        owner
            .post("/tools/import", &[&[("connection", acme.id.as_str()), ("document", &document)], more].concat())
            .await
    };
    assert_eq!(submit(&[("do", "search")]).await.values("read"), ["searchIssues"]);
    submit(&[("do", "reads"), ("read", "bulkDelete")]).await.says(422, &["not among the suggested reads"]);
    submit(&[("do", "reads"), ("read", "searchIssues")]).await.says(200, &["Confirmed 1 operation"]);

    bench.run(&acme, "search_issues", json!({})).await.value();
    assert_eq!(vendor.requests().len(), 1);
    assert!(bench.server.open_asks().await.is_empty());
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn ticks_outlast_another_search_and_the_button_stays_in_reach() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    vendor.reply("GET", "/openapi.json", 200, document());
    bench.server.connection("acme", &vendor.url).await;
    let browser = Browser::start().await;
    browser.sign_in(&bench.server).await;
    browser.goto(&format!("{}/tools/import", bench.server.url)).await;
    browser.fill("#url", "/openapi.json").await;
    browser.press("Search").await;
    browser.click("[name=operation][value=createIssue]").await;
    browser.click("#suggested-reads summary").await;
    browser.look("import-suggested-reads").await;
    browser.fill("#q", "refund").await;
    browser.run("await page.keyboard.press('Enter')").await;
    browser.see("Ticked in an earlier search").await;
    browser.click("[name=operation][value=postRefunds]").await;
    browser.press("Import").await;
    browser.see("Imported 2 tools").await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
async fn an_import_leaves_a_tool_that_someone_wrote() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    bench.server.tool(&acme, "list_issues", &module("GET", "/mine"), &[]).await;
    assert_eq!(import(&bench, &acme, &["listIssues"]).await, [""; 0]);
    assert_eq!(bench.run(&acme, "list_issues", json!({})).await.value()["path"], "/mine");
}
