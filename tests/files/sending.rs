//! A file in a tool's input, on its way to a vendor.

use super::*;

#[tokio::test]
async fn a_file_larger_than_the_heap_goes_from_one_tool_to_another() {
    let fixture = Fixture::start(Server::builder().env("GRAFT_RUN_MEMORY_MIB", 8)).await;
    let bytes = noise(12 << 20);
    let id = fixture.fetched("application/zip", &bytes).await;
    fixture.allow("acme__put").await;
    fixture.mcp.call("acme__put", json!({ "body": { "fileId": id } })).await.value();
    let sent = fixture.vendor.request_to("/store/archive").await;
    assert_eq!(sent.header("content-length"), Some(&*bytes.len().to_string()));
    assert!(sent.header("content-type") == Some("application/zip") && sent.body == bytes);

    for body in ["(await ctx.fetch('/file')).body", "ctx.file(input.id).stream()"] {
        let copy = format!("return ctx.fetch('/copy', {{ method: 'PUT', body: {body} }});");
        fixture.run(&copy, json!({ "id": id })).await.value();
        assert!(fixture.vendor.request_to("/copy").await.body == bytes, "{body}");
    }
    assert_eq!((fixture.vendor.writes().len(), fixture.on_disk().len()), (3, 1));
}

#[tokio::test]
async fn files_and_content_share_a_form_whether_it_is_read_or_streamed() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture.allow("acme__attach").await;
    for size in [100, 700_000] {
        let bytes = noise(size);
        let id = fixture.fetched("application/zip", &bytes).await;
        let renamed = json!({ "fileId": id, "filename": "b.pdf", "contentType": "application/pdf" });
        let files = json!([{ "fileId": id }, { "filename": "a.txt", "text": "one" }, renamed]);
        fixture.mcp.call("acme__attach", json!({ "note": "hi", "files": files })).await.value();
        let sent = fixture.vendor.request_to("/attachments").await;
        let boundary = sent.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
        let mut expected =
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhi\r\n").into_bytes();
        for (name, kind, content) in
            [("file", "zip", &bytes[..]), ("a.txt", "octet-stream", b"one"), ("b.pdf", "pdf", &bytes)]
        {
            let head = format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"files\"; filename=\"{name}\"\r\n\
                 Content-Type: application/{kind}\r\n\r\n"
            );
            expected.extend([head.as_bytes(), content, b"\r\n"].concat());
        }
        expected.extend(format!("--{boundary}--\r\n").bytes());
        assert!(sent.body == expected, "{size}: {}", String::from_utf8_lossy(&sent.body[..400]));
    }
}

#[tokio::test]
async fn a_file_is_taken_as_agents_give_it_and_a_wrong_one_is_refused_before_it_asks() {
    let fixture = Fixture::start(Server::builder()).await;
    let listed = fixture.mcp.tools().await.into_iter().find(|tool| tool["name"] == "acme__put").unwrap();
    assert_eq!(listed["inputSchema"]["properties"]["body"]["properties"]["fileId"]["type"], "string");
    fixture.serve("application/zip", &noise(9));
    let result = fixture.get().await.value();
    let id = &result["fileId"];
    for (file, reason, phrase) in [
        (json!({ "fileId": graft_storage::FileId::generate() }), "not_found", "24 hours"),
        (json!({ "fileId": "report.pdf" }), "input_invalid", "`body.fileId`"),
        (json!({ "fileId": id, "text": "a" }), "input_invalid", "both"),
        (json!({ "fileId": "" }), "input_invalid", "no content"),
    ] {
        assert_says(&fixture.mcp.call("acme__put", json!({ "body": file })).await.failed(reason), phrase);
    }
    let unnamed = fixture.mcp.call("acme__attach", json!({ "files": [{ "text": "a" }] })).await;
    assert_says(&unnamed.failed("input_invalid"), "`filename`");
    assert!(fixture.server.open_asks().await.is_empty());

    fixture.allow("acme__put").await;
    let with_blanks = json!({ "fileId": id, "text": "", "base64": null, "filename": "a.zip" });
    for file in [result.clone(), id.clone(), result.to_string().into(), with_blanks] {
        fixture.mcp.call("acme__put", json!({ "body": file })).await.value();
        assert_eq!(fixture.vendor.writes().last().unwrap().body, noise(9), "{file}");
    }
}

#[tokio::test]
async fn a_script_passes_a_file_on() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture.serve("application/zip", &noise(700_000));
    let code = "await call('acme__put', { body: await call('acme__get', {}) });";
    fixture.mcp.call("run_script", json!({ "code": code })).await;
    fixture.server.answer(&fixture.server.next_ask().await, true).await;
    assert!(fixture.vendor.request_to("/store/archive").await.body == noise(700_000));
}

#[tokio::test]
async fn a_tool_that_reads_base64_itself_gets_a_file_that_way() {
    let fixture = Fixture::start(Server::builder()).await;
    let string = json!({ "type": "string" });
    let properties = json!({ "text": string, "base64": string, "contentType": string });
    let file = json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let source = "export default async (input: Input) => [input.file.base64, input.file.contentType];";
    let tool = json!({
        "vendor": "acme", "name": "own", "description": "A tool.", "connectionId": fixture.connection.id,
        "inputSchema": { "type": "object", "properties": { "file": file } },
        "files": [{ "path": "index.ts", "content": source }],
    });
    fixture.server.post("/tools", tool).await.ok();
    let call = async |id: Value| {
        fixture.mcp.call("run_tool", json!({ "tool": "acme__own", "input": { "file": { "fileId": id } } })).await
    };
    assert_eq!(call(fixture.fetched("image/x", b"\0\xff").await).await.value(), json!(["AP8=", "image/x"]));
    assert_says(&call(fixture.fetched("image/x", &noise(6 << 20)).await).await.failed("too_large"), "ctx.file");
}

#[tokio::test]
async fn a_file_cannot_hide_a_graver_request() {
    let fixture = Fixture::start(Server::builder()).await;
    let padded = |size: usize| [&b"_method=DELETE&a="[..], &vec![0; size]].concat();
    let post = "return ctx.fetch(input.path, { method: 'POST', headers: { 'content-type': input.type }, body: ctx.file(input.id) });";
    let id = fixture.fetched("application/zip", &padded(600_000)).await;
    let form = json!({ "id": id, "path": "/a", "type": "application/x-www-form-urlencoded" });
    assert_says(&fixture.run(post, form).await.failed("method_not_allowed"), "DELETE");
    for (path, kind) in
        [("/batch", "text/plain"), ("/graphql", "application/graphql"), ("/a", "multipart/form-data; boundary=b")]
    {
        let ask = fixture.mcp.call("acme__tool", json!({ "id": id, "path": path, "type": kind })).await.awaiting();
        let asked = fixture.server.get(&format!("/asks/{}", ask.id)).await.ok();
        assert_eq!(asked["preview"]["writes"][0]["effect"], "destructive", "{path}");
    }
    assert!(fixture.vendor.writes().is_empty());
}
