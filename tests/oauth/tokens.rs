//! Codes and tokens, on one node and across two.

use super::*;

#[tokio::test]
async fn a_code_and_a_refresh_token_work_once_and_an_access_token_briefly() {
    let server = Server::start().await;
    assert_single_use(&server, &server).await;
    let server = Server::builder().env("GRAFT_OAUTH_TOKEN_SECONDS", 2).start().await;
    assert_expiry(&server, &server).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_one_node_has_used_or_revoked_the_other_refuses() {
    let first = Server::builder().postgres().start().await;
    let sibling = || first.sibling().env("GRAFT_PUBLIC_URL", &first.url);
    assert_single_use(&first, &sibling().start().await).await;
    let brief = sibling().env("GRAFT_OAUTH_TOKEN_SECONDS", 2).start().await;
    assert_expiry(&first, &brief).await;

    let agent = first.agent("other").await;
    let client = OAuthClient::named(&first.url, "Desk").await;
    let tokens = client.sign_in(&first, &agent).await;
    let code = client.code(&first, &agent).await;
    first.sql("UPDATE client_grants SET record = jsonb_set(record::jsonb, '{expiresAt}', '\"2020-01-01T00:00:00Z\"')");
    assert_eq!(refusal(client.exchange(&code, &[]).await, 400), "invalid_grant");
    assert_eq!(refusal(client.refresh(&tokens).await, 400), "invalid_grant");
}

async fn assert_single_use(first: &Server, second: &Server) {
    let agent = first.agent("other").await;
    let here = OAuthClient::named(&first.url, "Desk").await;
    let there = OAuthClient { url: second.url.clone(), ..here.clone() };
    let stranger = OAuthClient::named(&second.url, "Desk").await;
    let unnamed = [("resource", "")];

    let code = here.code(first, &agent).await;
    for (name, value, error) in [
        ("code", "graft_code_0", "invalid_grant"),
        ("code_verifier", "", "invalid_request"),
        ("code_verifier", "another-verifier-another-verifier-another-verifier", "invalid_grant"),
        ("redirect_uri", "http://localhost:7778/callback", "invalid_grant"),
        ("resource", "https://other.test/mcp", "invalid_target"),
        ("client_id", stranger.id.as_str(), "invalid_grant"),
        ("grant_type", "password", "unsupported_grant_type"),
    ] {
        assert_eq!(refusal(there.exchange(&code, &[unnamed[0], (name, value)]).await, 400), error, "{name}");
    }
    let reply = here.exchange(&code, &[]).await;
    assert_eq!(
        (reply.headers["cache-control"].to_str().unwrap(), &reply.json["expires_in"]),
        ("no-store", &json!(3600))
    );
    let tokens = Tokens::of(reply, &agent);
    // Whoever has only the code cannot end the grant with it.
    refusal(there.exchange(&code, &[unnamed[0], ("code_verifier", "guessed")]).await, 400);
    assert_eq!(tokens.status_at(&second.url).await, 200);
    assert_eq!(refusal(there.exchange(&code, &unnamed).await, 400), "invalid_grant");
    assert_eq!(tokens.status_at(&first.url).await, 401);

    let code = here.code(first, &agent).await;
    let (one, other) = tokio::join!(here.exchange(&code, &unnamed), there.exchange(&code, &unnamed));
    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (200, 400));

    // The last refresh token is refused, and so is an older one.
    for refreshes in [1, 3] {
        let oldest = here.sign_in(first, &agent).await;
        assert_eq!(refusal(stranger.refresh(&oldest).await, 400), "invalid_grant");
        let mut newest = oldest.clone();
        for _ in 0..refreshes {
            newest = Tokens::of(there.refresh(&newest).await, &agent);
        }
        assert_eq!((oldest.status_at(&first.url).await, newest.status_at(&first.url).await), (200, 200));
        assert_eq!(refusal(here.refresh(&oldest).await, 400), "invalid_grant");
        assert_eq!(newest.status_at(&second.url).await, 401);
        assert_eq!(refusal(there.refresh(&newest).await, 400), "invalid_grant");
    }
    assert!(grants(first, &agent.id).await.is_empty());
}

/// The access tokens of `brief` soon expire.
async fn assert_expiry(first: &Server, brief: &Server) {
    let agent = first.agent("other").await;
    let here = OAuthClient::named(&first.url, "Desk").await;
    let there = OAuthClient { url: brief.url.clone(), ..here.clone() };
    let expired = Tokens::of(there.exchange(&here.code(first, &agent).await, &[("resource", "")]).await, &agent);
    await_expiry(&expired, first).await;
    let refused = http().post(format!("{}/mcp", brief.url)).bearer_auth(&expired.agent.token).send().await.unwrap();
    assert!(refused.headers()["www-authenticate"].to_str().unwrap().contains("invalid_token"));

    // Two calls that were refused together both refresh, and end up with the same refresh token.
    let (one, other) = tokio::join!(here.refresh(&expired), there.refresh(&expired));
    let renewed = Tokens::of(one, &agent);
    assert_eq!(renewed.refresh, Tokens::of(other, &agent).refresh);
    assert_ne!(renewed.refresh, expired.refresh);
    // Calls whose refusals come later send the new token, or still the old one.
    for sent in [&renewed, &renewed, &expired] {
        assert_eq!(Tokens::of(here.refresh(sent).await, &agent).refresh, renewed.refresh);
    }
    tokio::time::sleep(Duration::from_millis(3100)).await;
    assert_eq!(refusal(here.refresh(&expired).await, 400), "invalid_grant");
    assert_eq!(refusal(there.refresh(&renewed).await, 400), "invalid_grant");
}

#[tokio::test]
async fn only_the_access_token_opens_mcp_and_it_opens_nothing_else() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let client = OAuthClient::named(&server.url, "Desk").await;
    let tokens = client.sign_in(&server, &agent).await;
    server.with_token(&tokens.agent.token).get("/agents").await.problem(401);
    let mut session = Session::of(&server).await;
    session.cookie = format!("{}={}", session.cookie.split('=').next().unwrap(), tokens.agent.token);
    assert!(session.get("/agents").await.header("location").starts_with("/login"));
    for other in [tokens.refresh.clone(), client.code(&server, &agent).await, client.id.clone()] {
        let mut mistaken = tokens.clone();
        mistaken.agent.token = other;
        assert_eq!(mistaken.status_at(&server.url).await, 401);
    }
    let mistaken = Tokens { refresh: tokens.agent.token.clone(), ..tokens.clone() };
    assert_eq!(refusal(client.refresh(&mistaken).await, 400), "invalid_grant");
    assert_eq!(tokens.status_at(&server.url).await, 200);
}

#[tokio::test]
async fn a_client_stays_signed_in_through_a_key_rotation_and_a_restore() {
    let mut server = Server::start().await;
    let agent = server.agent("other").await;
    let client = OAuthClient::named(&server.url, "Desk").await;
    let tokens = client.sign_in(&server, &agent).await;
    server.stop().await;
    let run = |server: &Server, arguments: &[&str]| {
        let output = server.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    run(&server, &["rotate-key"]);
    run(&server, &["backup", "graft.tar.gz"]);
    let restored = server.data_dir().with_file_name("restored");
    std::fs::create_dir(&restored).unwrap();
    std::fs::copy(server.data_dir().join("keyring.key"), restored.join("keyring.key")).unwrap();
    server.set("GRAFT_DATA_DIR", restored.display());
    run(&server, &["restore", "graft.tar.gz"]);
    server.restart().await;
    assert_eq!(tokens.status_at(&server.url).await, 200);
    assert_eq!(Tokens::of(client.refresh(&tokens).await, &agent).status_at(&server.url).await, 200);
}
