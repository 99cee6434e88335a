//! Setting where an agent is woken.

use super::*;

#[tokio::test]
async fn by_default_only_the_admin_can_name_a_harness_on_loopback() {
    let server = Server::builder().unset("GRAFT_PRIVATE_HOSTS").start().await;
    let agent = server.agent("openclaw").await;
    let harness = harness_of(&server, &agent).await;
    let test = format!("/agents/{}/wake/test", agent.id);
    assert_eq!(server.post(&test, json!({})).await.ok()["delivered"], true);
    let shown = server.get(&format!("/agents/{}", agent.id)).await.ok();
    assert_eq!(shown["wake"]["origin"], harness.url);
    assert_eq!(shown["wake"]["lastDelivery"]["delivered"], true);

    let member = server.invite("member@example.com").await;
    let own = format!("/agents/{}", member.agent("hermes").await.id);
    let wake = json!({ "wake": { "url": harness.url, "secret": SECRET } });
    assert!(member.patch(&own, wake).await.problem(422).contains("GRAFT_PRIVATE_HOSTS"));
    member.post(&test, json!({})).await.problem(404);
    member.patch(&format!("/agents/{}", agent.id), json!({ "wake": null })).await.problem(404);
    assert_eq!(harness.requests().len(), 1);
}

#[tokio::test]
async fn a_wake_that_cannot_be_used_changes_nothing_and_null_or_a_revoke_removes_one() {
    let server = Server::start().await;
    let agent = server.agent("hermes").await;
    let harness = harness_of(&server, &agent).await;
    let path = format!("/agents/{}", agent.id);
    for (url, secret, cause) in [
        (server.url.as_str(), SECRET, "Graft itself"),
        ("file:///notes", SECRET, "http(s) URL"),
        (harness.url.as_str(), " ", "Enter the secret"),
        (harness.url.as_str(), "two words", "space"),
    ] {
        let refused = server.patch(&path, json!({ "name": "new", "wake": { "url": url, "secret": secret } })).await;
        assert!(refused.problem(422).contains(cause), "{}", refused.json);
    }
    let kept = server.patch(&path, json!({ "cards": "off" })).await.ok();
    assert_eq!((&kept["name"], &kept["wake"]["origin"]), (&json!("hermes"), &json!(harness.url)));
    assert_eq!(server.patch(&path, json!({ "wake": null })).await.ok()["wake"], Value::Null);
    server.post(&format!("{path}/wake/test"), json!({})).await.problem(409);

    harness_of(&server, &agent).await;
    server.post(&format!("{path}/revoke"), json!({})).await.ok();
    assert_eq!(server.get(&path).await.ok()["wake"], Value::Null);
}

#[tokio::test]
async fn a_wake_works_after_the_key_is_rotated() {
    let mut server = Server::start().await;
    let agent = server.agent("openclaw").await;
    let harness = harness_of(&server, &agent).await;
    server.stop().await;
    assert!(server.command().arg("rotate-key").output().unwrap().status.success());
    server.restart().await;
    server.post(&format!("/agents/{}/wake/test", agent.id), json!({})).await.ok();
    assert_eq!(harness.requests()[0].header("authorization"), Some(format!("Bearer {SECRET}").as_str()));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_setup_page_shows_the_harness_s_side_with_a_new_secret_once_and_has_a_test() {
    let server = Server::start().await;
    let agent = server.agent("openclaw").await;
    let harness = Vendor::start().await;
    let browser = Browser::start().await;
    browser.sign_in(&server).await;
    browser.goto(&format!("{}/agents/{}/setup", server.url, agent.id)).await;
    browser.fill("#wake-url", &server.url).await;
    browser.press("Save waking").await;
    browser.see("Graft itself").await;
    browser.fill("#wake-url", &harness.url).await;
    browser.press("Save waking").await;
    browser.see("shown only now").await;
    let side: Value = serde_json::from_str(&browser.text("#wake pre").await).unwrap();
    let secret = text(&side["hooks"]["token"]);
    server.secret(&secret);
    browser.look("wake").await;

    browser.click("#wake [action$=test] button").await;
    browser.see("The harness took the test message.").await;
    assert_eq!(harness.requests()[0].header("authorization"), Some(format!("Bearer {secret}").as_str()));
    assert!(!browser.run("return await page.content()").await.to_string().contains(&secret));
    harness.reply("POST", "/", 401, json!({}));
    browser.click("#wake [action$=test] button").await;
    browser.see("The receiver answered 401.").await;
}
