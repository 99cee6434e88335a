use crate::support::*;

#[tokio::test]
async fn a_token_comes_from_a_password_and_ends_when_revoked() {
    let server = Server::start().await;
    let nobody = server.with_token("");
    let refused = nobody.get("/agents").await;
    refused.problem(401);
    assert_eq!(refused.headers["www-authenticate"], "Bearer");
    let wrong = nobody.post("/tokens", json!({ "email": ADMIN_EMAIL, "password": "not the password" })).await;
    let unknown = nobody.post("/tokens", json!({ "email": "who@example.com", "password": PASSWORD })).await;
    assert_eq!(wrong.problem(401), unknown.problem(401));

    let made =
        nobody.post("/tokens", json!({ "email": " Admin@Example.com", "password": PASSWORD, "name": "ci" })).await.ok();
    let ci = server.with_token(&text(&made["token"]));
    let listed = ci.list("/tokens").await;
    assert_eq!((listed.len(), &listed[0]["name"]), (2, &json!("ci")));
    assert!(listed[0]["usedAt"].is_string());
    server.delete(&format!("/tokens/{}", text(&made["id"]))).await.ok();
    ci.get("/me").await.problem(401);
}

#[tokio::test]
async fn guessing_a_password_is_slowed() {
    let server = Server::start().await;
    let guess = async || server.post("/tokens", json!({ "email": ADMIN_EMAIL, "password": "a wrong guess" })).await;
    let replies = futures_util::future::join_all((0..12).map(|_| guess())).await;
    let slowed: Vec<_> = replies.iter().filter(|reply| reply.status == 429).collect();
    assert!((1..=7).contains(&slowed.len()), "{replies:?}");
    assert!(slowed[0].headers.contains_key("retry-after"));
    server.get("/me").await.ok();
}

#[tokio::test]
async fn a_new_password_needs_the_old_one() {
    let server = Server::start().await;
    let change =
        async |old: &str, new: &str| server.put("/me/password", json!({ "password": old, "newPassword": new })).await;
    change("not the password", "the next password").await.problem(403);
    assert!(change(PASSWORD, "short").await.problem(422).contains("8 characters"));
    change(PASSWORD, "the next password").await.ok();
    server.post("/tokens", json!({ "email": ADMIN_EMAIL, "password": PASSWORD })).await.problem(401);
    server.sign_in(ADMIN_EMAIL, "the next password").await;
}

#[tokio::test]
async fn only_the_admin_invites_and_disabling_ends_all_that_a_person_had() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let guest = server.invite("guest@example.com").await;
    guest.post("/invites", json!({ "email": "third@example.com" })).await.problem(403);
    guest.get("/people").await.problem(403);
    let agent = guest.agent("other").await;
    let connection = guest.connection("acme", &vendor.url).await;
    guest.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
    let mcp = agent.connect().await;
    mcp.call("acme__create", json!({})).await.awaiting();

    let people = server.list("/people").await;
    let disable =
        async |index: usize| server.post(&format!("/people/{}/disable", text(&people[index]["id"])), json!({})).await;
    disable(0).await.problem(409);
    disable(1).await.ok();
    guest.get("/me").await.problem(401);
    server.post("/tokens", json!({ "email": guest.email, "password": PASSWORD })).await.problem(401);
    assert_eq!(mcp.post(json!({ "jsonrpc": "2.0", "id": 9, "method": "ping" })).await.status(), 401);
    assert_eq!(server.list("/asks").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_withdrawn_invite_makes_no_account() {
    let server = Server::start().await;
    let invite = server.post("/invites", json!({ "email": "guest@example.com" })).await.ok();
    assert_eq!(server.list("/invites").await[0]["email"], "guest@example.com");
    server.delete(&format!("/invites/{}", text(&invite["id"]))).await.ok();
    server.post("/people", json!({ "link": invite["url"], "password": PASSWORD })).await.problem(403);
}
