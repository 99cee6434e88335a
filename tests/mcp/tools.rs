//! The meta-tools.

use super::*;

fn publication(shop: &Shop, name: &str, source: &str) -> Value {
    json!({
        "vendor": "acme",
        "name": name,
        "description": "Fetches one invoice.",
        "inputSchema": { "type": "object", "properties": { "id": { "type": "string" }, "page": { "type": "integer" } } },
        "files": [{ "path": "index.ts", "content": source }],
        "connectionId": shop.connection.id,
    })
}

#[tokio::test]
async fn the_list_is_the_committed_meta_tools_and_then_the_working_set() {
    let shop = Shop::open().await;
    let committed: Vec<Value> = serde_json::from_str(include_str!("../../adapters/src/mcp/tools/list.json")).unwrap();
    let mcp = shop.agent.connect().await;
    let listed = mcp.tools().await;
    let (meta, own) = listed.split_at(committed.len());
    assert_eq!(meta, committed);
    let hints = |read, destructive| json!({ "readOnlyHint": read, "destructiveHint": destructive });
    assert_eq!(
        own.iter().map(|tool| (text(&tool["name"]), tool["annotations"].clone())).collect::<Vec<_>>(),
        [("create", hints(false, false)), ("delete", hints(false, true)), ("list", hints(true, false))]
            .map(|(name, hints)| (format!("acme__{name}"), hints))
    );
    for tool in meta.iter().filter(|tool| !["find_tool", "list_pending", "file_url"].contains(&&*text(&tool["name"]))) {
        let failure = mcp.call(&text(&tool["name"]), json!({})).await.failed("input_invalid");
        assert_eq!(failure["inputSchema"], tool["inputSchema"]);
    }
    mcp.call("no_such_tool", json!({})).await.failed("tool_not_found");
}

#[tokio::test]
async fn an_agent_checks_publishes_finds_reads_and_runs_a_tool() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let bad = json!([{ "path": "index.ts", "content": "export default async () => fetch('https://a.example');" }]);
    let checked = mcp.call("check_tool", json!({ "files": bad.to_string(), "inputSchema": null })).await.value();
    assert_eq!((&checked["ok"], &checked["refusals"][0]["rule"]), (&json!(false), &json!("global-fetch")));

    let source = module("GET", "/invoice");
    let publish = publication(&shop, "get-invoice", &source);
    let ask = mcp.call("publish_tool", publish.clone()).await.awaiting();
    assert_eq!(ask.kind, "acquire");
    shop.server.answer(&ask.id, true).await;
    let published = mcp.call("publish_tool", publish).await.value();
    assert_eq!((&published["ok"], &published["path"]), (&json!(true), &json!("tools/acme/get-invoice/v1")));

    let found = mcp.call("find_tool", json!({ "query": "invoices" })).await.value();
    assert_eq!((&found["tools"][0]["tool"], &found["tools"][0]["promoted"]), (&published["tool"], &json!(true)));
    assert_eq!(found["connections"][0]["connectionId"], shop.connection.id);
    let read = mcp.call("read_tool_source", json!({ "vendor": "acme", "name": "get-invoice" })).await.value();
    assert_eq!(read["files"], json!([{ "path": "index.ts", "content": source }]));
    for arguments in [
        json!({ "vendor": "acme", "name": "get-invoice", "input": { "id": "7", "page": null }, "dryRun": null }),
        json!({ "vendor": "Acme", "name": "acme__get_invoice", "input": r#"{"id":"7"}"#, "connectionId": "" }),
    ] {
        assert_eq!(mcp.call("run_tool", arguments).await.value()["path"], "/invoice");
    }
    let invalid = mcp.call("acme__get-invoice", json!({ "page": "x" })).await.failed("input_invalid");
    assert_eq!(invalid["inputSchema"]["properties"]["page"]["type"], "integer");
}

#[tokio::test]
async fn a_long_module_is_read_in_pages_and_only_within_the_agents_scope() {
    let shop = Shop::open().await;
    let source = module("GET", "/long") + &"// é\"\n".repeat(15_000);
    shop.server.post("/tools", publication(&shop, "long", &source)).await.ok();
    let mcp = shop.agent.connect().await;
    let listed = mcp.call("read_tool_source", json!({ "name": "acme__long" })).await.value();
    assert!(listed["truncated"] == true && text(&listed["note"]).contains("read_file"));
    let path = format!("{}/{}", text(&listed["path"]), text(&listed["files"][0]["path"]));
    let mut whole = String::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let page = mcp.call("read_file", json!({ "path": path, "offset": offset })).await.value();
        (whole, offset) = (whole + &text(&page["content"]), page["nextOffset"].clone());
    }
    assert_eq!(whole, source);

    for outside in ["tools/acme/long/v1/../../list/v1/index.ts", "tools/acme/long/v2/index.ts", "../graft.db"] {
        mcp.call("read_file", json!({ "path": outside })).await.failed("not_found");
    }
    let unscoped = shop.server.agent_with(json!({ "name": "Unscoped", "scope": [] })).await;
    let strangers = shop.server.invite("other@example.com").await.agent("other").await;
    for agent in [unscoped, strangers] {
        agent.connect().await.call("read_file", json!({ "path": path })).await.failed("tool_not_found");
    }
}

#[tokio::test]
async fn run_tool_never_runs_a_write_other_than_as_it_was_written() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let create = json!({ "name": "acme__create", "input": { "item": "tea" } });
    let ask = mcp.call("run_tool", create.clone()).await.awaiting().id;
    shop.server.put(&format!("/agents/{}/approvals/acme__create", shop.agent.id), json!({})).await.ok();
    for unclear in [
        json!({ "name": "acme__create", "item": "tea" }),
        json!({ "name": "acme__create", "dryRun": "perhaps" }),
        json!({ "pendingActionId": ask, "dry_run": true }),
        json!({ "pendingActionId": ask, "name": "acme__delete" }),
        json!({ "pendingActionId": ask, "input": { "item": "milk" } }),
    ] {
        mcp.call("run_tool", unclear).await.failed("input_invalid");
    }
    assert!(shop.vendor.writes().is_empty());
    shop.server.answer(&ask, true).await;
    mcp.call("run_tool", json!({ "pendingActionId": ask, "name": "acme__create", "input": create["input"] }))
        .await
        .value();
    assert_eq!(shop.vendor.writes()[0].json(), create["input"]);
}
