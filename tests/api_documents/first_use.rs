//! An operation becomes a tool when it is first called.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_first_use_needs_the_build_approval_and_a_write_still_asks() {
    let shop = Shop::open().await;
    let hit = best(&shop.mcp, "show my widgets").await;
    assert_eq!((&hit["tool"], &hit["annotations"]["readOnlyHint"]), (&json!("shop__list_widgets"), &json!(true)));

    let ask = shop.run("list_widgets", json!({})).await.awaiting();
    assert_eq!((ask.kind.as_str(), &ask.id), ("acquire", &shop.run("create_widget", json!({})).await.awaiting().id));
    assert!(shop.server.list("/tools").await.is_empty());
    shop.server.answer(&ask.id, true).await;

    let results = join_all((0..6).map(|_| shop.run("list_widgets", json!({})))).await;
    assert!(results.into_iter().all(|result| result.value()["path"] == "/widgets"));
    let tools = shop.server.list("/tools").await;
    assert_eq!((tools.len(), &tools[0]["version"]), (1, &json!(1)));
    assert_eq!(best(&shop.mcp, "show my widgets").await, hit);
    assert_eq!(find(&shop.mcp, "widgets").await.value()["tools"].as_array().unwrap().len(), 3);

    let write = shop.run("create_widget", json!({})).await.awaiting();
    assert_eq!((write.kind.as_str(), shop.vendor.writes().len()), ("run", 0));
    assert_eq!(shop.mcp.approved(&shop.server, &write).await.value()["method"], "POST");

    // This one is a GET whose words say that it deletes.
    assert_eq!(best(&shop.mcp, "purge a widget").await["annotations"]["destructiveHint"], true);
    shop.run("purge_widget", json!({ "id": "7" })).await.awaiting();
    assert!(shop.vendor.requests().iter().all(|request| request.path != "/widgets/7/purge"));
    shop.run("list_gadgets", json!({})).await.failed("tool_not_found");
    assert_eq!(shop.readings(), 1);
}

#[tokio::test]
async fn a_tool_from_elsewhere_keeps_its_name() {
    let shop = Shop::open().await;
    shop.server.approve_build(&shop.agent, &shop.connection).await;
    shop.server.tool(&shop.connection, "list-widgets", &module("GET", "/mine"), &[]).await;
    let found = find(&shop.mcp, "list widgets").await.value();
    assert_eq!(found["tools"][0]["description"], "The list-widgets tool.");
    assert_eq!(found.to_string().matches("shop__list").count(), 1, "{found}");
    assert_eq!(shop.run("list_widgets", json!({})).await.value()["path"], "/mine");
}

#[tokio::test]
async fn only_an_agent_with_the_connection_finds_or_runs_an_operation() {
    let shop = Shop::open().await;
    assert_eq!(shop.status().await["operations"], 3);
    let narrow = shop.server.agent_with(json!({ "name": "narrow", "harness": "other", "scope": [] })).await;
    let stranger = shop.server.invite("other@example.com").await;
    stranger.connection("shop", &shop.vendor.url).await;
    stranger.get(&format!("/connections/{}/document", shop.connection.id)).await.problem(404);
    let stranger = stranger.agent("other").await;
    let sees_nothing = async |mcp: &Mcp| {
        assert_eq!(find(mcp, "widgets").await.value()["tools"], json!([]));
        mcp.call("shop__list_widgets", json!({})).await.failed("tool_not_found");
    };
    sees_nothing(&narrow.connect().await).await;
    sees_nothing(&stranger.connect().await).await;
    shop.server.post(&format!("/connections/{}/revoke", shop.connection.id), json!({})).await.ok();
    sees_nothing(&shop.mcp).await;
}

#[tokio::test]
async fn a_first_use_goes_to_the_account_that_it_names() {
    let shop = Shop::open().await;
    let work = connect(&shop.server, &shop.vendor, "Work").await;
    shop.server.approve_build(&shop.agent, &work).await;
    let found = find(&shop.mcp, "list widgets").await.value();
    assert_eq!(found["tools"][0]["account"]["displayName"], "Home");
    assert_eq!(found.to_string().matches("shop__list_widgets").count(), 1);

    shop.run("list_widgets", json!({ "connectionId": work.id })).await.value();
    assert_eq!(
        shop.vendor.first_request_to("/widgets").header("authorization").unwrap(),
        format!("Bearer {}", work.key)
    );
}

#[tokio::test]
async fn promoting_an_operation_imports_it() {
    let shop = Shop::open().await;
    shop.server.approve_build(&shop.agent, &shop.connection).await;
    shop.mcp.call("promote", json!({ "vendor": "shop", "name": "list_widgets" })).await.value();
    assert!(shop.mcp.tool_names().await.contains(&"shop__list_widgets".to_owned()));
}

#[tokio::test]
async fn a_scripts_call_imports_an_operation_too() {
    let shop = Shop::open().await;
    let script = json!({ "code": "return await call('shop__list_widgets', {});" });
    let unapproved = shop.mcp.call("run_script", script.clone()).await;
    let ask = shop.server.next_ask().await;
    assert!(format!("{unapproved:?}").contains("/pending"), "{unapproved:?}");
    shop.server.answer(&ask, true).await;
    assert!(shop.mcp.call("run_script", script).await.value().to_string().contains("/widgets"));
}
