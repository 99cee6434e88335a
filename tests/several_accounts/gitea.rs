//! Two accounts on a real Gitea, which says itself who did what.

use reqwest::Method;

use super::*;

#[tokio::test]
#[ignore = "needs Gitea"]
async fn two_gitea_accounts_are_never_confused_and_a_tool_survives_its_connection() {
    let gitea = Gitea::start().await;
    let issues = format!("{}/issues", gitea.repository("shared").await);
    let user =
        json!({ "username": "work", "email": "work@example.com", "password": PASSWORD, "must_change_password": false });
    gitea.post("/admin/users", user).await;
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let mcp = agent.connect().await;
    let personal = gitea.connect(&server).await;
    server.tool(&personal, "me", &module("GET", "/user"), &[&agent]).await;
    server.tool(&personal, "open", &module("POST", &issues), &[&agent]).await;

    // The agent asks for the second account, and the owner types only its token.
    let connect = async |name: &str| {
        let proposal =
            json!({ "vendor": "gitea", "displayName": name, "primaryHost": gitea.api_url(), "scheme": "bearer" });
        let ask = mcp.call("request_connection", proposal.clone()).await.awaiting().id;
        let secrets = json!({ "token": new_token(&gitea, "work", name).await });
        server.answer_with(&ask, json!({ "allow": true, "secrets": secrets })).await.ok();
        text(&mcp.call("request_connection", proposal).await.value()["connectionId"])
    };
    let work = connect("Work").await;
    let accounts = [(&personal.id, Gitea::USER, "gitea"), (&work, "work", "Work")];
    for (id, login, _) in accounts {
        let input = json!({ "title": format!("{login} first"), "connectionId": id });
        let ask = mcp.call("gitea__open", input).await.awaiting().id;
        server.answer(&ask, true).await;
        mcp.call("run_tool", json!({ "pendingActionId": ask })).await.value();
    }
    let round = async |round: usize| {
        let (id, login, name) = accounts[round % 2];
        let me = mcp.call("gitea__me", json!({ "connectionId": id })).await;
        assert_says(&json!(me.note), &format!("Account: {name:?}"));
        assert_eq!(me.value()["login"], login);
        let opened = mcp.call("gitea__open", json!({ "title": format!("{login} {round}"), "connectionId": id })).await;
        assert_says(&json!(opened.note), &format!("Account: {name:?}"));
        opened.value();
    };
    for pair in 0..10 {
        tokio::join!(round(2 * pair), round(2 * pair + 1));
    }

    // Both connections go, and a new one takes their place. The tools are the same, and the old yeses do not count.
    server.delete(&format!("/connections/{}", personal.id)).await.ok();
    server.post(&format!("/connections/{work}/revoke"), json!({})).await.ok();
    mcp.call("gitea__me", json!({})).await.failed("connection_not_in_scope");
    connect("Replacement").await;
    assert_eq!(mcp.call("gitea__me", json!({})).await.value()["login"], "work");
    let ask = mcp.call("gitea__open", json!({ "title": "work last" })).await.awaiting().id;
    server.answer(&ask, true).await;
    mcp.call("run_tool", json!({ "pendingActionId": ask })).await.value();

    let opened = gitea.get(&format!("{issues}?limit=50")).await;
    assert_eq!(opened.as_array().unwrap().len(), 23);
    for issue in opened.as_array().unwrap() {
        assert_eq!(text(&issue["title"]).split(' ').next(), issue["user"]["login"].as_str(), "{issue}");
    }
}

/// Gitea makes a token only for a request with the user's password.
async fn new_token(gitea: &Gitea, user: &str, name: &str) -> String {
    let request = http().request(Method::POST, format!("{}/users/{user}/tokens", gitea.api_url()));
    let request = request.basic_auth(user, Some(PASSWORD)).json(&json!({ "name": name, "scopes": ["all"] }));
    text(&request.send().await.unwrap().json::<Value>().await.unwrap()["sha1"])
}
