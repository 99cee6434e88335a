//! What a grant's sessions, calls and streams outlive, and what ends them.

use super::*;

#[tokio::test]
async fn a_session_its_stream_and_a_waiting_call_outlive_the_access_token() {
    let shop = Shop::on(Server::builder().waiting().env("GRAFT_OAUTH_TOKEN_SECONDS", 4)).await;
    let client = OAuthClient::named(&shop.server.url, "Desk").await;
    let first = client.sign_in(&shop.server, &shop.agent).await;
    let before = first.agent.connect_with_forms().await;
    let mut stream = before.listen().await;
    let mut call = before.start("acme__create", json!({}));
    let card = call.card().await;

    await_expiry(&first, &shop.server).await;
    let mut after = Tokens::of(client.refresh(&first).await, &shop.agent).agent.connect().await;
    after.session = before.session.clone();
    after.press_at_once(&card, "accept").await;
    assert_eq!(call.outcome().await.value()["method"], "POST");
    assert_eq!(shop.vendor.writes().len(), 1);
    shop.server.delete(&format!("/agents/{}/working-set/acme__list", shop.agent.id)).await.ok();
    assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn a_revoke_ends_one_clients_tokens_calls_and_streams() {
    let shop = Shop::on(Server::builder().waiting()).await;
    assert_revoke_at(&shop.server, &shop).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_revoke_reaches_the_other_node() {
    let shop = Shop::on(Server::builder().waiting().postgres()).await;
    assert_revoke_at(&shop.server.sibling().start().await, &shop).await;
}

/// The clients talk to the shop's server, and the owner to `node`.
async fn assert_revoke_at(node: &Server, shop: &Shop) {
    let kept = OAuthClient::named(&shop.server.url, "Kept").await.sign_in(node, &shop.agent).await;
    let client = OAuthClient::named(&shop.server.url, "Desk").await;
    let tokens = client.sign_in(node, &shop.agent).await;
    let others = [kept.agent.connect().await, shop.agent.connect().await];
    let mut other_streams = [others[0].listen().await, others[1].listen().await];
    let mcp = tokens.agent.connect().await;
    let mut stream = mcp.listen().await;
    let mut call = mcp.start("acme__create", json!({}));
    node.next_ask().await;

    let listed = grants(node, &shop.agent.id).await;
    assert_eq!((listed.len(), &listed[0]["clientName"]), (2, &json!("Desk")));
    let path = format!("/agents/{}/grants/{}", shop.agent.id, text(&listed[0]["id"]));
    node.delete(&path).await.ok();
    assert_eq!(tokens.status_at(&shop.server.url).await, 401);
    assert_eq!(refusal(client.refresh(&tokens).await, 400), "invalid_grant");
    assert_eq!(stream.next().await, None);
    call.outcome().await.failed("approval_withdrawn");
    assert!(shop.vendor.writes().is_empty());
    node.delete(&path).await.problem(404);

    others[0].call("demote", json!({ "name": "acme__list" })).await.value();
    for stream in &mut other_streams {
        assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
}

#[tokio::test]
async fn a_revoke_cancels_the_approved_calls_that_have_not_been_sent() {
    let shop = Shop::open().await;
    shop.vendor.on_async("POST", "/orders", |_| std::future::pending::<()>());
    let tokens = OAuthClient::named(&shop.server.url, "Desk").await.sign_in(&shop.server, &shop.agent).await;
    let mcp = tokens.agent.connect().await;
    let running = mcp.call("acme__create", json!({})).await.awaiting();
    let queued = mcp.call("acme__delete", json!({})).await.awaiting();
    shop.server.answer(&running.id, true).await;
    shop.vendor.request_to("/orders").await;
    shop.server.answer(&queued.id, true).await;
    let grant = text(&grants(&shop.server, &shop.agent.id).await[0]["id"]);
    shop.server.delete(&format!("/agents/{}/grants/{grant}", shop.agent.id)).await.ok();
    shop.agent.connect().await.result_of(&queued).await.failed("approval_withdrawn");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn a_grant_ends_with_its_clients_sign_out_its_agent_and_its_owner_but_not_with_the_agents_token() {
    let server = Server::start().await;
    let owner = server.invite("second@example.com").await;
    let client = OAuthClient::named(&server.url, "Desk").await;
    let stranger = OAuthClient::named(&server.url, "Desk").await;
    for ending in ["access token", "refresh token", "revoke", "delete", "disable"] {
        let agent = owner.agent("other").await;
        let path = format!("/agents/{}", agent.id);
        let tokens = client.sign_in(&owner, &agent).await;
        owner.post(&format!("{path}/token"), json!({})).await.ok();
        stranger.post("/oauth/revoke", json!({ "token": tokens.refresh }), &[]).await.ok();
        assert_eq!(tokens.status_at(&server.url).await, 200);
        let person = text(&owner.get(&path).await.ok()["personId"]);
        let ended = match ending {
            "access token" => client.post("/oauth/revoke", json!({ "token": tokens.agent.token }), &[]).await,
            "refresh token" => client.post("/oauth/revoke", json!({ "token": tokens.refresh }), &[]).await,
            "revoke" => owner.post(&format!("{path}/revoke"), json!({})).await,
            "delete" => owner.delete(&path).await,
            _ => server.post(&format!("/people/{person}/disable"), json!({})).await,
        };
        ended.ok();
        assert_eq!(tokens.status_at(&server.url).await, 401, "{ending}");
        assert_eq!(refusal(client.refresh(&tokens).await, 400), "invalid_grant", "{ending}");
    }
}

#[tokio::test]
async fn the_owner_sees_that_a_client_came_and_why_it_went() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let other = server.agent("hermes").await;
    let owner = Session::of(&server).await;
    let page_of = async |agent: &Agent| owner.get(&format!("/agents/{}", agent.id)).await;
    let client = OAuthClient::named(&server.url, MARKUP).await;
    let tokens = client.sign_in(&server, &agent).await;
    for token in [&tokens.agent.token, &tokens.refresh] {
        client.post("/oauth/revoke", json!({ "token": token }), &[]).await.ok();
    }
    assert!(!page_of(&agent).await.words().contains("used twice"));

    let tokens = client.sign_in(&server, &agent).await;
    client.refresh(&tokens).await.ok();
    refusal(client.refresh(&tokens).await, 400);
    let outcomes: Vec<_> = server.list("/activity").await.iter().map(|row| text(&row["outcome"])).collect();
    assert_eq!(outcomes, ["client_revoked_for_reuse", "client_allowed", "client_signed_out", "client_allowed"]);
    for (page, words) in [(page_of(&agent).await, "used twice"), (owner.get("/activity").await, "revoked for reuse")] {
        assert!(!page.says(200, &[words, "<img src=x"]).html.contains("<img src=x"));
    }
    assert!(!page_of(&other).await.words().contains("used twice"));
}
