//! Dynamic registration.

use futures_util::{StreamExt as _, stream};

use super::*;

#[tokio::test]
async fn a_registration_needs_a_safe_redirect_uri_and_is_bounded() {
    let server = Server::start().await;
    let register = |uris: Value| OAuthClient::register(&server.url, json!({ "redirect_uris": uris }));
    let unsafe_uris = [
        "javascript:alert(1)",
        "editor://callback",
        "http://client.test/",
        "http://localhost.client.test/",
        "https://client.test/#part",
        "https://trusted.test@client.test/",
        "/callback",
    ];
    for uri in unsafe_uris {
        assert_eq!(refusal(register(json!([uri])).await, 400), "invalid_redirect_uri", "{uri}");
    }
    let mixed = register(json!(["editor://callback", "http://[::1]:1/cb", "https://client.test/cb?a=1"])).await;
    assert_eq!((mixed.status, &mixed.json["client_name"]), (201, &json!("Unnamed client")));
    assert_eq!(mixed.json["redirect_uris"], json!(["http://[::1]:1/cb", "https://client.test/cb?a=1"]));

    assert_eq!(refusal(register(Value::Null).await, 400), "invalid_redirect_uri");
    assert_eq!(refusal(register(json!("https://client.test/")).await, 400), "invalid_client_metadata");
    assert_eq!(refusal(register(json!(vec!["https://client.test/"; 100])).await, 400), "invalid_redirect_uri");
    assert_eq!(refusal(register(json!(vec!["https://client.test/"; 1000])).await, 413), "invalid_request");
    let long = json!({ "client_name": "é\n".repeat(2000), "redirect_uris": ["https://client.test/"] });
    assert_eq!(text(&OAuthClient::register(&server.url, long).await.ok()["client_name"]).chars().count(), 60);
}

#[tokio::test]
async fn a_flood_of_registrations_stores_nothing_and_locks_nobody_out() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let earlier = OAuthClient::named(&server.url, "Earlier").await;
    let stored = || -> u64 {
        let files = std::fs::read_dir(server.data_dir()).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    };
    let before = stored();
    let sender = http();
    let metadata = json!({ "redirect_uris": [OAuthClient::REDIRECT_URI] });
    let register = |_| OAuthClient::reply_to(sender.post(format!("{}/oauth/register", server.url)).json(&metadata));
    let replies = stream::iter(0..1000).map(register).buffer_unordered(8);
    let ids: std::collections::BTreeSet<_> = replies.map(|reply| text(&reply.ok()["client_id"])).collect().await;
    assert_eq!((ids.len(), stored()), (1000, before));
    for client in [earlier, OAuthClient::named(&server.url, "Later").await] {
        assert_eq!(client.sign_in(&server, &agent).await.status_at(&server.url).await, 200);
    }
}

#[tokio::test]
async fn a_client_that_asked_for_a_secret_must_show_it_in_the_form_or_in_a_header() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let metadata =
        json!({ "redirect_uris": ["https://client.test/cb"], "token_endpoint_auth_method": "client_secret_post" });
    let client = OAuthClient::of(&server.url, metadata).await;
    server.secret(client.secret.as_ref().unwrap());
    let code = client.code(&server, &agent).await;
    for wrong in ["", "graft_secret_0"] {
        assert_eq!(refusal(client.exchange(&code, &[("client_secret", wrong)]).await, 401), "invalid_client");
    }
    let tokens = Tokens::of(client.exchange(&code, &[]).await, &agent);
    let refresh = http().post(format!("{}/oauth/token", server.url)).basic_auth(&client.id, client.secret.as_ref());
    let refresh = refresh.form(&[("grant_type", "refresh_token"), ("refresh_token", &tokens.refresh)]);
    assert_eq!(Tokens::of(OAuthClient::reply_to(refresh).await, &agent).status_at(&server.url).await, 200);
}
