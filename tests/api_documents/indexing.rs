//! A document is read once, and its owner sees what came of that.

use super::*;
use crate::console::Session;

#[tokio::test]
async fn the_index_outlives_a_restart_and_a_failed_refresh() {
    let mut shop = Shop::open().await;
    let status = shop.status().await;
    assert_eq!((&status["operations"], &status["firstSkipped"][0]["operation"]), (&json!(3), &json!("echo")));
    shop.server.restart().await;
    assert_eq!(best(&shop.mcp, "new widget").await["tool"], "shop__create_widget");
    assert_eq!(shop.readings(), 1);

    shop.vendor.reply("GET", DOCUMENT, 503, json!({}));
    assert!(text(&shop.refresh().await["error"]).contains("503"));
    assert_eq!(best(&shop.mcp, "list widgets").await["tool"], "shop__list_widgets");
    let session = Session::of(&shop.server).await;
    let page = format!("/connections/{}", shop.connection.id);
    let words = session.get(&page).await.words();
    assert!(words.contains("Indexed 3 operations") && words.contains("could not be read again"), "{words}");

    shop.serve(json!({ "/gadgets": { "get": { "operationId": "listGadgets" } } }));
    assert_eq!(session.post(&format!("{page}/document/refresh"), &[]).await.status, 303);
    assert_eq!(shop.status().await["error"], Value::Null);
    assert_eq!(best(&shop.mcp, "gadgets").await["tool"], "shop__list_gadgets");
    assert_eq!(best(&shop.mcp, "widgets").await, Value::Null);
}

#[tokio::test]
async fn a_document_that_cannot_be_read_is_named_and_tried_again_with_a_new_credential() {
    let shop = Shop::open().await;
    shop.vendor.reply("GET", DOCUMENT, 401, json!({}));
    for _ in 0..2 {
        let note = find(&shop.mcp, "widgets").await.note.unwrap();
        assert!(note.contains(r#""Home" could not be read"#) && note.contains("401"), "{note}");
    }
    assert_eq!(shop.readings(), 1);

    shop.serve(paths());
    let secrets = json!({ "secrets": { "token": graft_storage::random_token("key_") } });
    shop.server.patch(&format!("/connections/{}", shop.connection.id), secrets).await.ok();
    assert_eq!(best(&shop.mcp, "list widgets").await["tool"], "shop__list_widgets");
}

#[tokio::test]
async fn a_missing_file_is_named_and_the_rest_is_indexed() {
    let shop = Shop::open().await;
    shop.vendor.reply("GET", "/gadgets.json", 404, json!({}));
    let mut paths = paths();
    paths["/gadgets"] = json!({ "$ref": "gadgets.json" });
    shop.serve(paths);
    let status = shop.status().await;
    assert!(text(&status["warning"]).contains("gadgets.json") && status["operations"] == 3, "{status}");
}

#[tokio::test]
async fn an_edit_changes_the_document_and_another_host_gets_no_credential() {
    let shop = Shop::open().await;
    let docs = Vendor::start().await;
    let paths = json!({ "/gadgets": { "get": { "operationId": "listGadgets" } } });
    docs.reply("GET", "/api.json", 200, json!({ "openapi": "3.0.3", "paths": paths }));
    assert_eq!(shop.status().await["operations"], 3);
    let graft = async |arguments: &[&str]| {
        let mut command = shop.server.command();
        command.env("GRAFT_URL", &shop.server.url).env("GRAFT_TOKEN", &shop.server.token);
        command.arg("connection").args(arguments);
        let output = tokio::process::Command::from(command).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };

    graft(&["edit", "shop", "--api-document", &format!("{}/api.json", docs.url)]).await;
    assert!(graft(&["document", "shop", "--refresh"]).await.contains("Operations"));
    assert_eq!(best(&shop.mcp, "list").await["tool"], "shop__list_gadgets");
    assert_eq!(docs.first_request_to("/api.json").header("authorization"), None);
    shop.run("list_widgets", json!({})).await.failed("tool_not_found");

    let path = format!("/connections/{}", shop.connection.id);
    for wrong in ["openapi.json", "ftp://127.0.0.1/api.json", "/api.json?api_key=1234"] {
        assert!(shop.server.patch(&path, json!({ "apiDocument": wrong })).await.problem(422).contains("apiDocument"));
    }
    graft(&["edit", "shop", "--api-document", ""]).await;
    assert_eq!(shop.status().await["url"], Value::Null);
    assert_eq!(best(&shop.mcp, "list").await, Value::Null);
}

#[tokio::test]
async fn the_card_shows_the_document_that_an_agent_proposes() {
    let shop = Shop::open().await;
    let proposal =
        json!({ "vendor": "other", "primaryHost": shop.vendor.url, "scheme": "bearer", "apiDocument": DOCUMENT });
    let ask = shop.mcp.call("request_connection", proposal).await.awaiting();
    let card = Session::of(&shop.server).await.get(&format!("/pending/{}", ask.id)).await;
    assert!(card.html.contains(r#"name="apiDocument" value="/openapi.json""#), "{}", card.html);

    // A connection that exists keeps its own settings, and the agent is told so.
    shop.server.connection("plain", &shop.vendor.url).await;
    let again =
        json!({ "vendor": "plain", "primaryHost": shop.vendor.url, "scheme": "bearer", "apiDocument": DOCUMENT });
    assert!(shop.mcp.call("request_connection", again).await.note.unwrap().contains("has no apiDocument"));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_page_follows_a_slow_reading() {
    let shop = Shop::open().await;
    let release = tokio_util::sync::CancellationToken::new();
    let released = release.clone();
    shop.vendor.on_async("GET", DOCUMENT, move |_| {
        let released = released.clone().cancelled_owned();
        async {
            released.await;
            Json(json!({ "openapi": "3.0.3", "paths": paths() }))
        }
    });
    let browser = Browser::start().await;
    browser.sign_in(&shop.server).await;
    browser.goto(&format!("{}/connections/{}", shop.server.url, shop.connection.id)).await;
    browser.see("Being read").await;
    release.cancel();
    browser.see("3 operations").await;
    shop.vendor.reply("GET", DOCUMENT, 200, json!({ "hello": "world" }));
    browser.press("Read it again").await;
    browser.see("could not be read again").await;
    browser.click("text=1 other operation").await;
    browser.look("connection-document").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_read_a_document_once_and_both_follow_a_refresh() {
    let shop = Shop::on(Server::builder().postgres()).await;
    let other = shop.server.sibling().start().await;
    let mut there = shop.mcp.clone();
    there.url = format!("{}/mcp", other.url);
    let (a, b) = tokio::join!(best(&shop.mcp, "list widgets"), best(&there, "list widgets"));
    assert_eq!((&a["tool"], &b["tool"], shop.readings()), (&json!("shop__list_widgets"), &a["tool"], 1));

    shop.serve(json!({ "/gadgets": { "get": { "operationId": "listGadgets" } } }));
    shop.refresh().await;
    assert_eq!(best(&there, "list").await["tool"], "shop__list_gadgets");
    shop.server.approve_build(&shop.agent, &shop.connection).await;
    assert_eq!(there.call("shop__list_gadgets", json!({})).await.value()["path"], "/gadgets");
    shop.server.delete(&format!("/connections/{}", shop.connection.id)).await.ok();
}
