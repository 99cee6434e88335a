use super::*;

async fn narrowed(shop: &Shop, value: Value, fields: Value) -> Outcome {
    shop.vendor.reply("GET", "/orders", 200, value);
    shop.agent.connect().await.call("run_tool", json!({ "name": "acme__list", "fields": fields })).await
}

#[tokio::test]
async fn paths_are_kept_through_lists_however_a_model_spells_them() {
    let shop = Shop::open().await;
    let item = |id, by| json!({ "id": id, "by": by, "tags": [{ "name": "a", "colour": "red" }], "body": "long" });
    let items = json!([item(1, json!({ "login": "ada", "bio": "x" })), item(2, Value::Null)]);
    let page = json!({ "value": items, "@odata.nextLink": "next", "by": { "a": { "n": 1, "m": 2 }, "b": { "n": 3 } } });
    let ids = json!([{ "id": 1 }, { "id": 2 }]);
    for (value, fields, kept) in [
        (&items, json!(["id", "by.login"]), json!([{ "id": 1, "by": { "login": "ada" } }, { "id": 2, "by": null }])),
        (&items, json!(["1.tags.name"]), json!([{ "tags": [{ "name": "a" }] }])),
        (&items, json!(" id, "), ids.clone()),
        (&items, json!(r#"["[].id"]"#), ids.clone()),
        (&items, json!([]), items.clone()),
        (&page, json!(["$.value[*].id", "@odata.nextLink"]), json!({ "value": ids, "@odata.nextLink": "next" })),
        (&page, json!(["by.*.n"]), json!({ "by": { "a": { "n": 1 }, "b": { "n": 3 } } })),
        (&page, json!(["value.id", "value"]), json!({ "value": items })),
        (&json!([]), json!(["id"]), json!([])),
    ] {
        let outcome = narrowed(&shop, value.clone(), fields.clone()).await;
        assert_eq!((outcome.json, outcome.note), (kept, None), "{fields}");
    }
}

#[tokio::test]
async fn long_numbers_stay_exact() {
    let shop = Shop::open().await;
    let body = r#"[{"id":123456789012345678901234567890,"price":0.1000000000000000055511,"x":1}]"#;
    shop.vendor.on("GET", "/orders", move |_| ([("content-type", "application/json")], body));
    let mcp = shop.agent.connect().await;
    let response = mcp.start("run_tool", json!({ "name": "acme__list", "fields": ["id", "price"] })).response().await;
    assert_eq!(response["result"]["content"][0]["text"], body.replace(r#","x":1"#, ""));
}

#[tokio::test]
async fn a_path_to_nothing_is_named_and_loses_nothing() {
    let shop = Shop::open().await;
    let wrong = narrowed(&shop, json!({ "items": issues() }), json!(["title"])).await;
    let note = wrong.note.unwrap();
    assert!(note.contains(r#"nothing at ["title"]"#) && note.contains("{items: [200 × {number: number"), "{note}");
    let id = note.split("resultId ").nth(1).unwrap().split(' ').next().unwrap();
    let again =
        shop.agent.connect().await.call("read_result", json!({ "resultId": id, "fields": ["items.title"] })).await;
    assert_eq!(again.value()["items"][199], json!({ "title": "Issue 199" }));
    assert_eq!(shop.vendor.requests().iter().filter(|request| request.path == "/orders").count(), 1);

    let short = narrowed(&shop, json!({ "uid": 7 }), json!(["id"])).await;
    assert!(short.json == json!({ "uid": 7 }) && short.note.unwrap().contains("given whole"));
}

#[tokio::test]
async fn bad_fields_send_nothing_and_good_ones_narrow_a_collected_write() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    for fields in [json!({ "summary": "meant for the input" }), json!([1]), json!(vec!["id"; 101])] {
        mcp.call("run_tool", json!({ "name": "acme__create", "fields": fields })).await.failed("input_invalid");
    }
    assert!(shop.server.open_asks().await.is_empty());
    let ask = mcp.call("acme__create", json!({})).await.awaiting();
    mcp.approved(&shop.server, &ask).await.value();
    let collected = mcp.call("run_tool", json!({ "pendingActionId": ask.id, "fields": ["method"] })).await;
    assert_eq!(collected.value(), json!({ "method": "POST" }));
}
