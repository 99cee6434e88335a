//! Clients whose id is the address of their metadata document.

use std::process::Command;

use axum::response::Redirect;

use super::*;

fn client_at(server: &Server, id: &str) -> OAuthClient {
    let redirect_uri = OAuthClient::REDIRECT_URI.to_owned();
    OAuthClient { url: server.url.clone(), id: id.to_owned(), secret: None, redirect_uri }
}

#[tokio::test]
async fn a_document_is_fetched_only_over_https_and_under_the_address_rules() {
    let server = Server::builder().unset("GRAFT_PRIVATE_HOSTS").start().await;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let host = listener.local_addr().unwrap();
    let owner = Session::of(&server).await;
    for (id, cause) in [
        (format!("https://{host}/client.json"), "is a private address"),
        (format!("http://{host}/client.json"), "client_id is neither"),
        (format!("https://{host}/"), "client_id is neither"),
        (format!("https://{host}/a/../client.json"), "client_id is neither"),
        (format!("https://name@{host}/client.json"), "client_id is neither"),
    ] {
        owner.get(client_at(&server, &id).consent_url(&[]).as_str()).await.says(400, &[cause]);
    }
    assert!(listener.accept().is_err());
}

#[tokio::test]
#[ignore = "needs Node and openssl"]
async fn a_sound_document_signs_its_client_in_and_any_other_is_refused_with_the_cause() {
    let folder = self_signed_certificate().await;
    let site = Vendor::start().await;
    let mut node = Command::new("node");
    node.arg(script("oauth/https-front.mjs")).args(["key.pem", "cert.pem", site.url.rsplit(':').next().unwrap()]);
    let mut front = Process::spawn(node.current_dir(&folder));
    let id = front.line_after("listening ").await.expect("the front did not start") + "/client.json";
    let server = Server::builder().env("SSL_CERT_FILE", folder.path().join("cert.pem").display()).start().await;
    let client = client_at(&server, &id);
    let url = client.consent_url(&[]);
    assert_eq!(Session::nobody(&server.url).get(url.as_str()).await.status, 303);
    assert!(site.requests().is_empty());

    let owner = Session::of(&server).await;
    let mut sound = json!({ "client_id": id, "client_name": "Desk", "redirect_uris": ["http://localhost/callback"] });
    for (field, value, cause) in [
        ("client_id", json!(format!("{id}2")), "not its own address"),
        ("client_name", Value::Null, "no client_name"),
        ("redirect_uris", json!(["https://client.test/"]), "redirect_uri is not among"),
        ("redirect_uris", json!("for-graft-alone"), "a list of texts"),
        ("token_endpoint_auth_method", json!("private_key_jwt"), "token_endpoint_auth_method none"),
        ("padding", json!("x".repeat(20_000)), "over the limit"),
    ] {
        let mut document = sound.clone();
        document[field] = value;
        site.reply("GET", "/client.json", 200, document);
        assert!(!owner.get(url.as_str()).await.says(400, &[cause]).html.contains("for-graft-alone"));
    }
    site.on("GET", "/client.json", |_| Redirect::to("/moved.json"));
    site.reply("GET", "/moved.json", 200, sound.clone());
    owner.get(url.as_str()).await.says(400, &["answered 303"]);

    sound["token_endpoint_auth_method"] = json!("private_key_jwt");
    sound["token_endpoint_auth_methods_supported"] = json!(["none", "private_key_jwt"]);
    site.reply("GET", "/client.json", 200, sound);
    owner.get(url.as_str()).await.says(200, &["Desk", "Published by 127.0.0.1"]);
    let agent = server.agent("other").await;
    let tokens = client.sign_in(&server, &agent).await;
    assert_eq!(grants(&server, &agent.id).await[0]["clientUrl"], id);
    // A client that has signed in does not depend on its site.
    front.kill();
    assert_eq!(Tokens::of(client.refresh(&tokens).await, &agent).status_at(&server.url).await, 200);
    owner.get(url.as_str()).await.says(400, &["document cannot be used"]);
}
