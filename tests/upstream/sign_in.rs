//! MCP's own OAuth, against a stand-in that is its own authorization server.

use std::collections::HashMap;

use axum::http::StatusCode;
use url::{Url, form_urlencoded};

use super::*;

const RESOURCE: &str = "/.well-known/oauth-protected-resource/mcp";
const ISSUER: &str = "/.well-known/oauth-authorization-server/id";

/// Makes the stand-in want the token `the-access-token`. The two values change its two metadata documents.
fn protect(upstream: &StandIn, resource_changes: Value, issuer_changes: Value) {
    let url = &upstream.vendor.url;
    upstream.serve_unless(|request| {
        let challenge = [("www-authenticate", r#"Bearer error_description="no scope=x", scope="notes:read""#)];
        let lacks_token = request.header("authorization") != Some("Bearer the-access-token");
        lacks_token.then(|| (StatusCode::UNAUTHORIZED, challenge).into_response())
    });
    let resource = json!({ "resource": upstream.url(), "authorization_servers": [format!("{url}/id")] });
    let issuer = json!({
        "issuer": format!("{url}/id"), "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
        "registration_endpoint": format!("{url}/register"), "code_challenge_methods_supported": ["S256"],
    });
    for (path, mut document, changes) in [(RESOURCE, resource, resource_changes), (ISSUER, issuer, issuer_changes)] {
        document.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        upstream.vendor.reply("GET", path, 200, document);
    }
    upstream.vendor.reply(
        "POST",
        "/register",
        201,
        json!({ "client_id": "new", "client_secret": "the-client-secret" }),
    );
    upstream.vendor.reply("POST", "/token", 200, json!({ "access_token": "the-access-token", "token_type": "Bearer" }));
}

fn requests_to(desk: &Desk, path: &str) -> Vec<Recorded> {
    desk.upstream.vendor.requests().into_iter().filter(|request| request.path == path).collect()
}

#[tokio::test]
async fn a_url_and_one_consent_connect_and_a_reconnect_needs_no_secret() {
    let desk = Desk::open().await;
    protect(&desk.upstream, json!({}), json!({}));
    desk.server.secret("the-client-secret");
    let session = Session::of(&desk.server).await;
    let added = session
        .post("/connections", &[("vendor", "up"), ("mcpUrl", &desk.upstream.url()), ("scheme", "mcp_oauth")])
        .await;
    let at_vendor = Url::parse(session.get(added.header("location")).await.header("location")).unwrap();
    let asked: HashMap<_, _> = at_vendor.query_pairs().collect();
    assert_eq!(
        ["client_id", "scope", "resource"].map(|name| &*asked[name]),
        ["new", "notes:read", &desk.upstream.url()]
    );
    assert_eq!(session.get(&format!("/api/oauth/callback?code=a-code&state={}", asked["state"])).await.status, 303);

    let [registration] = &requests_to(&desk, "/register")[..] else { panic!("expected one registration") };
    assert_eq!(registration.json()["redirect_uris"], json!([asked["redirect_uri"]]));
    let redeemed = requests_to(&desk, "/token").remove(0);
    assert!(
        form_urlencoded::parse(&redeemed.body).any(|(name, value)| name == "resource" && value == desk.upstream.url())
    );
    let id = text(&desk.server.list("/connections").await[0]["id"]);
    desk.refresh(&id).await;

    desk.server.post(&format!("/connections/{id}/revoke"), json!({})).await.ok();
    session.sign_in_at_vendor(&desk.server, &id).await;
    assert_eq!(requests_to(&desk, "/register").len(), 2);
    desk.refresh(&id).await;
}

#[tokio::test]
async fn a_token_endpoint_on_a_host_of_its_own_is_shown_before_the_sign_in() {
    let desk = Desk::open().await;
    let elsewhere = Vendor::start().await;
    protect(&desk.upstream, json!({}), json!({ "token_endpoint": format!("{}/token", elsewhere.url) }));
    elsewhere.reply("POST", "/token", 200, json!({ "access_token": "the-access-token", "token_type": "Bearer" }));
    let session = Session::of(&desk.server).await;
    let form = [("vendor", "up"), ("mcpUrl", &desk.upstream.url()), ("scheme", "mcp_oauth")];
    let added = session.post("/connections", &form).await;
    let page = session.get(added.header("location")).await;
    page.says(200, &[&format!("its refresh token, to {}", elsewhere.url)]);
    assert!(elsewhere.requests().is_empty());

    let link = page.html.split('"').find(|part| part.starts_with(&format!("{}/authorize", desk.upstream.vendor.url)));
    let at_vendor = Url::parse(&link.unwrap().replace("&#38;", "&")).unwrap();
    let (_, state) = at_vendor.query_pairs().find(|(name, _)| name == "state").unwrap();
    assert_eq!(session.get(&format!("/api/oauth/callback?code=a-code&state={state}")).await.status, 303);
    assert_eq!(elsewhere.requests().len(), 1);
}

#[tokio::test]
async fn a_token_does_not_follow_an_edit_to_another_server() {
    let desk = Desk::open().await;
    let other = StandIn::start().await;
    for upstream in [&desk.upstream, &other] {
        protect(upstream, json!({}), json!({}));
    }
    let id = desk.server.connection_with(json!({ "vendor": "up", "mcpUrl": desk.upstream.url() })).await.id;
    let session = Session::of(&desk.server).await;
    session.sign_in_at_vendor(&desk.server, &id).await;
    let edit = async |fields: Value| desk.server.patch(&format!("/connections/{id}"), fields).await;
    assert_eq!(edit(json!({ "displayName": "New", "trustHints": true })).await.ok()["health"], "working");
    assert!(edit(json!({ "primaryHost": other.url() })).await.json.to_string().contains("follows its `mcpUrl`"));

    let moved = edit(json!({ "mcpUrl": other.url() })).await.ok();
    assert_eq!(moved["health"], "needs_reconnect");
    assert_eq!(moved["schemeConfig"]["tokenParams"]["resource"], other.url());
    assert!(other.vendor.requests().iter().all(|request| request.header("authorization").is_none()));
    session.sign_in_at_vendor(&desk.server, &id).await;
    desk.refresh(&id).await;
}

#[tokio::test]
async fn the_owners_own_client_serves_where_none_can_be_registered() {
    let desk = Desk::open().await;
    protect(&desk.upstream, json!({}), json!({ "registration_endpoint": null }));
    let mut body = json!({ "vendor": "up", "mcpUrl": desk.upstream.url() });
    assert!(desk.server.post("/connections", body.clone()).await.json.to_string().contains("/api/oauth/callback"));
    body["secrets"] = json!({ "clientId": "mine" });
    let id = desk.server.connection_with(body).await.id;
    Session::of(&desk.server).await.sign_in_at_vendor(&desk.server, &id).await;
    desk.refresh(&id).await;
    assert!(requests_to(&desk, "/register").is_empty());
}

#[tokio::test]
async fn what_a_server_says_of_its_sign_in_is_held_to_the_host_rules_and_to_its_own_name() {
    let upstream = StandIn::start().await;
    let forbidden = Vendor::start().await;
    let only_upstream = upstream.vendor.url.trim_start_matches("http://");
    let server = Server::builder().env("GRAFT_PRIVATE_HOSTS", only_upstream).start().await;
    let nothing = || json!({});
    for (resource, issuer, words) in [
        (json!({ "authorization_servers": [forbidden.url] }), nothing(), "private"),
        (json!({ "resource": format!("{}/mcp", forbidden.url) }), nothing(), "another server than itself"),
        (nothing(), json!({ "issuer": forbidden.url }), "another name"),
        (nothing(), json!({ "registration_endpoint": forbidden.url }), "private"),
        (nothing(), json!({ "token_endpoint": forbidden.url }), "private"),
        (nothing(), json!({ "authorization_endpoint": "javascript:alert(1)" }), "cannot be used"),
        (nothing(), json!({ "code_challenge_methods_supported": ["plain"] }), "PKCE"),
        (json!({ "authorization_servers": [upstream.vendor.url] }), nothing(), "describes no OAuth sign-in"),
    ] {
        protect(&upstream, resource, issuer);
        let refused = server.post("/connections", json!({ "vendor": "up", "mcpUrl": upstream.url() })).await;
        assert!(refused.status >= 400 && refused.json.to_string().contains(words), "{words}: {}", refused.json);
    }
    assert!(forbidden.requests().is_empty());
}
