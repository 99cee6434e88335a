//! What an agent gets of a server's result.

use super::*;

#[tokio::test]
async fn a_result_that_says_one_thing_is_that_thing_and_any_other_loses_nothing() {
    let (desk, _) = Desk::trusting().await;
    let block = |text: &str| json!({ "type": "text", "text": text });
    let link = json!({ "type": "resource_link", "uri": "notes://1", "name": "One" });
    let with = |texts: &[&str], structured: Value| json!({ "content": Value::from_iter(texts.iter().map(|it| block(it))), "structuredContent": structured });
    for (result, value) in [
        (said("1.10"), json!("1.10")),
        (said("{ not JSON"), json!("{ not JSON")),
        (said("{\n  \"a b\": \"\\\\\", \"c\": [\" \\\" \"]\n}"), json!({ "a b": "\\", "c": [" \" "] })),
        (json!({ "content": [] }), Value::Null),
        (with(&[], json!({ "n": 1 })), json!({ "n": 1 })),
        (with(&[r#"{"b": 2, "a": 1}"#], json!({ "a": 1, "b": 2 })), json!({ "a": 1, "b": 2 })),
        (with(&["a", "b"], json!({ "result": ["a", "b"] })), json!({ "result": ["a", "b"] })),
        (with(&["One is late."], json!({ "n": 1 })), with(&["One is late."], json!({ "n": 1 }))),
        (json!({ "content": [block("a"), link] }), json!({ "content": [block("a"), link] })),
    ] {
        desk.upstream.returns(result.clone());
        assert_eq!(desk.call("up__look").await.value(), value, "{result}");
    }

    let long = r#"{"id":123456789012345678901234567890}"#;
    desk.upstream.returns(said(long));
    assert_eq!(desk.mcp.start("up__look", json!({})).response().await["result"]["content"][0]["text"], long);
}

#[tokio::test]
async fn errors_pass_as_errors_and_the_credential_is_masked_everywhere() {
    let (desk, connection) = Desk::trusting().await;
    let key = &connection.key;
    desk.upstream.returns(json!({ "content": [], "structuredContent": { "token": key } }));
    assert_eq!(desk.call("up__look").await.value(), json!({ "token": "[redacted]" }));

    desk.upstream.returns(json!({ "isError": true, "content": said(&format!("No {key}"))["content"] }));
    assert!(text(&desk.call("up__look").await.failed("vendor_error")["message"]).contains("No [redacted]"));
    let error = json!({ "code": -32602, "message": format!("Bad {key}") });
    desk.upstream.on_call(move |call| axum::Json(json!({ "id": call.json()["id"], "error": error })));
    let message = text(&desk.call("up__look").await.failed("vendor_error")["message"]);
    assert!(message.contains("-32602") && message.contains("Bad [redacted]"), "{message}");

    let challenge = [("www-authenticate", r#"Bearer error="insufficient_scope", scope="notes:write""#)];
    desk.upstream.on_call(move |_| (axum::http::StatusCode::FORBIDDEN, challenge));
    assert!(text(&desk.call("up__look").await.failed("vendor_error")["message"]).contains("notes:write"));

    desk.upstream.state().tools[1]["description"] = json!(format!("Posts as {key}."));
    desk.refresh(&connection.id).await;
    assert_eq!(desk.server.get("/tools/up__post").await.ok()["description"], "Posts as [redacted].");
}

#[tokio::test]
async fn fields_caps_and_scripts_work_on_a_servers_results() {
    let (desk, _) = Desk::trusting().await;
    let notes = Value::from_iter((0..2000).map(|id| json!({ "id": id, "text": "a long note ".repeat(5) })));
    desk.upstream.returns(said(&format!("{notes:#}")));
    let whole = desk.mcp.start("up__look", json!({})).response().await.to_string();
    assert!(whole.contains("resultId") && whole.len() < notes.to_string().len() / 2, "{whole:.500}");
    let code = r#"return [(await call("up__look", {})).length, (await call("up__post", {})).status]"#;
    assert_eq!(
        desk.mcp.call("run_script", json!({ "code": code })).await.json["result"],
        json!([2000, "awaiting_approval"])
    );

    desk.upstream.returns(json!({ "content": [], "structuredContent": notes[7] }));
    let narrowed = desk.mcp.call("run_tool", json!({ "tool": "up__look", "fields": ["id"] })).await;
    assert_eq!(narrowed.value(), json!({ "id": 7 }));
}

#[tokio::test]
async fn a_picture_arrives_as_a_picture_also_after_a_late_yes() {
    let (desk, _) = Desk::trusting().await;
    let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let picture = json!({ "type": "image", "data": png, "mimeType": "image/png" });
    desk.upstream.returns(json!({ "content": [picture] }));
    let ask = desk.call("up__post").await.awaiting();
    assert!(desk.mcp.approved(&desk.server, &ask).await.value()["content"][0]["file"]["fileId"].is_string());
    for arguments in [json!({ "tool": "up__look" }), json!({ "pendingActionId": ask.id })] {
        let response = desk.mcp.start("run_tool", arguments).response().await;
        assert_eq!(response["result"]["content"].as_array().unwrap().last(), Some(&picture), "{response}");
    }
}

#[tokio::test]
async fn a_servers_own_file_ids_reach_it_as_they_are() {
    let desk = Desk::open().await;
    let text = json!({ "type": "string" });
    let file = json!({ "type": "object", "properties": { "fileId": text, "filename": text, "base64": text } });
    desk.upstream.state().tools[0]["inputSchema"]["properties"] = json!({ "fileId": text, "file": file });
    desk.connect(json!({ "trustHints": true })).await;
    let input = json!({ "fileId": "0123456789abcdef0123456789abcdef", "file": { "fileId": "drive-7" } });
    desk.mcp.call("up__look", input.clone()).await.value();
    assert_eq!(desk.upstream.calls()[0].json()["params"]["arguments"], input);
}

#[tokio::test]
async fn a_batch_is_read_only_up_to_a_thousand_messages() {
    let (desk, _) = Desk::trusting().await;
    let reply_after = |others: usize| {
        desk.upstream
            .on_call(move |call| axum::Json([vec![json!({}); others], vec![response_to(call, said("done"))]].concat()));
    };
    reply_after(999);
    assert_eq!(desk.call("up__look").await.value(), "done");
    reply_after(1000);
    desk.call("up__look").await.failed("vendor_error");
}
