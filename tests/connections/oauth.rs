//! The consent and its guards, with a stand-in token endpoint. The tests play the browser.

use std::collections::HashMap;

use url::Url;

use super::*;

fn params(url: &str) -> HashMap<String, String> {
    Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

impl Desk {
    fn oauth(&self, scopes: &str) -> Value {
        let url = &self.vendor.url;
        let config =
            json!({ "authorizeUrl": format!("{url}/authorize"), "tokenUrl": format!("{url}/token"), "scopes": scopes });
        json!({ "scheme": "oauth_authorization_code", "schemeConfig": config })
    }

    /// Has the token endpoint grant new tokens, and gives the access token.
    fn grant(&self) -> String {
        let access = self.secret();
        let tokens = json!({ "access_token": access, "refresh_token": self.secret(), "expires_in": 3600 });
        self.vendor.reply("POST", "/token", 200, tokens);
        access
    }

    /// Begins a consent by the API and opens it, and gives the query that the vendor's page gets.
    async fn begin(&self, route: &str, body: Value) -> HashMap<String, String> {
        let link = self.server.post(&format!("{route}/consent"), body).await.ok();
        params(self.page(&text(&link["url"])).await.header("location"))
    }

    async fn begin_connecting(&self) -> (String, HashMap<String, String>) {
        let ask = self.request(self.oauth("read")).await.awaiting().id;
        let secrets = json!({ "clientId": "the-client", "clientSecret": self.secret() });
        let sent = self.begin(&format!("/asks/{ask}"), json!({ "secrets": secrets, "approveBuild": true })).await;
        (ask, sent)
    }

    async fn connect_by_oauth(&self) -> String {
        self.grant();
        self.page(&callback(&self.begin_connecting().await.1)).await;
        let id = connected(self.request(self.oauth("read")).await);
        self.tool(&id, "list", "GET", "/orders").await;
        id
    }

    /// The vendor takes only this token from now on.
    fn accept_only(&self, access: &str) {
        let header = format!("Bearer {access}");
        self.vendor.on("GET", "/orders", move |request| match request.header("authorization") == Some(&header) {
            true => reqwest::StatusCode::OK,
            false => reqwest::StatusCode::UNAUTHORIZED,
        });
    }
}

fn callback(sent: &HashMap<String, String>) -> String {
    format!("{}?code=the-code&state={}", sent["redirect_uri"], sent["state"])
}

#[tokio::test]
async fn a_state_is_good_once_for_its_own_browser_and_outlives_a_restart() {
    let mut desk = Desk::open().await;
    let access = desk.grant();
    let (ask, sent) = desk.begin_connecting().await;
    assert_eq!(sent["redirect_uri"], format!("{}/api/oauth/callback", desk.server.url));
    let back = callback(&sent);

    assert!(Session::nobody(&desk.server.url).get(&back).await.header("location").starts_with("/login"));
    Session::of(&desk.server).await.get(&back).await.says(409, &["began in another browser"]);
    Session::of(&desk.server.invite("other@example.com").await).await.get(&back).await.says(422, &["ignored"]);
    desk.page(&back.replace("state=ey", "state=ez")).await.says(422, &["ignored"]);
    desk.page(&back[..back.len() - 4]).await.says(422, &["ignored"]);
    assert!(desk.vendor.requests().is_empty());

    desk.server.restart().await;
    assert_eq!(desk.page(&back).await.header("location"), format!("/pending/{ask}"));
    desk.page(&back).await.says(409, &["already used"]);
    assert_eq!(desk.vendor.requests().len(), 1);

    let id = connected(desk.request(desk.oauth("read")).await);
    assert_eq!(desk.agent_record().await["buildApprovals"], json!([id]));
    desk.accept_only(&access);
    assert_eq!(
        desk.server.post(&format!("/connections/{id}/test"), json!({ "path": "/orders" })).await.ok()["ok"],
        true
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_consent_that_began_on_one_node_is_finished_once_on_any() {
    let desk = Desk::on(Server::builder().postgres()).await;
    let other = desk.server.sibling().env("GRAFT_PUBLIC_URL", &desk.server.url).start().await;
    desk.grant();
    let back = callback(&desk.begin_connecting().await.1);
    let on =
        |node: &str| Page::of(http().get(back.replace(&desk.server.url, node)).header("cookie", &desk.session.cookie));
    let (here, there) = tokio::join!(on(&desk.server.url), on(&other.url));
    assert_eq!((here.status.min(there.status), here.status.max(there.status)), (303, 409));
    assert_eq!(desk.vendor.requests().len(), 1);
    connected(desk.request(desk.oauth("read")).await);
}

#[tokio::test]
async fn a_refused_sign_in_leaves_the_ask_open_with_the_reason() {
    let desk = Desk::open().await;
    let (ask, sent) = desk.begin_connecting().await;
    let card = format!("/pending/{ask}");
    desk.page(&format!("/api/oauth/callback?error=access_denied&error_description=<i>no&state={}", sent["state"]))
        .await;
    desk.page(&card).await.says(200, &["Access was not granted", "access_denied: <i>no", "Decline"]);

    desk.vendor.reply("POST", "/token", 200, json!({ "error": "incorrect_client_credentials" }));
    desk.page(&callback(&desk.begin_connecting().await.1)).await;
    desk.page(&card).await.says(200, &["incorrect_client_credentials", "Decline"]);
    assert!(desk.server.list("/connections").await.is_empty());
}

#[tokio::test]
async fn a_sign_in_that_ends_after_a_decline_or_a_revoke_stores_nothing() {
    let desk = Desk::open().await;
    let (ask, sent) = desk.begin_connecting().await;
    desk.server.answer(&ask, false).await;
    desk.page(&callback(&sent)).await;
    desk.request(desk.oauth("read")).await.declined();
    assert!(desk.vendor.requests().is_empty());

    let id = desk.connect_by_oauth().await;
    let sent = desk.begin(&format!("/connections/{id}"), json!({})).await;
    desk.revoke(&id).await;
    assert_eq!(desk.page(&callback(&sent)).await.status, 409);
    assert_eq!(desk.connection(&id).await["health"], "revoked");
    // The revoke wiped the client's secret, so a new sign-in without one is that of a public client.
    desk.page(&callback(&desk.begin(&format!("/connections/{id}"), json!({})).await)).await;
    let redeemed = desk.vendor.request_to("/token").await;
    assert_eq!(redeemed.header("authorization"), None);
    desk.server.assert_no_secret(&String::from_utf8_lossy(&redeemed.body));
}

#[tokio::test]
async fn a_token_endpoint_that_is_down_loses_no_credential_but_invalid_grant_needs_reconnect() {
    let desk = Desk::open().await;
    let id = desk.connect_by_oauth().await;
    desk.accept_only("none yet");
    desk.vendor.reply("POST", "/token", 503, json!({}));
    assert!(text(&desk.call("acme__list").await.failed("vendor_error")["message"]).contains("credential is kept"));
    desk.accept_only(&desk.grant());
    desk.call("acme__list").await.value();

    desk.accept_only("none yet");
    desk.vendor.reply("POST", "/token", 400, json!({ "error": "invalid_grant" }));
    desk.call("acme__list").await.failed("credential_needed");
    desk.page(&format!("/connections/{id}")).await.says(200, &["Needs Reconnect", "invalid_grant"]);

    desk.accept_only(&desk.grant());
    let link = desk.post(&format!("/connections/{id}/credential"), &[]).await;
    let sent = params(desk.page(link.header("location")).await.header("location"));
    assert_eq!(desk.page(&callback(&sent)).await.header("location"), format!("/connections/{id}"));
    desk.call("acme__list").await.value();
}

#[tokio::test]
async fn another_scope_asks_for_consent_again_on_the_same_connection() {
    let desk = Desk::open().await;
    let id = desk.connect_by_oauth().await;
    let ask = desk.request(desk.oauth("read admin")).await.awaiting();
    desk.page(&format!("/pending/{}", ask.id)).await.says(200, &["Scopes to add admin", "Reconnect"]);
    let sent = desk.begin(&format!("/asks/{}", ask.id), json!({})).await;
    assert_eq!((sent["scope"].as_str(), sent["client_id"].as_str()), ("admin read", "the-client"));
    desk.page(&callback(&sent)).await;
    assert_eq!(connected(desk.request(desk.oauth("admin read")).await), id);

    // Saving the form as it is shown must not count as a change of scopes.
    let shown = desk.connection(&id).await;
    let renamed = json!({ "displayName": "Renamed", "schemeConfig": shown["schemeConfig"] });
    assert_eq!(desk.server.patch(&format!("/connections/{id}"), renamed).await.ok()["health"], "working");
}
