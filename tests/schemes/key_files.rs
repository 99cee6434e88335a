//! Google's service accounts and GitHub Apps, against stand-ins. OpenSSL makes the keys and checks the signatures.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::*;

impl Bench {
    /// Makes `key.pem` in the server's home folder, and gives its text. No line of it may show anywhere.
    pub(super) async fn private_key(&self, options: &str) -> String {
        let builder = self.server.sibling();
        openssl(builder.home(), &format!("genrsa {options} -out key.pem 2048")).await;
        let pem = std::fs::read_to_string(builder.home().join("key.pem")).unwrap();
        pem.lines().filter(|line| line.len() == 64).for_each(|line| self.server.secret(line));
        pem
    }

    /// The header and the claims of a token that has to be signed with `key.pem`.
    async fn verified(&self, token: &str) -> [Value; 2] {
        let builder = self.server.sibling();
        let (message, signature) = token.rsplit_once('.').unwrap();
        std::fs::write(builder.home().join("message"), message).unwrap();
        std::fs::write(builder.home().join("signature"), URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
        openssl(builder.home(), "dgst -sha256 -prverify key.pem -signature signature message").await;
        let parts: [&str; 2] = message.split_once('.').unwrap().into();
        parts.map(|part| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap())
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_service_account_gets_one_token_for_many_calls_and_a_deleted_key_needs_a_new_one() {
    let bench = Bench::open().await;
    bench.echo();
    let access = bench.secret();
    bench.vendor.reply("POST", "/token", 200, json!({ "access_token": access, "expires_in": 3599 }));
    let token_url = format!("{}/token", bench.vendor.url);
    let file = json!({
        "type": "service_account", "private_key_id": "k1", "private_key": bench.private_key("").await,
        "client_email": "robot@project.example", "token_uri": token_url,
    });
    bench.vendor.reply("GET", "/files/key.json", 200, file.clone());
    let config = json!({ "tokenUrl": token_url, "scopes": ["drive", "calendar"], "subject": "ada@acme.example" });
    let secrets = json!({ "keyFile": format!("{file:#}\n") });
    let connection = bench.connect(json!({ "scheme": "jwt_bearer", "schemeConfig": config, "secrets": secrets })).await;

    bench.get("/files").await.value();
    assert_eq!(bench.get("/files/key.json").await.value()["client_email"], "robot@project.example");
    assert_eq!(bench.vendor.request_to("/files").await.header("authorization").unwrap(), format!("Bearer {access}"));
    let [asked] = &bench.vendor.writes()[..] else { panic!("not one token request") };
    assert_eq!(field(&asked.body, "grant_type").unwrap(), "urn:ietf:params:oauth:grant-type:jwt-bearer");
    let [header, claims] = bench.verified(&field(&asked.body, "assertion").unwrap()).await;
    assert_eq!(header, json!({ "alg": "RS256", "typ": "JWT", "kid": "k1" }));
    let named = ["iss", "sub", "scope", "aud"].map(|name| text(&claims[name]));
    assert_eq!(named, ["robot@project.example", "ada@acme.example", "drive calendar", &token_url]);

    bench.vendor.reply("GET", "/files", 401, json!({}));
    bench.vendor.reply(
        "POST",
        "/token",
        400,
        json!({ "error": "invalid_grant", "error_description": "Bad signature." }),
    );
    eventually("the refusal", async || {
        assert!(bench.get("/files").await.is_error);
        (bench.health(&connection).await == "needs_reconnect").then_some(())
    })
    .await;
    bench.assert_nothing_shows_a_secret(&connection).await;
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_github_app_calls_as_its_installation() {
    const TOKENS: &str = "/api/v3/app/installations/34/access_tokens";
    let bench = Bench::open().await;
    bench.echo();
    let access = bench.secret();
    bench.vendor.reply("POST", TOKENS, 201, json!({ "token": access, "expires_at": "2100-01-01T00:00:00Z" }));
    let pem = bench.private_key("-traditional").await;
    assert!(pem.starts_with("-----BEGIN RSA PRIVATE KEY-----"));
    let fields = json!({
        "primaryHost": format!("{}/api/v3", bench.vendor.url), "scheme": "jwt_bearer",
        "schemeConfig": { "appId": 12, "installationId": 34 }, "secrets": { "keyFile": pem },
    });
    let connection = bench.connect(fields).await;

    bench.get("/repos").await.value();
    let sent = bench.vendor.request_to("/api/v3/repos").await;
    assert_eq!(sent.header("authorization").unwrap(), format!("Bearer {access}"));
    let asked = bench.vendor.request_to(TOKENS).await;
    let [_, claims] = bench.verified(asked.header("authorization").unwrap().strip_prefix("Bearer ").unwrap()).await;
    assert_eq!(claims["iss"], "12");
    assert!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap() <= 600);
    bench.assert_nothing_shows_a_secret(&connection).await;
}
