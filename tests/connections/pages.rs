//! The connections' pages, without a script.

use super::*;

#[tokio::test]
async fn a_connection_is_added_tested_edited_rotated_and_revoked() {
    let desk = Desk::open().await;
    let other = Vendor::start().await;
    let first = desk.secret();
    let second = desk.secret();
    let accepted = format!("Token {second}");
    desk.vendor.on("GET", "/user", move |request| {
        let sent = request.header("x-key").unwrap_or_default().to_owned();
        (
            if sent == accepted { reqwest::StatusCode::OK } else { reqwest::StatusCode::UNAUTHORIZED },
            format!("<b>you sent {sent}"),
        )
    });
    let settings = [
        ("vendor", "Acme"),
        ("primaryHost", desk.vendor.url.as_str()),
        ("scheme", "api_key_header"),
        ("schemeConfig.headerName", "X-Key"),
        ("schemeConfig.prefix", "Token"),
    ];
    let secrets = [("secrets.apiKey", first.as_str()), ("secrets.token", "typed under another scheme")];
    let path = desk.post("/connections", &[&settings[..], &secrets].concat()).await.header("location").to_owned();
    let test = async || desk.post(&format!("{path}/test"), &[("path", "user")]).await;
    test().await.says(200, &["The vendor answered 401", "Rejected", "<b>you sent Token [redacted]"]);

    desk.post(&format!("{path}/credential"), &[("secrets.apiKey", "")]).await.says(422, &["No secret was given"]);
    assert_eq!(desk.post(&format!("{path}/credential"), &[("secrets.apiKey", &second)]).await.status, 303);
    let edit = [("displayName", "The shop"), ("hosts", &format!("{}\r\n", other.url))];
    assert_eq!(desk.post(&format!("{path}/edit"), &[&settings[..], &edit].concat()).await.status, 303);
    test().await.says(200, &["The vendor answered 200", "The shop Working", &other.url]);

    assert_eq!(desk.post(&format!("{path}/revoke"), &[]).await.status, 303);
    desk.page("/connections").await.says(200, &["The shop Revoked"]);
    test().await.says(200, &["It was revoked"]);
    let sent: Vec<_> = desk.vendor.requests().iter().map(|request| request.header("x-key").is_some()).collect();
    assert_eq!(sent, [true, true, false]);
}

#[tokio::test]
async fn a_connections_page_lists_the_agents_and_tools_that_use_it() {
    let desk = Desk::open().await;
    let id = desk.connect(json!({}), json!({ "token": desk.secret() })).await;
    desk.tool(&id, "list", "GET", "/orders").await;
    desk.server.agent_with(json!({ "name": "Outsider", "scope": [] })).await;
    desk.page("/connections").await.says(200, &["1 agent, 1 tool"]);
    let page = desk.page(&format!("/connections/{id}")).await;
    assert!(!page.says(200, &["Helper", "acme__list"]).words().contains("Outsider"));

    let tested = desk.server.post(&format!("/connections/{id}/test"), json!({ "path": "/ping" })).await.ok();
    assert_eq!((&tested["ok"], &tested["status"]), (&json!(true), &json!(200)));
    desk.server.post(&format!("/connections/{id}/test"), json!({ "path": desk.vendor.url })).await.problem(422);
}

#[tokio::test]
async fn another_person_neither_sees_nor_touches_a_connection_or_its_ask() {
    let desk = Desk::open().await;
    let id = desk.connect(json!({}), json!({ "token": desk.secret() })).await;
    let ask = desk.mcp.call("request_credential", json!({ "connectionId": id })).await.awaiting().id;
    let stranger = desk.server.invite("other@example.com").await;
    let session = Session::of(&stranger).await;
    for path in [format!("/connections/{id}"), format!("/connections/{id}/edit"), format!("/pending/{ask}/form")] {
        assert_eq!(session.get(&path).await.status, 404, "{path}");
    }
    let actions = ["edit", "test", "credential", "revoke"].map(|action| format!("/connections/{id}/{action}"));
    for path in actions.iter().chain([&format!("/pending/{ask}/connect")]) {
        assert_eq!(
            session.post(path, &[("displayName", "Mine"), ("secrets.token", "mine")]).await.status,
            404,
            "{path}"
        );
    }
    for path in
        [format!("/connections/{id}/test"), format!("/connections/{id}/consent"), format!("/asks/{ask}/consent")]
    {
        stranger.post(&path, json!({})).await.problem(404);
    }
    assert!(desk.vendor.requests().is_empty());
}
