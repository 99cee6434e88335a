//! The endpoint's limits, and bodies that are no messages.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_request_past_a_limit_is_refused_by_name_and_asks_nobody() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let large = mcp.post(call(1, "acme__create", json!({ "text": "x".repeat(4 << 20) }))).await;
    assert_eq!(large.status(), 413);
    assert!(large.text().await.unwrap().contains("4 MiB"));

    let nested = |depth| (1..depth).fold(json!({}), |inner, _| json!({ "a": inner }));
    let deep: Value = mcp.post(call(2, "acme__create", nested(65))).await.json().await.unwrap();
    assert!(deep["id"] == 2 && text(&deep["error"]["message"]).contains("64"), "{deep}");
    let quoted = mcp.call("run_tool", json!({ "name": "acme__create", "input": nested(65).to_string() })).await;
    assert!(text(&quoted.failed("too_large")["message"]).contains("64"));
    assert_eq!(shop.server.open_asks().await, [] as [Value; 0]);

    mcp.call("acme__list", nested(64)).await.value();
    mcp.call("acme__list", json!({ "text": "x".repeat((4 << 20) - 200) })).await.value();
}

#[tokio::test]
async fn a_broken_body_gets_an_error_and_an_odd_one_works() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let send = async |body: String| {
        let request = mcp.http(Method::POST).header("content-type", "application/json; charset=utf-8");
        request.body(body).send().await.unwrap().json::<Value>().await.unwrap()
    };
    let deep = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"a":{}}}}}"#, "[".repeat(100_000));
    for broken in ["", "{", "[]", "null", r#"{"id":1}"#, &deep] {
        assert!(send(broken.to_owned()).await["error"]["code"].is_i64(), "{broken:.40}");
    }
    for arguments in [json!(null), json!("{}"), json!("")] {
        let response = send(format!("\u{feff}{}\r\n", call(1, "acme__list", arguments))).await;
        assert_eq!(first_block(&response)["path"], "/orders");
    }
}
