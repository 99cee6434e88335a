//! From a URL to a connection, by an agent's request, the console and the command line.

use axum::http::StatusCode;

use super::*;

#[tokio::test]
async fn an_agents_request_reaches_the_server_only_after_the_yes_and_the_card_offers_the_marked_tools() {
    let desk = Desk::open().await;
    let wanted = json!({ "vendor": "up", "mcpUrl": desk.upstream.url() });
    let mut trusting = wanted.clone();
    trusting["trustHints"] = json!(true);
    assert_eq!(desk.mcp.call("request_connection", trusting).await.failed("input_invalid")["field"], "trustHints");
    let ask = desk.mcp.call("request_connection", wanted.clone()).await.awaiting();
    let session = Session::of(&desk.server).await;
    let card = format!("/pending/{}", ask.id);
    assert_eq!(session.get(&card).await.values("mcpUrl"), [desk.upstream.url()]);
    assert!(desk.upstream.vendor.requests().is_empty());

    let form = [("vendor", "up"), ("mcpUrl", &desk.upstream.url()), ("scheme", "mcp_oauth")];
    assert_eq!(session.post(&format!("{card}/connect"), &form).await.status, 303);
    let id = text(&desk.mcp.call("request_connection", wanted.clone()).await.value()["connectionId"]);
    desk.refresh(&id).await;
    let connected = desk.mcp.call("request_connection", wanted).await.value();
    assert_eq!(connected["toolNames"], json!(["up__look", "up__post"]));
    assert_eq!(desk.server.get(&format!("/connections/{id}")).await.ok()["scheme"], "none");

    let page = session.get(&card).await;
    assert!(!page.says(200, &["up__look", "Does look.", "Let 1 tool run unasked"]).words().contains("up__post"));
    let form = [("trustHints", "true"), ("shown", &page.values("shown")[0])];
    assert_eq!(session.post(&format!("/connections/{id}/trust"), &form).await.status, 303);
    assert_eq!(desk.call("up__look").await.value(), "done");

    let form = [("vendor", "up"), ("displayName", "New"), ("mcpUrl", &desk.upstream.url()), ("scheme", "none")];
    assert_eq!(session.post(&format!("/connections/{id}/edit"), &form).await.status, 303);
    assert_eq!(desk.call("up__look").await.value(), "done", "an edit keeps the trust");
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_with_their_cause() {
    let desk = Desk::open().await;
    let url = desk.upstream.url();
    let rule = json!([{ "method": "POST", "path": "/*", "effect": "read" }]);
    for (mut fields, words) in [
        (json!({ "mcpUrl": "npx -y some-server" }), "bridge"),
        (json!({ "mcpUrl": format!("{url}?api_key=hush") }), "api_key_query"),
        (json!({ "mcpUrl": format!("{}/mcp", desk.server.url) }), "Graft itself"),
        (json!({ "mcpUrl": format!("{url}/none") }), "no MCP server"),
        (json!({ "mcpUrl": url, "effects": rule }), "takes no `effects`"),
        (json!({ "mcpUrl": url, "apiDocument": "/openapi.json" }), "takes no `apiDocument`"),
        (json!({ "primaryHost": url, "scheme": "mcp_oauth" }), "needs `mcpUrl`"),
        (json!({ "primaryHost": url, "scheme": "none", "trustHints": true }), "only for a connection with"),
    ] {
        fields["vendor"] = json!("up");
        let refused = desk.server.post("/connections", fields).await;
        assert!(refused.status >= 400 && refused.json.to_string().contains(words), "{}", refused.json);
    }
}

#[tokio::test]
async fn a_key_goes_where_its_scheme_says_and_a_final_slash_is_found() {
    let desk = Desk::open().await;
    let vendor = &desk.upstream.vendor;
    vendor.on("POST", "/v1", |_| (StatusCode::TEMPORARY_REDIRECT, [("location", "/v1/")]));
    desk.upstream.serve_at("/v1/");
    desk.upstream.serve_at("/api/s/the-secret-key/mcp");
    let in_query = json!({
        "mcpUrl": format!(" {}/v1?project=7#top\n", vendor.url), "scheme": "api_key_query", "schemeConfig": { "queryParam": "k" },
    });
    let in_path = json!({
        "mcpUrl": format!("{}/api/mcp", vendor.url), "primaryHost": format!("{}/api", vendor.url), "scheme": "api_key_path",
        "schemeConfig": { "pathPrefix": "/s/" },
    });
    for (name, mut fields, target) in
        [("query", in_query, "/v1/?project=7&k=the-secret-key"), ("path", in_path, "/api/s/the-secret-key/mcp?")]
    {
        fields["vendor"] = json!(name);
        fields["trustHints"] = json!(true);
        fields["secrets"] = json!({ "apiKey": "the-secret-key" });
        desk.connect(fields).await;
        desk.call(&format!("{name}__look")).await.value();
        let sent = desk.upstream.calls().pop().unwrap();
        assert_eq!(format!("{}?{}", sent.path, sent.query), target);
    }
}

#[tokio::test]
async fn a_server_without_a_handshake_gets_each_requests_facts_in_it() {
    let desk = Desk::open().await;
    let mut look = read_only("søk");
    look["inputSchema"]["properties"] = json!({ "region": { "type": "string", "x-mcp-header": "Region" } });
    // Graft keeps the place of each marked argument, so it takes only short ones, and only so many.
    let long = "a".repeat(300);
    let mut input = json!({ "region": "north" });
    for (n, name) in [long].into_iter().chain((0..40).map(|n| format!("zone{n}"))).enumerate() {
        look["inputSchema"]["properties"][&name] = json!({ "type": "string", "x-mcp-header": format!("N{n}") });
        input[&name] = json!("x");
    }
    desk.upstream.serve_unless(move |request| {
        let revision = &request.json()["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
        Some(match request.header("mcp-method").filter(|_| revision == "2026-07-28") {
            None => StatusCode::BAD_REQUEST.into_response(),
            Some("server/discover") => respond(request, json!({ "supportedVersions": ["2026-07-28"] })),
            Some("tools/list") => respond(request, json!({ "tools": [look] })),
            Some(_) => respond(request, json!({ "resultType": "complete", "content": said("found")["content"] })),
        })
    });
    desk.connect(json!({ "trustHints": true })).await;
    assert_eq!(desk.mcp.call("up__s_k", input).await.value(), "found");
    let sent = desk.upstream.calls().pop().unwrap();
    assert_eq!([sent.header("mcp-name"), sent.header("mcp-param-region")], ["=?base64?c8O4aw==?=", "north"].map(Some));
    let is_sent = |n: &usize| sent.header(&format!("mcp-param-n{n}")).is_some();
    assert_eq!((is_sent(&0), (1..=40).filter(is_sent).count()), (false, 31));
}

#[tokio::test]
async fn a_refused_key_shows_and_a_new_one_brings_the_tools() {
    let desk = Desk::open().await;
    let is_wrong = |request: &Recorded| request.header("authorization") != Some("Bearer the-right-key");
    desk.upstream.serve_unless(move |request| is_wrong(request).then(|| StatusCode::UNAUTHORIZED.into_response()));
    let body = json!({ "vendor": "up", "mcpUrl": desk.upstream.url(), "scheme": "bearer", "secrets": { "token": "a-wrong-key" } });
    let path = format!("/connections/{}", desk.server.connection_with(body).await.id);
    eventually("the refusal", async || (desk.server.get(&path).await.ok()["health"] == "rejected").then_some(())).await;
    desk.server.patch(&path, json!({ "secrets": { "token": "the-right-key" } })).await.ok();
    eventually("the tools", async || (desk.server.list("/tools").await.len() == 2).then_some(())).await;

    let stranger = desk.server.invite("other@example.com").await;
    assert_eq!(stranger.get(&format!("{path}/tools")).await.status, 404);
    assert_eq!(stranger.post(&format!("{path}/trust"), json!({})).await.status, 404);
    desk.server.post(&format!("{path}/revoke"), json!({})).await.ok();
    desk.call("up__look").await.failed("connection_revoked");
}

#[tokio::test]
async fn the_command_line_connects_lists_and_trusts() {
    let desk = Desk::open().await;
    let graft = async |arguments: &str| {
        let mut command = tokio::process::Command::from(desk.server.command());
        command.env("GRAFT_URL", &desk.server.url).env("GRAFT_TOKEN", &desk.server.token);
        let output = command.arg("connection").args(arguments.split(' ')).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(graft(&format!("create up {} --mcp", desk.upstream.url())).await.contains(&desk.upstream.url()));
    assert!(!graft("show up").await.contains("read-only marks"));
    graft("test up").await;
    assert!(graft("tools up").await.contains("--trust lets it run unasked"));
    graft("tools up --trust").await;
    desk.call("up__look").await.value();
    graft("edit up --trust-hints=false").await;
    desk.call("up__look").await.awaiting();
}
