//! Who is let in, and sessions with their streams.

use reqwest::Method;

use super::*;

fn ping() -> Value {
    json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" })
}

#[tokio::test]
async fn only_an_agents_token_is_let_in() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    for token in ["", "graft_agent_0", &server.token] {
        let response = http().post(&agent.mcp_url).bearer_auth(token).json(&ping()).send().await.unwrap();
        assert_eq!(response.status(), 401);
        assert!(response.headers().contains_key("www-authenticate"));
    }
    // As a person would send it with curl: no session, and no Accept of note.
    let request = http().post(&agent.mcp_url).header("authorization", format!("bearer  {} ", agent.token));
    assert_eq!(request.json(&ping()).send().await.unwrap().json::<Value>().await.unwrap()["result"], json!({}));
    for method in [Method::HEAD, Method::GET] {
        assert_eq!(
            http().request(method, &agent.mcp_url).bearer_auth(&agent.token).send().await.unwrap().status(),
            405
        );
    }
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_with_the_setting_that_allows_it() {
    let server = Server::builder().env("GRAFT_ALLOWED_HOSTS", "graft.test").start().await;
    let mcp = server.agent("other").await.connect().await;
    for (header, scheme) in [("host", ""), ("origin", "https://")] {
        let send = |name| mcp.http(Method::POST).header(header, format!("{scheme}{name}")).json(&ping()).send();
        assert_eq!(send("graft.test").await.unwrap().status(), 200);
        let refusal = send("other.test").await.unwrap();
        assert_eq!(refusal.status(), 403);
        assert!(refusal.text().await.unwrap().contains("GRAFT_ALLOWED_HOSTS"));
    }
}

#[tokio::test]
async fn a_session_outlives_a_restart_is_its_own_agents_and_ends_for_good() {
    let mut server = Server::start().await;
    let agent = server.agent("other").await;
    for revision in ["2025-06-18", "2025-11-25"] {
        let mcp = Mcp::connect(&agent, revision, json!({})).await;
        assert_eq!(mcp.server["protocolVersion"], revision);
        server.restart().await;
        assert_eq!(mcp.post(ping()).await.status(), 200);

        let mut other = server.agent("other").await.connect().await;
        other.session = mcp.session.clone();
        assert_eq!(other.post(ping()).await.status(), 404);
        assert_eq!(other.http(Method::DELETE).send().await.unwrap().status(), 404);

        let mut stream = mcp.listen().await;
        assert!(mcp.http(Method::DELETE).send().await.unwrap().status().is_success());
        assert_eq!(stream.next().await, None);
        assert_eq!(mcp.post(ping()).await.status(), 404);
        server.restart().await;
        assert_eq!(mcp.post(ping()).await.status(), 404);
    }
}

#[tokio::test]
async fn a_changed_working_set_is_announced_also_to_a_stream_that_was_away() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let mut stream = Events::of(mcp.http(Method::GET).send().await.unwrap());
    stream.next().await.unwrap();
    let mut demote = mcp.start("demote", json!({ "vendor": "acme", "name": "list" }));
    assert_eq!(demote.outcome().await.value(), json!({ "tool": "acme__list", "promoted": false }));
    let (last, changed) = stream.next().await.unwrap();
    assert_eq!((&changed["method"], demote.notifications.len()), (&json!("notifications/tools/list_changed"), 0));
    drop(stream);

    shop.server.tool(&shop.connection, "create", &module("PUT", "/orders"), &[]).await;
    shop.server.tool(&shop.connection, "count", &module("GET", "/count"), &[&shop.agent]).await;
    let mut stream = Events::of(mcp.http(Method::GET).header("last-event-id", last).send().await.unwrap());
    assert_eq!(stream.next().await.unwrap().1["method"], "notifications/tools/list_changed");

    let streamless = shop.agent.connect().await;
    let mut promote = streamless.start("promote", json!({ "name": "acme__list" }));
    assert_eq!(promote.outcome().await.value()["promoted"], true);
    assert_eq!(promote.notifications[0]["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn a_stream_ends_with_its_token_and_holds_up_no_shutdown() {
    let mut server = Server::start().await;
    let revoked = server.agent("other").await;
    let kept = server.agent("other").await;
    let mut first = revoked.connect().await.listen().await;
    let mut second = kept.connect().await.listen().await;
    server.post(&format!("/agents/{}/revoke", revoked.id), json!({})).await.ok();
    assert_eq!(first.next().await, None);
    assert!(server.stop().await.success());
    assert_eq!(second.next().await, None);
}

#[tokio::test]
async fn a_client_that_shows_progress_is_told_where_to_answer() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let params = json!({ "name": "acme__create", "_meta": { "progressToken": 7 } });
    let mut call = shop.agent.connect().await.start_request("tools/call", params);
    let progress = call.next().await.unwrap();
    let ask = shop.server.next_ask().await;
    assert_eq!(progress["params"]["progressToken"], 7);
    assert!(text(&progress["params"]["message"]).ends_with(&format!("{}/pending/{ask}", shop.server.url)));
    shop.server.answer(&ask, true).await;
    call.outcome().await.value();
}
