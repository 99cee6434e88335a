//! The consent page.

use std::collections::BTreeMap;

use super::*;
use crate::console::Page;

/// The query that a redirect to the client carries.
#[track_caller]
fn returned(page: &Page) -> BTreeMap<String, String> {
    assert!(page.header("location").starts_with(&format!("{}?", OAuthClient::REDIRECT_URI)));
    url::Url::parse(page.header("location")).unwrap().query_pairs().into_owned().collect()
}

#[tokio::test]
async fn the_owner_signs_in_and_declines_or_makes_an_agent() {
    let shop = Shop::open().await;
    let server = &shop.server;
    let client = OAuthClient::named(&server.url, MARKUP).await;
    let url = client.consent_url(&[]);
    let nobody = Session::nobody(&server.url);
    let owner = Session::of(server).await;
    let sign_in = nobody.get(url.as_str()).await;
    let page = owner.get(owner.get(sign_in.header("location")).await.header("location")).await;
    page.says(200, &["<img src=x onerror=alert(1)>\"<U+202E>", OAuthClient::REDIRECT_URI, "on this computer"]);
    assert!(!page.html.contains("<img src=x"));

    let form = |allow, name| [("request", url.query().unwrap()), ("allow", allow), ("name", name), ("scope", "only")];
    assert!(nobody.post("/oauth/authorize", &form("true", "Desk")).await.header("location").starts_with("/login"));
    let declined = returned(&owner.post("/oauth/authorize", &form("false", "Desk")).await);
    assert_eq!((&*declined["error"], &declined["iss"], declined.get("code")), ("access_denied", &server.url, None));
    owner.post("/oauth/authorize", &form("true", " ")).await.says(422, &["1 to 60 printable", "Returns to"]);
    assert_eq!(server.list("/agents").await.len(), 1);

    let allowed = returned(&owner.post("/oauth/authorize", &form("true", "Desk")).await);
    assert_eq!((&*allowed["state"], &allowed["iss"]), ("a b&c=é", &server.url));
    let made = server.list("/agents").await.pop().unwrap();
    assert_eq!((&made["name"], &made["cards"], &made["scope"]), (&json!("Desk"), &json!("off"), &json!([])));
    let tokens = Tokens::of(client.exchange(&allowed["code"], &[]).await, &shop.agent);
    tokens.agent.connect().await.call("acme__list", json!({})).await.failed("connection_not_in_scope");
    let listed = owner.get(&format!("/agents/{}", text(&made["id"]))).await;
    assert!(!listed.says(200, &["Signed-in clients", "<img src=x"]).html.contains("<img src=x"));
}

#[tokio::test]
async fn a_wrong_request_is_explained_and_sends_the_browser_nowhere() {
    let server = Server::start().await;
    let owner = Session::of(&server).await;
    let uris = json!(["https://client.test/cb", OAuthClient::REDIRECT_URI]);
    let client = OAuthClient::of(&server.url, json!({ "redirect_uris": uris })).await;
    let api = format!("{}/api/v1", server.url);
    for (name, value, cause, error) in [
        ("client_id", "graft_client_0", "client_id is neither", None),
        ("redirect_uri", "", "redirect_uri is not among", None),
        ("redirect_uri", "https://client.test/cb/", "redirect_uri is not among", None),
        ("redirect_uri", "https://client.test:444/cb", "redirect_uri is not among", None),
        ("redirect_uri", "https://client.test/cb?a", "redirect_uri is not among", None),
        ("redirect_uri", "http://localhost:7777/other", "redirect_uri is not among", None),
        ("resource", "https://other.test/mcp", "resource must be", Some("invalid_target")),
        ("resource", api.as_str(), "resource must be", Some("invalid_target")),
        ("response_type", "token", "must be code", Some("unsupported_response_type")),
        ("code_challenge", "", "PKCE is required", Some("invalid_request")),
        ("code_challenge_method", "plain", "PKCE is required", Some("invalid_request")),
    ] {
        let url = client.consent_url(&[(name, value)]);
        let form = [("request", url.query().unwrap()), ("allow", "true"), ("name", "Desk"), ("scope", "all")];
        for page in [owner.get(url.as_str()).await, owner.post("/oauth/authorize", &form).await] {
            let link = page.says(400, &[cause]).html.split("https://client.test/cb?error=").nth(1);
            assert_eq!(link.and_then(|rest| rest.split('&').next()), error, "{name}={value}");
        }
    }
    assert!(server.list("/agents").await.is_empty());
    owner.get(&format!("{}&state=2", client.consent_url(&[]))).await.says(400, &["more than once"]);
    for sound in [("redirect_uri", "http://localhost:1234/callback"), ("resource", ""), ("scope", "openid")] {
        owner.get(client.consent_url(&[sound]).as_str()).await.says(200, &["Returns to"]);
    }
}

#[tokio::test]
async fn only_a_live_agent_of_ones_own_can_be_picked() {
    let server = Server::start().await;
    let anothers = server.invite("second@example.com").await.agent_with(json!({ "name": "Theirs" })).await;
    let revoked = server.agent_with(json!({ "name": "Former" })).await;
    server.post(&format!("/agents/{}/revoke", revoked.id), json!({})).await.ok();
    server.agent("hermes").await;
    let url = OAuthClient::named(&server.url, "Desk").await.consent_url(&[]);
    let owner = Session::of(&server).await;
    let words = owner.get(url.as_str()).await.says(200, &["hermes (cards on)"]).words();
    assert!(!words.contains("Theirs") && !words.contains("Former"));
    for (agent, status) in [(anothers, 404), (revoked, 409)] {
        let form = [("request", url.query().unwrap()), ("allow", "true"), ("agent", &agent.id)];
        assert_eq!(owner.post("/oauth/authorize", &form).await.status, status);
    }
}

#[tokio::test]
async fn a_client_is_not_offered_the_name_of_another_agent() {
    let server = Server::start().await;
    let owner = Session::of(&server).await;
    let url = OAuthClient::named(&server.url, "Desk").await.consent_url(&[]);
    for offered in ["Desk", "Desk 2", "Desk 3"] {
        assert!(owner.get(url.as_str()).await.html.contains(&format!(r#"name="name" value="{offered}""#)), "{offered}");
        server.agent_with(json!({ "name": offered.to_lowercase() })).await;
    }
}

#[tokio::test]
async fn neither_a_refusal_nor_a_login_path_takes_the_sign_in_to_a_client_on_the_consoles_host() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let owner = Session::of(&server).await;
    let secret = owner.cookie.split_once('=').unwrap().1;
    for (path, is_kept_aside) in [("/cb", true), ("/login/oauth2/code/graft", false)] {
        let uri = format!("http://127.0.0.1:7777{path}");
        let client = OAuthClient::of(&server.url, json!({ "redirect_uris": [uri] })).await;
        let refused = owner.get(client.consent_url(&[("code_challenge", "")]).as_str()).await;
        assert!(!refused.says(400, &["PKCE is required"]).html.contains(&uri));

        let form = json!({ "request": client.consent_url(&[]).query(), "allow": "true", "agent": agent.id });
        let allowed = owner.request(reqwest::Method::POST, "/oauth/authorize").form(&form).send().await.unwrap();
        let set: Vec<_> = allowed.headers().get_all("set-cookie").iter().map(|it| it.to_str().unwrap()).collect();
        assert!(set[0].contains("=; Path=/;") && set[1].contains("Path=/login;"), "{set:?}");
        assert_eq!(set[1].contains(secret), is_kept_aside, "{path}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_client_in_a_page_on_the_consoles_host_gets_its_code_but_not_the_owners_sign_in() {
    let shop = Shop::open().await;
    let server = &shop.server;
    let app = Vendor::start().await;
    app.on("GET", "/cb", |_| "Back at the client");
    let metadata = json!({ "client_name": MARKUP, "redirect_uris": [format!("{}/cb", app.url)] });
    let client = OAuthClient::of(&server.url, metadata).await;
    let browser = Browser::start().await;
    browser.goto(client.consent_url(&[]).as_str()).await;
    browser.submit_sign_in(server).await;
    browser.look("consent").await;
    browser.run_with("await page.selectOption('#acts-as', arg)", json!(shop.agent.id)).await;
    assert_eq!(browser.run("return page.isVisible('#name')").await, false);
    browser.press("Allow").await;
    browser.see("Back at the client").await;
    let back = app.request_to("/cb").await;
    assert_eq!(back.header("cookie"), None);

    let code = back.query.strip_prefix("code=").unwrap().split('&').next().unwrap();
    let tokens = Tokens::of(client.exchange(code, &[]).await, &shop.agent);
    let initialize = "return page.evaluate(async ([url, token]) => {
        const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'page', version: '1' } };
        const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'mcp-method': 'initialize' };
        const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params });
        return (await fetch(url, { method: 'POST', headers, body })).headers.has('mcp-session-id');
    }, arg)";
    assert_eq!(browser.run_with(initialize, json!([tokens.agent.mcp_url, tokens.agent.token])).await, true);

    browser.goto(&format!("{}/agents/{}", server.url, shop.agent.id)).await;
    browser.see("Signed-in clients").await;
    browser.look("clients").await;
    browser.press("Sign out").await;
    browser.see("Forgot your password?").await;
    assert_eq!(browser.run("return context.cookies()").await, json!([]));
    assert_eq!(browser.errors().await, Vec::<String>::new());
}
