//! Saving a credential: what is kept of the old one, and what the health then says.

use base64::Engine as _;

use super::*;

impl Owner {
    async fn health(&self, connection: &Connection) -> Value {
        self.read("connections", &connection.id).await["health"].take()
    }

    /// Replaces the account "Home" by one with these fields, which the tools then fall back to.
    async fn only_account(&self, fields: Value) -> Connection {
        self.revoke(&self.home).await;
        self.server.connection_with(with(json!({ "vendor": "acme", "primaryHost": self.vendor.url }), fields)).await
    }

    async fn sent_user_and_password(&self) -> String {
        self.call(LIST).await.value();
        let encoded = self.last_authorization().replace("Basic ", "");
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).unwrap()).unwrap()
    }
}

#[tokio::test]
async fn health_says_only_what_was_seen() {
    let owner = Owner::start().await;
    assert_eq!((owner.health(&owner.home).await, owner.vendor.requests().len()), (json!("not_tried"), 0));
    for (status, health) in [(500, "not_tried"), (401, "rejected"), (404, "rejected"), (200, "working")] {
        owner.vendor.reply("GET", "/orders", status, json!({}));
        owner.call(LIST).await;
        assert_eq!(owner.health(&owner.home).await, health, "after {status}");
    }
    assert_eq!(owner.edit(&owner.home, json!({ "docsUrl": "https://docs.example" })).await.ok()["health"], "working");
    assert_eq!(owner.edit(&owner.home, json!({ "secrets": { "token": new_key() } })).await.ok()["health"], "not_tried");
    owner.call(LIST).await.value();
    let moved = json!({ "primaryHost": format!("{}/v2", owner.vendor.url) });
    assert_eq!(owner.edit(&owner.home, moved).await.ok()["health"], "not_tried");
}

#[tokio::test]
async fn an_oauth_client_is_tried_when_it_is_saved() {
    let owner = Owner::start().await;
    owner.vendor.reply("POST", "/token", 503, json!({}));
    let client = owner.server.oauth_connection("depot", &owner.vendor.url).await;
    assert_eq!(owner.health(&client).await, "not_tried");

    let save = async || owner.edit(&client, json!({ "secrets": { "clientSecret": new_key() } })).await.ok();
    owner.vendor.reply("POST", "/token", 401, json!({ "error": "invalid_client" }));
    let refused = save().await;
    assert_eq!(refused["health"], "needs_reconnect");
    assert_says(&refused["healthNote"], "invalid_client");
    owner.vendor.reply("POST", "/token", 200, json!({ "access_token": new_key() }));
    let saved = save().await;
    assert_eq!((&saved["health"], &saved["oauthClientId"]), (&json!("working"), &json!("graft")));
}

#[tokio::test]
async fn a_field_left_empty_keeps_its_stored_value() {
    let owner = Owner::start().await;
    let passwords = [new_key(), new_key(), new_key(), new_key()];
    let secrets = json!({ "username": "ada-the-user", "password": passwords[0] });
    let nas = owner.only_account(json!({ "scheme": "basic", "secrets": secrets })).await;
    let expected = |n: usize| format!("ada-the-user:{}", passwords[n]);

    owner.edit(&nas, json!({ "secrets": { "password": passwords[1] } })).await.ok();
    assert_eq!(owner.sent_user_and_password().await, expected(1));
    let edit = json!({ "displayName": "NAS", "secrets": { "username": " \u{200b}", "password": passwords[2] } });
    owner.edit(&nas, edit).await.ok();
    owner.edit(&nas, json!({ "secrets": { "username": "", "password": "" } })).await.ok();
    assert_eq!(owner.sent_user_and_password().await, expected(2));

    let ask = owner.mcp.call("request_credential", json!({ "connectionId": nas.id })).await.awaiting().id;
    owner.server.answer_with(&ask, json!({ "allow": true, "secrets": { "password": "" } })).await.problem(422);
    owner.server.answer_with(&ask, json!({ "allow": true, "secrets": { "password": passwords[3] } })).await.ok();
    assert_eq!(owner.sent_user_and_password().await, expected(3));
}

#[tokio::test]
async fn a_stored_secret_never_follows_to_another_scheme_client_or_token_endpoint() {
    let owner = Owner::start().await;
    let elsewhere = Vendor::start().await;
    owner.edit(&owner.home, json!({ "scheme": "basic" })).await.problem(422);

    owner.vendor.reply("POST", "/token", 200, json!({ "access_token": new_key() }));
    let client = owner.server.oauth_connection("depot", &owner.vendor.url).await;
    owner.edit(&client, json!({ "schemeConfig": { "tokenUrl": format!("{}/token", elsewhere.url) } })).await;
    let before = owner.vendor.requests().len();
    let second = owner.server.oauth_connection("store", &owner.vendor.url).await;
    let with_secret = owner.vendor.requests().len();
    assert!(with_secret > before);
    owner.edit(&second, json!({ "secrets": { "clientId": "another" } })).await;
    for request in elsewhere.requests().iter().chain(&owner.vendor.requests()[with_secret..]) {
        let basic = request.header("authorization").unwrap_or_default().replace("Basic ", "");
        let sent = [base64::engine::general_purpose::STANDARD.decode(basic).unwrap(), request.body.to_vec()].concat();
        assert!(!String::from_utf8_lossy(&sent).contains("the-clients-own-secret"), "{request:?}");
    }
}
