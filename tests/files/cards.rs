//! What the owner sees of a file, and what their yes covers.

use super::*;
use crate::console::Session;

#[tokio::test]
async fn a_card_shows_each_file_and_only_its_owner_gets_the_bytes() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture.vendor.on("GET", "/file", |_| ([("content-disposition", "inline; filename=\"<b>.html\"")], noise(700_000)));
    let named = fixture.get().await.value()["fileId"].clone();
    let shown = fixture.fetched("image/png", &picture()).await;
    let unrelated = fixture.fetched("application/zip", &noise(1)).await;
    let ask = fixture
        .mcp
        .call("acme__attach", json!({ "files": [{ "fileId": named }, { "fileId": shown }] }))
        .await
        .awaiting();
    let path = |id: &Value| format!("/pending/{}/files/{}", ask.id, text(id));

    let owner = Session::of(&fixture.server).await;
    let card = owner.get(&format!("/pending/{}", ask.id)).await;
    assert!(card.words().contains("<b>.html 683.6 KiB") && !card.html.contains("<b>.html"), "{}", card.words());
    assert!(
        card.html.contains(&format!("<img src=\"{}\"", path(&shown)))
            && card.html.matches("<img src=\"/pending").count() == 1
    );
    assert!(!card.words().contains("This only reads"));
    assert_eq!(owner.get(&path(&shown)).await.header("content-type"), "image/png");
    assert_eq!(owner.get(&path(&named)).await.header("content-type"), "application/octet-stream");
    assert_eq!(owner.get(&path(&unrelated)).await.status, 404);
    assert_eq!(
        Session::of(&fixture.server.invite("other@example.com").await).await.get(&path(&shown)).await.status,
        404
    );
    assert_eq!(Session::nobody(&fixture.server.url).get(&path(&shown)).await.status, 303);

    fixture.mcp.call("acme__attach", json!({ "files": [{ "fileId": shown }] })).await.awaiting();
    assert_eq!(
        owner.get("/pending").await.html.matches("<img src=\"/pending").count(),
        2,
        "each call of a group has its own"
    );
}

#[tokio::test]
async fn a_card_in_the_chat_names_the_file() {
    let mut fixture = Fixture::start(Server::builder().waiting()).await;
    fixture.mcp = fixture.server.agent("hermes").await.connect_with_forms().await;
    fixture.vendor.on("GET", "/file", |_| ([("content-disposition", "inline; filename=plan.pdf")], noise(40_000)));
    let file = fixture.mcp.call("run_tool", json!({ "tool": "acme__get" })).await.value();
    let card = fixture.mcp.start("run_tool", json!({ "tool": "acme__put", "input": { "body": file } })).card().await;
    assert!(card.message.contains("File of 39.1 KiB: \"plan.pdf\""), "{}", card.message);
}

#[tokio::test]
async fn a_yes_does_not_cover_other_bytes_than_its_card_showed() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture
        .publish("return ctx.fetch('/copy', { method: 'PUT', body: await (await ctx.fetch('/file')).blob() });")
        .await;
    fixture.serve("application/zip", &noise(700_000));
    let first = fixture.mcp.call("acme__tool", json!({})).await.awaiting();
    let changed = [noise(699_999), vec![b'x']].concat();
    fixture.serve("application/zip", &changed);
    let second = fixture.mcp.approved(&fixture.server, &first).await.awaiting();
    assert!(fixture.vendor.writes().is_empty());
    fixture.mcp.approved(&fixture.server, &second).await.value();
    assert!(fixture.vendor.request_to("/copy").await.body == changed);
}

#[tokio::test]
async fn a_yes_does_not_cover_a_file_that_was_uploaded_after_its_card() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture.publish("return ctx.fetch('/copy', { method: 'PUT', body: ctx.file(input.id) });").await;
    let link = fixture.mcp.call("file_url", json!({})).await.value();
    let early = fixture.mcp.call("acme__tool", json!({ "id": link["fileId"] })).await.awaiting();
    assert_eq!(http().put(text(&link["url"])).body(noise(9)).send().await.unwrap().status(), 201);
    let again = fixture.mcp.approved(&fixture.server, &early).await.awaiting();
    assert!(again.id != early.id && fixture.vendor.writes().is_empty());
    fixture.mcp.approved(&fixture.server, &again).await.value();
    assert!(fixture.vendor.request_to("/copy").await.body == noise(9));
}
