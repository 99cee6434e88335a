//! OAuth against real servers.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;

use super::*;

/// Passes token requests on to Gitea through the desk's vendor, which counts them. The first token that Gitea grants is
/// reported as lasting one second, so that a test need not wait for more.
fn relay_tokens(desk: &Desk, gitea: &Gitea) {
    let url = format!("{}/login/oauth/access_token", gitea.url);
    desk.vendor.on_async("POST", "/token", move |request| {
        let is_first = request.body.starts_with(b"grant_type=authorization_code");
        let mut headers = request.headers.clone();
        headers.remove("host");
        headers.remove("accept-encoding");
        let sent = http().post(&url).headers(headers).body(request.body).send();
        async move {
            let response = sent.await.unwrap();
            let status = response.status();
            let mut answer = response.json::<Value>().await.unwrap();
            if is_first && status.is_success() {
                answer["expires_in"] = json!(1);
            }
            (status, axum::Json(answer))
        }
    });
}

fn refreshes(desk: &Desk) -> Vec<Recorded> {
    desk.vendor.requests().into_iter().filter(|request| request.body.starts_with(b"grant_type=refresh_token")).collect()
}

#[tokio::test]
#[ignore = "needs Chromium and Gitea"]
async fn gitea_goes_through_consent_expiry_rotation_revoke_and_reconnect() {
    let short_tokens = "[oauth2]\nACCESS_TOKEN_EXPIRATION_TIME = 8\nINVALIDATE_REFRESH_TOKENS = true";
    let (desk, gitea) = tokio::join!(Desk::on(Server::builder().waiting()), Gitea::start_with(short_tokens));
    relay_tokens(&desk, &gitea);
    let redirect_uri = format!("{}/api/oauth/callback", desk.server.url);
    let client = json!({ "name": "Graft", "confidential_client": true, "redirect_uris": [redirect_uri] });
    let client = gitea.post("/user/applications/oauth2", client).await;
    let secret = text(&client["client_secret"]);
    desk.server.secret(&secret);

    let browser = desk.browser().await;
    let config = json!({ "authorizeUrl": format!("{}/login/oauth/authorize", gitea.url), "tokenUrl": format!("{}/token", desk.vendor.url) });
    let proposal = json!({ "vendor": "gitea", "primaryHost": gitea.api_url(), "scheme": "oauth_authorization_code", "schemeConfig": config });
    let mut call = desk.show_card(&browser, "request_connection", proposal).await;
    browser.see(&redirect_uri).await;
    browser.look("card-oauth").await;
    browser.fill(&input("secrets.clientId"), &text(&client["client_id"])).await;
    browser.fill(&input("secrets.clientSecret"), &secret).await;
    into_popup(&browser, "Connect").await;
    assert_eq!(browser.run("return page.evaluate('window.opener')").await, Value::Null);
    browser.fill("#user_name", Gitea::USER).await;
    browser.fill("#password", PASSWORD).await;
    browser.run("await page.keyboard.press('Enter'); await page.waitForSelector('#authorize-app')").await;
    leave_popup(&browser, "#authorize-app").await;
    let id = connected(call.outcome().await);
    browser.see("Approved").await;

    desk.tool(&id, "me", "GET", "/user").await;
    let me = async || assert_eq!(desk.call("gitea__me").await.value()["login"], Gitea::USER);
    // Reads that start late may meet the next expiry, so each burst is bounded by the lifetimes that it spans.
    for (round, wait) in [(1, 1), (2, 9)] {
        tokio::time::sleep(Duration::from_secs(wait)).await;
        let before = refreshes(&desk).len();
        let start = std::time::Instant::now();
        join_all((0..20).map(|_| me())).await;
        let most = 1 + start.elapsed().as_secs() as usize / 6;
        assert!((1..=most).contains(&(refreshes(&desk).len() - before)), "round {round}");
    }
    let sent = refreshes(&desk);
    assert_ne!(sent[0].body, sent[1].body, "the refresh token rotates");

    desk.revoke(&id).await;
    desk.call("gitea__me").await.failed("connection_revoked");
    let mut call = desk.show_card(&browser, "request_credential", json!({ "connectionId": id })).await;
    browser.look("card-reconnect").await;
    // With popups blocked, the same tab goes to Gitea, which remembers the grant, and comes back.
    browser.run("await page.evaluate('window.open = () => null')").await;
    browser.see("The revoke wiped the client secret").await;
    browser.fill(&input("secrets.clientSecret"), &secret).await;
    browser.press("Reconnect").await;
    assert_eq!(connected(call.outcome().await), id);
    browser.see("Approved").await;
    me().await;
}

#[tokio::test]
#[ignore = "needs Node and oidc-provider"]
async fn client_credentials_work_against_oidc_provider_and_renew_after_a_401() {
    let desk = Desk::open().await;
    let secret = format!("{}+/= &", desk.secret());
    let mut node = Command::new("node");
    let mut provider =
        Process::spawn(node.arg(script("connections/oidc-provider.mjs")).arg(peer("npm/connections")).arg(&secret));
    let url = provider.line_after("listening ").await.expect("oidc-provider did not start");
    let config = json!({ "tokenUrl": format!("{url}/token"), "scopes": ["notes:read"] });
    let proposal =
        json!({ "primaryHost": format!("{url}/api"), "scheme": "oauth2_client_credentials", "schemeConfig": config });

    let ask = desk.request(proposal.clone()).await.awaiting();
    let card = format!("/pending/{}/connect", ask.id);
    let scheme = ("secrets.clientId", "graft");
    desk.post(&card, &[scheme, ("secrets.clientSecret", "mistyped")]).await.says(422, &["invalid_client"]);
    assert_eq!(desk.post(&card, &[scheme, ("secrets.clientSecret", &secret)]).await.status, 303);
    let id = connected(desk.request(proposal).await);

    desk.tool(&id, "me", "GET", "/me").await;
    desk.tool(&id, "last", "GET", "/last").await;
    assert_eq!(desk.call("acme__last").await.value(), json!({ "client": "graft", "scope": "notes:read", "grants": 1 }));
    for outcome in join_all((0..20).map(|_| desk.call("acme__me"))).await {
        assert_eq!(outcome.value()["grants"], 2);
    }
}
