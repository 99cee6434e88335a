//! A vendor on real TLS.

use std::process::Command;

use super::*;

#[tokio::test]
#[ignore = "needs Node and openssl"]
async fn a_key_goes_only_to_a_certificate_that_the_system_trusts_over_a_pooled_connection() {
    let folder = self_signed_certificate().await;
    let mut node = Command::new("node");
    let mut vendor = Process::spawn(
        node.arg(script("connections/https-vendor.mjs")).args(["key.pem", "cert.pem"]).current_dir(&folder),
    );
    let url = vendor.line_after("listening ").await.expect("the vendor did not start");

    let mut server = Server::start().await;
    let path = format!("/connections/{}/test", server.connection("acme", &url).await.id);
    let refused = server.post(&path, json!({})).await.ok();
    assert!(refused["status"].is_null() && text(&refused["message"]).contains("certificate"), "{refused}");

    server.set("SSL_CERT_FILE", folder.path().join("cert.pem").display());
    server.restart().await;
    server.post(&path, json!({})).await.ok();
    let seen: Value = serde_json::from_str(&text(&server.post(&path, json!({})).await.ok()["excerpt"])).unwrap();
    // Each test is followed by a request without the credential, since this vendor answers anyone.
    assert_eq!(seen, json!({ "requests": 3, "connections": 1, "hasCredential": true }));
}
