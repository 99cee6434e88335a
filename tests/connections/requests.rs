//! What `request_connection` and `request_credential` lead to.

use super::*;

#[tokio::test]
async fn a_proposal_as_a_model_writes_it_shares_one_ask_and_then_connects_at_once() {
    let desk = Desk::open().await;
    let bare = desk.vendor.url.trim_start_matches("http://");
    let spellings = [
        json!({ "primaryHost": bare, "hosts": [bare, bare], "displayName": null, "schemeConfig": null }),
        json!({ "primaryHost": format!(" HTTP://{bare}/ "), "scheme": "Bearer", "hosts": null, "newAccount": null }),
    ];
    let ask = desk.request(json!({})).await.awaiting();
    assert_eq!(ask.kind, "connect");
    for spelling in &spellings {
        assert_eq!(desk.request(spelling.clone()).await.awaiting().id, ask.id);
    }

    let key = desk.secret();
    let answer = json!({ "allow": true, "secrets": { "token": format!("\u{feff} {key}\r\n") } });
    desk.server.answer_with(&ask.id, answer).await.ok();
    let id = connected(desk.request(json!({})).await);
    assert_eq!(connected(desk.request(spellings[1].clone()).await), id);
    assert_eq!(desk.agent_record().await["buildApprovals"], json!([]));

    desk.tool(&id, "list", "GET", "/orders").await;
    desk.call("acme__list").await.value();
    assert_eq!(desk.vendor.request_to("/orders").await.header("authorization").unwrap(), format!("Bearer {key}"));
}

#[tokio::test]
async fn a_settled_card_tells_of_the_build_approval_only_if_it_was_given() {
    let desk = Desk::open().await;
    for (vendor, build) in [("acme", false), ("depot", true)] {
        let ask = desk.request(json!({ "vendor": vendor })).await.awaiting();
        let answer = json!({ "allow": true, "approveBuild": build, "secrets": { "token": desk.secret() } });
        desk.server.answer_with(&ask.id, answer).await.ok();
        let card = desk.page(&format!("/pending/{}", ask.id)).await;
        assert_eq!(card.html.contains("may build tools for this connection"), build, "{}", card.html);
    }
}

#[tokio::test]
async fn a_null_secret_is_one_that_is_left_out() {
    let desk = Desk::open().await;
    let id = desk.connect(json!({ "scheme": "basic" }), json!({ "username": desk.secret(), "password": null })).await;
    let path = format!("/connections/{id}");
    desk.server.patch(&path, json!({ "secrets": { "username": null, "password": desk.secret() } })).await.ok();
    let emptied = desk.server.patch(&path, json!({ "secrets": { "username": null, "password": null } })).await;
    assert_eq!(emptied.status, 422);
}

#[tokio::test]
async fn a_wrong_proposal_says_what_to_change_and_asks_nobody() {
    let desk = Desk::open().await;
    for (changes, reason, remedy) in [
        (json!({ "scheme": "api_key" }), "input_invalid", "api_key_header"),
        (json!({ "scheme": "api_key_header" }), "input_invalid", "headerName"),
        (json!({ "schemeConfig": { "token": desk.secret() } }), "input_invalid", "must not hold a secret"),
        (json!({ "secrets": { "token": desk.secret() } }), "input_invalid", "must not hold a secret"),
        (json!({ "primaryHost": desk.server.url }), "host_not_allowed", "Graft itself"),
    ] {
        let failure = desk.request(changes).await.failed(reason);
        assert!(text(&failure["message"]).contains(remedy), "{failure}");
    }
    assert!(desk.server.open_asks().await.is_empty());
}

#[tokio::test]
async fn only_an_http_docs_url_becomes_a_link_and_a_proposal_stays_text() {
    let desk = Desk::open().await;
    let name = "\"><img src=x>";
    let ask = desk.request(json!({ "docsUrl": "javascript:alert(1)", "displayName": name })).await.awaiting();
    let card = desk.page(&format!("/pending/{}", ask.id)).await;
    assert!(!card.html.contains("javascript:") && !card.html.contains(name), "{}", card.html);

    let ask = desk.request(json!({ "docsUrl": "https://docs.acme.example/auth" })).await.awaiting();
    assert!(desk.page(&format!("/pending/{}", ask.id)).await.html.contains(r#"href="https://docs.acme.example/auth""#));
}

#[tokio::test]
async fn a_keyed_connection_is_never_widened_and_a_second_account_is_a_new_one() {
    let desk = Desk::open().await;
    let other = Vendor::start().await;
    let id = desk.connect(json!({}), json!({ "token": desk.secret() })).await;
    assert_eq!(desk.request(json!({ "hosts": [other.url] })).await.awaiting().kind, "connect");
    let second = json!({ "newAccount": true, "displayName": "Second shop" });
    assert_ne!(desk.connect(second, json!({ "token": desk.secret() })).await, id);
    assert_eq!(desk.connection(&id).await["hosts"], json!([]));
}

#[tokio::test]
async fn a_rejected_key_points_to_request_credential_and_a_revoked_connection_comes_back() {
    let desk = Desk::open().await;
    let id = desk.connect(json!({}), json!({ "token": desk.secret() })).await;
    desk.tool(&id, "list", "GET", "/orders").await;
    desk.vendor.reply("GET", "/orders", 401, json!({ "message": "Bad credentials" }));
    assert!(format!("{:?}", desk.call("acme__list").await).contains("request_credential"));
    assert_eq!(desk.request(json!({})).await.awaiting().kind, "credential");

    desk.revoke(&id).await;
    desk.call("acme__list").await.failed("connection_revoked");
    desk.vendor.reply("GET", "/orders", 200, json!([]));
    assert_eq!(desk.connect(json!({}), json!({ "token": desk.secret() })).await, id);
    assert_eq!(desk.call("acme__list").await.value(), json!([]));
}

#[tokio::test]
async fn a_revoked_keyless_connection_is_restored_by_one_button() {
    let desk = Desk::open().await;
    let keyless = json!({ "scheme": "none" });
    let id = desk.connect(keyless.clone(), json!({})).await;
    desk.revoke(&id).await;
    let ask = desk.request(keyless.clone()).await.awaiting();
    desk.page(&format!("/pending/{}", ask.id)).await.says(200, &["You revoked this connection", "Restore"]);
    assert_eq!(desk.post(&format!("/pending/{}/connect", ask.id), &[]).await.status, 303);
    assert_eq!(connected(desk.request(keyless).await), id);
}
