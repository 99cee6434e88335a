//! The activity tells what was really sent.

use axum::http::StatusCode;

use super::*;

#[tokio::test]
async fn a_row_has_the_input_and_every_hop_with_its_query_and_body() {
    let office = Office::open().await;
    let connection = json!({
        "vendor": "maps", "primaryHost": office.vendor.url, "scheme": "api_key_query",
        "schemeConfig": { "queryParam": "key" }, "secrets": { "apiKey": "the-secret-key-of-maps" },
    });
    let connection = office.server.connection_with(connection).await;
    office.vendor.on("POST", "/pins", |_| (StatusCode::SEE_OTHER, [("location", "/pins/1?fresh")]));
    office.server.tool(&connection, "pin", &module("POST", "/pins?map=home"), &[]).await;
    office.server.put(&office.approval("maps__pin"), json!({})).await.ok();
    office.mcp.call("maps__pin", json!({ "n": 4711 })).await.value();

    let row = &office.runs(1).await[0];
    let lines = row["requests"].as_array().unwrap().iter();
    let lines: Vec<_> =
        lines.map(|line| json!([line["method"], line["path"], line["query"], line["body"], line["status"]])).collect();
    assert_eq!(row["input"], json!({ "n": 4711 }));
    assert_eq!(
        lines,
        [
            json!(["POST", "/pins", "map=home&key=redacted", r#"{"n":4711}"#, 303]),
            json!(["GET", "/pins/1", "fresh&key=redacted", null, 200]),
        ]
    );
}

#[tokio::test]
async fn a_refused_write_does_not_read_as_success_and_is_not_among_the_writes_done() {
    let office = Office::on(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 3)).await;
    office.vendor.reply("POST", "/refused", 403, json!({}));
    office.vendor.on("POST", "/moved", |_| (StatusCode::PERMANENT_REDIRECT, [("location", "/elsewhere")]));
    let body = "for (const path of ['/taken', '/refused', '/moved']) await ctx.fetch(path, { method: 'POST' });
        if (input.stall) await new Promise((resolve) => setTimeout(resolve, 60_000));
        return 'fine';";

    office.tool("three", body).await;
    office.server.put(&office.approval("acme__three"), json!({})).await.ok();
    let note = office.mcp.call("acme__three", json!({})).await.note.unwrap();
    assert!(note.contains("refused a write: POST /refused got 403, and 1 more"), "{note}");
    assert_eq!(office.server.list("/activity?outcome=write_refused").await.len(), 1);

    let timeout = office.mcp.call("acme__three", json!({ "stall": true })).await.failed("timeout");
    assert_eq!(
        timeout["writesDone"].as_array().unwrap().iter().map(|line| &line["path"]).collect::<Vec<_>>(),
        ["/taken"]
    );
}

#[tokio::test]
async fn refused_calls_have_rows_and_a_request_that_never_left_says_so() {
    let office = Office::open().await;
    office.say(1).await.awaiting();
    office.server.put(&office.approval(SAY), json!({ "allow": false })).await.ok();
    office.say(2).await.declined();
    office.mcp.call("acme__missing", json!({ "n": 3 })).await.failed("tool_not_found");
    let rows = office.server.list("/activity?kind=run").await;
    let told: Vec<_> = rows.iter().map(|row| json!([row["outcome"], row["input"]["n"]])).collect();
    assert_eq!(told, [json!(["tool_not_found", 3]), json!(["declined", 2]), json!(["ok", 1])]);
    assert_eq!(rows[2]["requests"][0]["notSent"], "A dry run sends no write.");

    let count = async |query: &str| office.server.list(&format!("/activity?kind=run&{query}")).await.len();
    assert_eq!([count("outcome=declined").await, count("outcome=%25").await], [1, 0]);
    assert_eq!([count("since=2020-01-01T00:00:00Z").await, count("until=2020-01-01T00:00:00Z").await], [3, 0]);
}

#[tokio::test]
async fn inputs_bodies_and_results_are_sealed_at_rest() {
    let mut office = Office::open().await;
    office.vendor.reply("POST", "/notes", 200, json!({ "receipt": "a private result" }));
    let ask = office.mcp.call(SAY, json!({ "words": "a private input" })).await.awaiting().id;
    office.server.answer(&ask, true).await;
    office.runs(1).await;
    office.server.kill();
    for file in std::fs::read_dir(office.server.data_dir())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
    {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("a private"), "{file:?}");
    }
    office.server.restart().await;
    assert_eq!(office.collect(&ask).await.value()["receipt"], "a private result");
}
