//! `find_tool` fits its answer to a large toolbox, and its index follows every publish.

use super::*;

#[tokio::test]
async fn the_answer_fits_with_hundreds_of_connections_and_thousands_of_tools() {
    let mut shop = Shop::open(Server::builder()).await;
    let mut vendors = Vec::new();
    for n in 0..300 {
        vendors.push(shop.server.connection(&format!("vendor{n}"), &shop.vendor.url).await);
    }
    add_copies_of_a_tool(&mut shop.server, &vendors, 2000).await;
    let mcp = shop.agent.connect().await;

    let found = mcp.call("find_tool", json!({ "query": "remove a ticket at vendor258" })).await;
    assert!(found.note.as_ref().unwrap().contains("of 301 connections"), "{found:?}");
    let found = found.value();
    assert!(text(&found["tools"][0]["tool"]).starts_with("vendor258__delete_ticket"), "{found}");
    assert_eq!(found["connections"][0]["vendor"], "vendor258");
    assert!(mcp.call("find_tool", json!({})).await.note.unwrap().contains("of 2001."));
}

#[tokio::test]
async fn a_publish_is_found_at_once_and_only_within_scope() {
    let shop = Shop::open(Server::builder()).await;
    let find =
        async |mcp: &Mcp, query: &str| mcp.call("find_tool", json!({ "query": query })).await.value()["tools"].take();
    assert_eq!(find(&shop.mcp, "refund").await, json!([]));
    shop.tool("refund", "return 1;").await;
    assert_eq!(find(&shop.mcp, "refund").await[0]["tool"], "acme__refund");

    let renamed = json!({
        "vendor": "acme", "name": "refund", "description": "Pays money back.", "connectionId": shop.connection.id,
        "inputSchema": { "type": "object" }, "files": { "index.ts": module("GET", "/refunds") },
    });
    shop.server.post("/tools", renamed).await.ok();
    assert_eq!(find(&shop.mcp, "money").await[0]["tool"], "acme__refund");

    let stranger = shop.server.agent_with(json!({ "name": "narrow", "harness": "other", "scope": [] })).await;
    assert_eq!(find(&stranger.connect().await, "money").await, json!([]));
}

#[tokio::test]
async fn a_deleted_tool_leaves_the_index() {
    let shop = Shop::open(Server::builder()).await;
    shop.tool("list_zebras", "return 1;").await;
    let search = async || shop.mcp.call("find_tool", json!({ "query": "list" })).await;
    assert_eq!(search().await.json["tools"].as_array().unwrap().len(), 2);
    shop.server.delete("/tools/acme__list_zebras").await.ok();
    let found = search().await;
    assert_eq!((found.json["tools"].as_array().unwrap().len(), found.note), (1, None));
}
