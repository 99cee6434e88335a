//! A tool's input, as clients send it.

use super::*;

async fn echo() -> Fixture {
    let fixture = Fixture::start().await;
    let string = json!({ "type": "string" });
    let schema = json!({
        "type": "object",
        "properties": {
            "count": { "type": "integer" },
            "price": { "anyOf": [{ "type": "number" }, { "type": "null" }] },
            "on": { "type": "boolean" },
            "ids": { "type": "array", "items": { "type": "integer" } },
            "parent": { "$ref": "#/$defs/parent" },
            "sizes": { "type": "object", "additionalProperties": { "type": "number" } },
            "title": string,
            "either": { "type": ["string", "integer"] },
            "state": { "enum": ["open", "closed"] },
            "since": { "type": "string", "format": "date-time" },
            "sha": { "type": "string", "pattern": "^[0-9a-f]+$" },
            "file": {
                "type": "object",
                "properties": { "text": string, "base64": string, "contentType": string },
                "additionalProperties": false,
            },
        },
        "$defs": { "parent": { "type": "object", "properties": { "id": { "type": "integer" } }, "required": ["id"] } },
    });
    fixture.publish("return input;", schema).await;
    fixture
}

#[tokio::test]
async fn a_value_in_a_string_is_read_only_where_the_schema_takes_no_string() {
    let sent = json!({
        "count": " 890", "price": "1.5", "on": "false", "ids": r#"[1, "2"]"#, "parent": r#"{"id":"3"}"#,
        "sizes": { "a": "4" }, "title": "[5]", "either": "6",
    });
    let read = json!({
        "count": 890, "price": 1.5, "on": false, "ids": [1, 2], "parent": { "id": 3 },
        "sizes": { "a": 4 }, "title": "[5]", "either": "6",
    });
    let fixture = echo().await;
    let outcome = fixture.call(sent.clone()).await;
    assert_eq!(outcome.note, None);
    assert_eq!(outcome.value(), read);
    assert_eq!(fixture.mcp.call("run_tool", json!({ "tool": "acme__tool", "input": sent })).await.value(), read);
}

#[tokio::test]
async fn a_blank_that_a_field_cannot_hold_is_left_out_and_named() {
    let fixture = echo().await;
    let sent = json!({ "count": "", "state": "", "sha": "", "on": null, "title": "", "price": null });
    let outcome = fixture.call(sent).await;
    assert_holds(outcome.note.as_deref().unwrap(), &["without `count`, `state`, `sha`, `on`, because"]);
    assert_eq!(outcome.value(), json!({ "title": "", "price": null }));
    assert_eq!(fixture.call(json!({ "since": "" })).await.value(), json!({}));
    let file = json!({ "file": { "text": "", "base64": "AA==", "contentType": "" } });
    assert_eq!(fixture.call(file).await.value(), json!({ "file": { "base64": "AA==" } }));
}

#[tokio::test]
async fn what_cannot_be_read_without_a_guess_is_refused() {
    let fixture = echo().await;
    for (sent, parts) in [
        (json!({ "count": "007" }), ["`count`", "integer"]),
        (json!({ "count": "1.5" }), ["`count`", "integer"]),
        (json!({ "parent": { "id": "" } }), ["`parent.id`", "integer"]),
        (json!({ "price": "1.123456789012345678" }), ["`price`", "rounded"]),
        (json!({ "ids": "[18446744073709551617]" }), ["`ids`", "rounded"]),
        (json!({ "file": {} }), ["`file`", "no content"]),
        (json!({ "file": r#"{"text":"","base64":null}"# }), ["`file`", "no content"]),
        (json!({ "file": { "text": "a", "base64": "AA==" } }), ["`file`", "both"]),
    ] {
        assert_holds(&text(&fixture.call(sent).await.failed("input_invalid")["message"]), &parts);
    }
}
