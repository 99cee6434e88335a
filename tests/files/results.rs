//! What an agent gets for a reply that is not text.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn bytes_become_a_file_and_only_a_small_one_keeps_its_base64() {
    let fixture = Fixture::start(Server::builder()).await;
    for size in [1, 8 << 10, (8 << 10) + 1, (32 << 10) + 1, 128 << 10, (256 << 10) + 1] {
        let bytes = noise(size);
        fixture.serve("application/zip", &bytes);
        let result = fixture.get().await.value();
        let mut expected = json!({ "fileId": result["fileId"], "contentType": "application/zip", "size": size });
        if size <= 8 << 10 {
            expected["base64"] = BASE64_STANDARD.encode(&bytes).into();
        }
        assert_eq!(result, expected);
        assert!(download(&fixture.mcp, &result["fileId"]).await == bytes, "{size}");
        assert_eq!(fixture.get().await.value(), result, "a file that is fetched again keeps its id");
    }
    assert_eq!(fixture.on_disk().len(), 6);
}

#[tokio::test]
async fn a_file_is_named_by_its_header_or_its_path() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture.publish("return ctx.fetch(input.path);").await;
    for (path, disposition, name) in [
        ("/a", r#"attachment; filename="../x/the \"plan\".pdf""#, json!("the \"plan\".pdf")),
        ("/b", "attachment; filename=a.pdf; filename*=UTF-8''gr%C3%B6%C3%9Fe%E2%80%AE.pdf", json!("größe.pdf")),
        ("/c/my%20report.pdf", "inline", json!("my report.pdf")),
        ("/d/7", "inline", json!(null)),
    ] {
        fixture.vendor.on("GET", path, move |_| ([("content-disposition", disposition)], noise(40_000)));
        assert_eq!(fixture.mcp.call("acme__tool", json!({ "path": path })).await.value()["filename"], name);
    }
}

#[tokio::test]
async fn a_picture_is_an_image_block_by_its_bytes_wherever_it_stands() {
    let fixture = Fixture::start(Server::builder()).await;
    let expected = [("image/png".to_owned(), picture())];
    fixture.serve("application/octet-stream", &picture());
    assert!(images(&fixture.mcp.start("acme__get", json!({})).response().await) == expected);

    let nested = "const res = await ctx.fetch('/file', { method: 'POST' });
        return { all: [new File([await res.bytes()], 'a.png'), new Blob(['text'])] };";
    fixture.vendor.on("POST", "/file", |_| picture());
    fixture.publish(nested).await;
    let ask = fixture.mcp.call("acme__tool", json!({})).await.awaiting();
    assert_eq!(fixture.on_disk().len(), 1, "a dry run keeps no file");
    let outcome = fixture.mcp.approved(&fixture.server, &ask).await;
    assert_eq!(outcome.note, None);
    assert_eq!((&outcome.json["all"][0]["filename"], &outcome.json["all"][1]["size"]), (&json!("a.png"), &json!(4)));
    assert!(images(&fixture.mcp.start("run_tool", json!({ "pendingActionId": ask.id })).response().await) == expected);

    let mut too_tall = picture();
    too_tall[20..24].copy_from_slice(&9000u32.to_be_bytes());
    for no_picture in [noise(40_000), too_tall, [picture(), noise(4 << 20)].concat()] {
        fixture.serve("image/png", &no_picture);
        let response = fixture.mcp.start("acme__get", json!({})).response().await;
        assert!(response.to_string().contains("fileId") && images(&response).is_empty());
    }
}

#[tokio::test]
async fn a_module_reads_a_file_like_any_body_and_what_it_only_read_is_not_kept() {
    let fixture = Fixture::start(Server::builder()).await;
    let bytes = noise(1_200_000);
    fixture.serve("application/zip", &bytes);
    let body = "const res = await ctx.fetch('/file');
        const [copy, other] = [res.clone(), res.clone()];
        let streamed = 0;
        for await (const chunk of res.body) streamed += chunk.length;
        const blob = new Blob(['ab', await copy.blob(), 'cd']);
        const cuts = [[131070, 131076], [0, 4], [-4], [9, 3]].map((cut) => blob.slice(...cut).bytes());
        return [streamed, (await other.arrayBuffer()).byteLength, ...(await Promise.all(cuts)).map((it) => [...it])];";
    let start = [b"ab", &bytes[..2]].concat();
    let end = [&bytes[bytes.len() - 2..], b"cd"].concat();
    let expected = json!([bytes.len(), bytes.len(), bytes[131_068..131_074], start, end, []]);
    assert_eq!(fixture.run(body, json!({})).await.value(), expected);
    assert!(fixture.on_disk().is_empty());
}

#[tokio::test]
async fn text_past_what_a_module_can_read_is_a_file_and_a_file_has_a_limit() {
    let fixture = Fixture::start(Server::builder()).await;
    let rows = "a,b\n".repeat(11 << 18);
    let served = rows.clone();
    fixture.vendor.on("GET", "/file", move |_| {
        ([("content-type", "text/csv")], in_pieces(served.as_bytes(), 1 << 20, Duration::ZERO))
    });
    assert!(download(&fixture.mcp, &fixture.get().await.value()["fileId"]).await == rows);
    let failure = fixture.run("return (await ctx.fetch('/file')).text();", json!({})).await.failed("too_large");
    assert_says(&failure, "10 MiB");

    fixture.vendor.on("GET", "/file", |_| {
        ([("content-length", (257 << 20).to_string())], in_pieces(&noise(4), 1, Duration::from_millis(200)))
    });
    assert_says(&fixture.get().await.failed("too_large"), "256 MiB");
}

#[tokio::test]
async fn a_key_is_masked_in_a_file_at_any_place_and_that_file_is_not_written_back() {
    let fixture = Fixture::start(Server::builder()).await;
    let key = fixture.connection.key.clone();
    // The keys lie so close together that some straddle the borders of chunks.
    let file = |key: &str| [&noise(7)[..], key.as_bytes(), b"\xff"].concat().repeat(20_000);
    let served = file(&key);
    fixture.vendor.on("GET", "/file", move |_| in_pieces(&served, 50_001, Duration::ZERO));
    let outcome = fixture.get().await;
    assert!(outcome.note.as_ref().unwrap().contains("[redacted]"));
    assert!(download(&fixture.mcp, &outcome.value()["fileId"]).await == file("[redacted]"));

    let copy = "return ctx.fetch('/copy', { method: 'PUT', body: await (await ctx.fetch('/file')).blob() });";
    assert_says(&fixture.run(copy, json!({})).await.failed("input_invalid"), "[redacted]");
    assert!(fixture.vendor.writes().is_empty());

    fixture.serve("text/plain", key.chars().rev().collect::<String>().as_bytes());
    let undo =
        "return new Blob(['\\0'.repeat(9000), [...await (await ctx.fetch('/file')).text()].reverse().join('')]);";
    let made = fixture.run(undo, json!({})).await.value();
    assert!(download(&fixture.mcp, &made["fileId"]).await.ends_with(b"\0[redacted]"));
}

#[tokio::test]
async fn a_download_outlasts_the_time_limit_only_while_it_moves() {
    let fixture = Fixture::start(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 3)).await;
    fixture.vendor.on("GET", "/file", |_| in_pieces(&noise(2_000_000), 50_000, Duration::from_millis(150)));
    assert_eq!(fixture.get().await.value()["size"], 2_000_000);
    let script = fixture.mcp.call("run_script", json!({ "code": "return (await call('acme__get', {})).size;" })).await;
    assert!(!script.is_error && script.json.to_string().contains("2000000"), "{script:?}");

    fixture.vendor.on("GET", "/file", |_| {
        let start = futures_util::stream::iter([std::io::Result::Ok(noise(1_000_000))]);
        Body::from_stream(futures_util::StreamExt::chain(start, futures_util::stream::pending()))
    });
    fixture.get().await.failed("timeout");
    assert_eq!(fixture.on_disk().len(), 1);
}
