//! The habits of vendors that stray from standard OAuth. The tests play the browser.

use super::*;

impl Bench {
    /// Has the token endpoint grant new tokens, and gives the access token.
    fn grant(&self) -> String {
        let access = self.secret();
        self.vendor.reply("POST", "/token", 200, json!({ "access_token": access, "refresh_token": self.secret() }));
        access
    }

    /// Makes a connection that signs in, for a client without a secret.
    async fn public_client(&self, mut config: Value) -> Connection {
        config["authorizeUrl"] = json!(format!("{}/authorize", self.vendor.url));
        config["tokenUrl"] = json!(format!("{}/token", self.vendor.url));
        let secrets = json!({ "clientId": "the-client" });
        self.connect(json!({ "scheme": "oauth_authorization_code", "schemeConfig": config, "secrets": secrets })).await
    }

    /// Signs in, and comes back with `more` in the query. It gives the query that the vendor's page got.
    async fn sign_in(&self, connection: &Connection, more: &str) -> Vec<u8> {
        let session = Session::of(&self.server).await;
        let link = self.server.post(&format!("/connections/{}/consent", connection.id), json!({})).await.ok();
        let page = session.get(&text(&link["url"])).await;
        let query = page.header("location").split_once('?').unwrap().1.as_bytes().to_vec();
        session
            .get(&format!("/api/oauth/callback?code=the-code&state={}{more}", field(&query, "state").unwrap()))
            .await;
        query
    }
}

#[tokio::test]
async fn client_credentials_are_asked_for_and_sent_in_the_vendors_own_way() {
    let bench = Bench::open().await;
    bench.echo();
    let access = bench.grant();
    let secret = bench.secret();
    let config = json!({
        "tokenUrl": format!("{}/token", bench.vendor.url), "scopes": "a b", "scopeSeparator": ",", "clientAuth": "body",
        "tokenFormat": "json", "grantType": "account_credentials", "tokenParams": { "account_id": "A1" },
        "headerName": "X-Shop-Token",
    });
    let secrets = json!({ "clientId": "the-client", "clientSecret": secret });
    let fields = json!({ "scheme": "oauth2_client_credentials", "schemeConfig": config, "secrets": secrets });
    let connection = bench.connect(fields).await;

    bench.get("/shop").await.value();
    let asked = bench.vendor.request_to("/token").await;
    let expected = json!({
        "grant_type": "account_credentials", "scope": "a,b", "client_id": "the-client", "client_secret": secret,
        "account_id": "A1",
    });
    assert_eq!((asked.header("content-type"), asked.json()), (Some("application/json"), expected));
    let sent = bench.vendor.request_to("/shop").await;
    assert_eq!((sent.header("x-shop-token"), sent.header("authorization")), (Some(&*access), None));
    bench.assert_nothing_shows_a_secret(&connection).await;
}

#[tokio::test]
async fn a_public_client_signs_in_with_or_without_pkce() {
    for pkce in [true, false] {
        let bench = Bench::open().await;
        let access = bench.grant();
        let config =
            json!({ "scopes": ["read", "activity:read"], "scopeSeparator": ",", "pkce": pkce, "prefix": "none" });
        let connection = bench.public_client(config).await;
        let query = bench.sign_in(&connection, "").await;
        assert_eq!(field(&query, "scope").unwrap(), "read,activity:read");
        assert_eq!(field(&query, "code_challenge").is_some(), pkce);

        let redeemed = bench.vendor.request_to("/token").await;
        assert_eq!(field(&redeemed.body, "code_verifier").is_some(), pkce);
        assert_eq!(field(&redeemed.body, "client_id").unwrap(), "the-client");
        assert_eq!((field(&redeemed.body, "client_secret"), redeemed.header("authorization")), (None, None));
        bench.get("/me").await.value();
        assert_eq!(bench.vendor.request_to("/me").await.header("authorization"), Some(&*access));
    }
}

#[tokio::test]
async fn a_code_from_another_issuer_is_never_redeemed() {
    let bench = Bench::open().await;
    bench.grant();
    let connection = bench.public_client(json!({ "issuer": "https://id.acme.example" })).await;
    bench.sign_in(&connection, "&iss=https://id.other.example").await;
    assert!(bench.vendor.writes().is_empty());
    assert_eq!(bench.health(&connection).await, "needs_reconnect");

    bench.sign_in(&connection, "&iss=https%3A%2F%2Fid.acme.example").await;
    bench.get("/me").await.value();
}

#[tokio::test]
async fn a_refresh_that_is_refused_by_any_name_needs_reconnect_and_one_that_is_put_off_does_not() {
    let bench = Bench::open().await;
    bench.grant();
    let connection = bench.public_client(json!({ "grantType": "own_code" })).await;
    bench.sign_in(&connection, "").await;
    bench.vendor.reply("GET", "/me", 401, json!({}));

    bench.vendor.reply("POST", "/token", 400, json!({ "error": "busy", "message": "Try again later." }));
    bench.get("/me").await.failed("vendor_error");
    assert_ne!(bench.health(&connection).await, "needs_reconnect");
    let grants: Vec<_> = bench.vendor.writes().iter().filter_map(|sent| field(&sent.body, "grant_type")).collect();
    assert_eq!(grants, ["own_code", "refresh_token"]);

    bench.vendor.reply(
        "POST",
        "/token",
        400,
        json!({ "error": "invalid_request", "message": "The token is invalid." }),
    );
    eventually("the refusal", async || {
        assert!(bench.get("/me").await.is_error);
        (bench.health(&connection).await == "needs_reconnect").then_some(())
    })
    .await;
}
