//! `find_tool` answers in about 4 kB, with enough of each hit to call it.

use super::*;

#[tokio::test]
async fn huge_schemas_are_shortened_until_a_tool_is_asked_for_by_name() {
    let shop = Shop::open().await;
    let words = "This sentence describes the field at some length. ".repeat(3);
    let field = |n| (format!("field{n}"), json!({ "type": "string", "description": words }));
    let mut properties: serde_json::Map<_, _> = (0..40).map(field).collect();
    properties.insert("count".into(), json!({ "type": "integer" }));
    let schema = json!({ "type": "object", "properties": properties, "required": ["count"] });
    let create = |noun: &str| {
        let body = json!({ "required": true, "content": { "application/json": { "schema": schema } } });
        let operation = json!({ "operationId": format!("create_{noun}"), "description": words, "requestBody": body });
        (format!("/{noun}s"), json!({ "post": operation }))
    };
    let nouns = ["invoice", "order", "ticket"].map(str::to_owned).into_iter();
    shop.serve(nouns.chain((0..40).map(|n| format!("order_kind{n}"))).map(|noun| create(&noun)).collect());

    let size = |found: &Outcome| found.json.to_string().len() + found.note.as_ref().unwrap().len();
    let found = find(&shop.mcp, "create an order").await;
    assert!(size(&found) < 4400, "{} bytes", size(&found));
    let first = &found.json["tools"][0];
    assert_eq!(first["tool"], "shop__create_order");
    assert_eq!(first["inputSchema"]["properties"]["count"]["type"], "integer");
    assert!(text(&found.json["more"][3]["input"]).starts_with("count: integer, field0?"), "{}", found.json);

    let several = find(&shop.mcp, "create a ticket, add an invoice and make an order").await;
    let names: Vec<_> = (0..3).map(|at| text(&several.json["tools"][at]["tool"])).collect();
    assert_eq!(names, ["shop__create_ticket", "shop__create_invoice", "shop__create_order"]);
    assert!(size(&several) < 4400, "{} bytes", size(&several));

    let whole = best(&shop.mcp, "shop__create_order").await;
    assert_eq!(text(&whole["inputSchema"]["properties"]["field39"]["description"]), words.trim());
}
