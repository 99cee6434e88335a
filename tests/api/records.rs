use crate::support::*;

/// An agent with a tool `acme__create`, which writes.
async fn agent_with_writing_tool(server: &Server) -> (Vendor, Agent, Connection) {
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
    (vendor, agent, connection)
}

#[tokio::test]
async fn an_ask_shows_its_facts_takes_one_answer_and_leaves_activity() {
    let server = Server::start().await;
    let (vendor, agent, connection) = agent_with_writing_tool(&server).await;
    let mcp = agent.connect().await;
    let input = json!({ "item": "tea" });
    let id = mcp.call("acme__create", input.clone()).await.awaiting().id;

    let ask = server.get(&format!("/asks/{id}")).await.ok();
    assert_eq!([&ask["kind"], &ask["state"], &ask["agentId"], &ask["label"]], ["run", "open", &agent.id, "write"]);
    assert_eq!((&ask["input"], &ask["preview"]["writes"][0]["method"]), (&input, &json!("POST")));
    assert_eq!(server.answer(&id, true).await["settlement"]["channel"], "api");
    server.answer_with(&id, json!({ "allow": false })).await.problem(409);

    mcp.call("acme__create", input.clone()).await.value();
    let [write] = &vendor.writes()[..] else { panic!("{:?}", vendor.writes()) };
    assert_eq!((write.json(), write.header("authorization")), (input, Some(&*format!("Bearer {}", connection.key))));
    let kinds: Vec<_> = server.list("/activity").await.iter().map(|row| text(&row["kind"])).collect();
    assert_eq!(kinds[..3], ["run", "answer", "ask"]);
}

#[tokio::test]
async fn an_expired_ask_is_gone() {
    let server = Server::builder().env("GRAFT_PENDING_ACTION_TTL_HOURS", 0.0005).start().await;
    let (_vendor, agent, _) = agent_with_writing_tool(&server).await;
    agent.connect().await.call("acme__create", json!({})).await;
    let id =
        eventually("the expiry", async || Some(text(&server.list("/asks?state=expired").await.first()?["id"]))).await;
    server.answer_with(&id, json!({ "allow": true })).await.problem(410);
}

#[tokio::test]
async fn a_yes_ahead_holds_until_it_is_withdrawn_or_ask_every_time_is_on() {
    let server = Server::start().await;
    let (_vendor, agent, _) = agent_with_writing_tool(&server).await;
    let mcp = agent.connect().await;
    let path = format!("/agents/{}/approvals/acme__create", agent.id);
    server.put(&path, json!({ "digest": "0".repeat(64) })).await.problem(409);
    server.put(&path, json!({})).await.ok();
    mcp.call("acme__create", json!({})).await.value();
    let listed = server.list(&format!("/agents/{}/approvals", agent.id)).await;
    assert_eq!(listed[0]["yeses"][0]["digest"], listed[0]["digest"]);

    server.delete(&path).await.ok();
    let ask = mcp.call("acme__create", json!({})).await.awaiting().id;
    server.answer(&ask, true).await;
    mcp.call("run_tool", json!({ "pendingActionId": ask })).await.value();
    assert_eq!(server.put(&format!("{path}/ask-every-time"), json!({ "on": true })).await.ok()["yeses"], json!([]));
    mcp.call("acme__create", json!({})).await.awaiting();
}

#[tokio::test]
async fn an_agents_scope_working_set_and_token_can_be_changed() {
    let server = Server::start().await;
    let (_vendor, agent, connection) = agent_with_writing_tool(&server).await;
    let mcp = agent.connect().await;
    let path = format!("/agents/{}", agent.id);
    let is_listed = async || mcp.tool_names().await.contains(&"acme__create".to_owned());

    server.delete(&format!("{path}/working-set/acme__create")).await.ok();
    assert!(!is_listed().await);
    server.put(&format!("{path}/working-set/acme__create"), json!({})).await.ok();
    assert!(is_listed().await);
    assert_eq!(server.list(&format!("{path}/working-set")).await[0]["label"], "write");
    server.approve_build(&agent, &connection).await;
    assert_eq!(server.get(&path).await.ok()["buildApprovals"], json!([connection.id]));

    server.patch(&path, json!({ "name": "Renamed", "scope": ["0".repeat(32)] })).await.problem(422);
    assert_eq!(server.patch(&path, json!({ "scope": [], "name": null })).await.ok()["name"], "other");
    assert!(!is_listed().await);

    let ping = json!({ "jsonrpc": "2.0", "id": 9, "method": "ping" });
    let mut rotated = agent.clone();
    rotated.token = text(&server.post(&format!("{path}/token"), json!({})).await.ok()["token"]);
    assert_eq!(mcp.post(ping.clone()).await.status(), 401);
    let mcp = rotated.connect().await;
    server.post(&format!("{path}/revoke"), json!({})).await.ok();
    assert_eq!(mcp.post(ping).await.status(), 401);
}

#[tokio::test]
async fn a_connection_is_edited_revoked_and_restored() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "list", &module("GET", "/orders"), &[&agent]).await;
    let mcp = agent.connect().await;
    let path = format!("/connections/{}", connection.id);

    let edited = server.patch(&path, json!({ "primaryHost": format!("{}/v2/", vendor.url), "hosts": null })).await.ok();
    assert_eq!(edited["scheme"], "bearer");
    assert!(server.patch(&path, json!({ "host": "x" })).await.problem(422).contains("`host`"));
    assert_eq!(mcp.call("acme__list", json!({})).await.value()["path"], "/v2/orders");

    assert_eq!(server.post(&format!("{path}/revoke"), json!({})).await.ok()["health"], "revoked");
    mcp.call("acme__list", json!({})).await.failed("connection_revoked");
    server.patch(&path, json!({ "secrets": { "token": " the-second-key\n" } })).await.ok();
    mcp.call("acme__list", json!({})).await.value();
    assert_eq!(vendor.request_to("/v2/orders").await.header("authorization"), Some("Bearer the-second-key"));
}

#[tokio::test]
async fn a_tool_keeps_its_versions_and_a_refused_publish_adds_none() {
    let server = Server::start().await;
    let (_vendor, _, connection) = agent_with_writing_tool(&server).await;
    let second = server.tool(&connection, "create", &module("DELETE", "/orders"), &[]).await;
    assert_eq!((&second["ok"], &second["path"]), (&json!(true), &json!("tools/acme/create/v2")));
    assert_eq!(second["annotations"], json!({ "readOnlyHint": false, "destructiveHint": true }));

    let files = json!([{ "path": "index.ts", "content": "export default async function ( {" }]);
    assert_eq!(server.post("/checks", json!({ "files": files })).await.ok()["refusals"][0]["rule"], "syntax");
    let broken = json!({
        "vendor": "acme", "name": "create", "description": "Broken.", "inputSchema": { "type": "object" },
        "files": files, "connectionId": connection.id,
    });
    let refused = server.post("/tools", broken).await;
    refused.problem(422);
    assert_eq!((&refused.json["ok"], &refused.json["refusals"][0]["rule"]), (&json!(false), &json!("syntax")));

    assert_eq!(server.list("/tools/acme__create/versions").await.len(), 2);
    let first = server.get("/tools/acme__create/versions/1").await.ok();
    assert_eq!(first["files"][0]["content"], module("POST", "/orders"));
    assert_eq!(server.patch("/tools/acme__create", json!({ "version": 1 })).await.ok()["label"], "write");
    server.patch("/tools/acme__create", json!({ "version": 3 })).await.problem(404);
}

#[tokio::test]
async fn activity_is_filtered_and_paged() {
    let server = Server::start().await;
    let (_vendor, agent, connection) = agent_with_writing_tool(&server).await;
    server.tool(&connection, "list", &module("GET", "/orders"), &[&agent]).await;
    let mcp = agent.connect().await;
    for tool in ["acme__list", "acme__create", "acme__list", "acme__list"] {
        mcp.call(tool, json!({})).await;
    }
    let query = format!("/activity?tool=acme__list&agentId={}&kind=&limit=2", agent.id);
    let first = server.get(&query).await.ok();
    let second = server.get(&format!("{query}&cursor={}", text(&first["next"]))).await.ok();
    assert_eq!([&first, &second].map(|page| page["items"].as_array().unwrap().len()), [2, 1]);
    assert_eq!(second["next"], Value::Null);
    assert_eq!(server.list("/activity?kind=ask").await[0]["tool"], "acme__create");
    assert!(server.get("/activity?kind=walk").await.problem(422).contains("kind"));
    assert!(server.get("/activity?limit=0").await.problem(422).contains("limit"));
}

#[tokio::test]
async fn a_bad_request_gets_a_problem_that_names_the_cause_and_repeats_no_secret() {
    let server = Server::start().await;
    let problem = async |path: &str, body: Value| server.post(path, body).await.problem(422);
    assert!(problem("/agents", json!({})).await.contains("`name`"));
    assert!(problem("/agents", json!({ "name": "a", "harness": "emacs" })).await.contains("`hermes`"));
    assert!(problem("/agents", json!({ "name": "a", "scopes": [] })).await.contains("`scopes`"));
    assert!(problem("/agents", (0..70).fold(json!(1), |inner, _| json!({ "name": inner }))).await.contains("64 deep"));
    server.secret("a-misplaced-key");
    assert!(problem("/connections", json!({ "secrets": "a-misplaced-key" })).await.contains("`secrets`"));
    let private = json!({ "vendor": "nas", "primaryHost": "https://localhost", "scheme": "none" });
    assert!(problem("/connections", private).await.contains("GRAFT_PRIVATE_HOSTS"));
    server.get("/agents/7").await.problem(404);
    server.get("/nothing").await.problem(404);
    server.delete("/agents").await.problem(405);

    let post = || http().post(format!("{}/api/v1/agents", server.url)).bearer_auth(&server.token);
    assert_eq!(post().body("{name}").send().await.unwrap().status(), 400);
    assert_eq!(post().body("\u{feff}{\"name\": \"a\", \"cards\": null}\r\n").send().await.unwrap().status(), 201);
    assert_eq!(post().header("host", "other.example").send().await.unwrap().status(), 403);
}
