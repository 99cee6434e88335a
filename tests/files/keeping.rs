//! How files are kept: sealed, within a quota, for a day, and for every node.

use std::time::Duration;

use sqlx::Connection as _;

use super::*;

#[tokio::test]
async fn a_full_quota_or_a_broken_transfer_leaves_no_part_of_a_file() {
    let fixture = Fixture::start(Server::builder().env("GRAFT_FILE_QUOTA_MIB", 1)).await;
    let kept = fixture.fetched("application/zip", &noise(1 << 20)).await;
    for size in [40_000, 11 << 20] {
        fixture.vendor.on("GET", "/file", move |_| in_pieces(&noise(size), 1 << 20, Duration::ZERO));
        assert_says(&fixture.get().await.failed("too_large"), "quota of 1 MiB");
    }
    let url = text(&fixture.mcp.call("file_url", json!({})).await.value()["url"]);
    let refused = http().put(url).body(noise(9)).send().await.unwrap();
    assert_eq!(refused.status(), 413);
    assert_says(&refused.json().await.unwrap(), "GRAFT_FILE_QUOTA_MIB");

    fixture.vendor.on("GET", "/file", |_| {
        ([("content-length", "900000")], in_pieces(&noise(500_000), 100_000, Duration::from_millis(10)))
    });
    assert_says(&fixture.get().await.failed("vendor_error"), "cut off");
    assert_eq!(fixture.on_disk().len(), 1);

    fixture.serve("application/zip", &noise(1));
    let small = fixture.get().await;
    assert!(small.note.as_ref().unwrap().contains("quota"));
    assert_eq!(small.value(), json!({ "contentType": "application/zip", "size": 1, "base64": "AA==" }));
    assert!(download(&fixture.mcp, &kept).await == noise(1 << 20));
    let other = fixture.server.agent("openclaw").await.connect().await;
    assert!(other.call("run_tool", json!({ "tool": "acme__get" })).await.value()["fileId"].is_string());
}

#[tokio::test]
async fn a_file_is_sealed_on_disk_and_outlasts_a_new_key_but_not_a_changed_byte() {
    let mut fixture = Fixture::start(Server::builder()).await;
    let bytes = b"\0the contract's own words".repeat(20_000);
    fixture.server.secret("the contract's own words");
    let id = fixture.fetched("application/zip", &bytes).await;
    fixture.server.stop().await;
    assert!(Process::spawn(fixture.server.command().arg("rotate-key")).ended().await.success());
    fixture.server.restart().await;
    let mcp = fixture.agent.connect().await;
    assert!(download(&mcp, &id).await == bytes);

    let path = fixture.on_disk().remove(0);
    let mut sealed = std::fs::read(&path).unwrap();
    sealed[200_000] ^= 1;
    std::fs::write(&path, sealed).unwrap();
    fixture.allow("acme__put").await;
    mcp.call("acme__put", json!({ "body": { "fileId": id } })).await.failed("internal");
    std::fs::remove_file(path).unwrap();
    mcp.call("acme__put", json!({ "body": { "fileId": id } })).await.failed("not_found");
    assert!(fixture.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_file_expires_unless_an_open_call_needs_it_and_goes_with_its_agent() {
    let mut fixture = Fixture::start(Server::builder()).await;
    let needed = fixture.fetched("application/zip", &noise(700_000)).await;
    let idle = fixture.fetched("application/zip", &noise(40_000)).await;
    let ask = fixture.mcp.call("acme__put", json!({ "body": { "fileId": needed } })).await.awaiting();
    fixture.server.stop().await;
    let database = format!("sqlite:{}", fixture.server.data_dir().join("graft.db").display());
    let mut database = sqlx::SqliteConnection::connect(&database).await.unwrap();
    sqlx::query("UPDATE files SET expires_at = expires_at - 24 * 3600 * 1000").execute(&mut database).await.unwrap();
    database.close().await.unwrap();
    let left_by_a_crash = fixture.on_disk()[0].with_file_name(graft_storage::FileId::generate().to_string());
    std::fs::write(left_by_a_crash, "part").unwrap();
    fixture.server.restart().await;

    fixture.mcp.call("file_url", json!({ "fileId": idle })).await.failed("not_found");
    eventually("the sweep", async || (fixture.on_disk().len() == 1).then_some(())).await;
    fixture.mcp.approved(&fixture.server, &ask).await.value();
    assert!(fixture.vendor.request_to("/store/archive").await.body == noise(700_000));

    fixture.server.delete(&format!("/agents/{}", fixture.agent.id)).await.ok();
    fixture.server.restart().await;
    eventually("the sweep", async || fixture.on_disk().is_empty().then_some(())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_file_that_one_node_stored_is_sent_and_served_by_another() {
    let mut fixture = Fixture::start(Server::builder().postgres()).await;
    let other = fixture.server.sibling().start().await;
    let id = fixture.fetched("application/zip", &noise(700_000)).await;
    let url = url_of(&fixture.mcp, &id).await.replace(&fixture.server.url, &other.url);
    let ask = fixture.mcp.call("acme__put", json!({ "body": { "fileId": id } })).await.awaiting();
    fixture.server.kill();
    other.sql("UPDATE files SET expires_at = 1");

    assert!(http().get(url).send().await.unwrap().bytes().await.unwrap() == noise(700_000));
    fixture.mcp.url = format!("{}/mcp", other.url);
    fixture.mcp.approved(&other, &ask).await.value();
    assert!(fixture.vendor.request_to("/store/archive").await.body == noise(700_000));
}
