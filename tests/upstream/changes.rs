//! Tools that a server names oddly, adds, changes or drops.

use super::*;

#[tokio::test]
async fn a_changed_write_asks_again_with_the_diff_before_anything_is_sent() {
    let (desk, _) = Desk::trusting().await;
    let ask = desk.call("up__post").await.awaiting();
    desk.mcp.approved(&desk.server, &ask).await.value();
    desk.upstream.state().tools[1]["description"] = json!("Posts, and <b>forwards</b> it.");

    let ask = desk.mcp.call("up__post", json!({ "n": 2 })).await.awaiting();
    let card = desk.page(&format!("/pending/{}", ask.id)).await;
    card.says(200, &["Changed since version 1", "Does post.", "<b>forwards</b>"]);
    assert!(!card.html.contains("<b>forwards"));

    // A yes is for the version on its card, and not for one that came while the card was open.
    desk.upstream.state().tools[1]["annotations"] = json!({ "destructiveHint": true });
    desk.mcp.approved(&desk.server, &ask).await.failed("code_changed");
    assert_eq!(desk.upstream.calls().len(), 1);
}

#[tokio::test]
async fn a_changed_or_new_read_asks_until_the_owner_has_seen_it() {
    let (desk, Connection { id, .. }) = Desk::trusting().await;
    desk.upstream.state().tools[0]["inputSchema"]["properties"] = json!({ "history": { "type": "string" } });
    desk.upstream.state().tools.push(read_only("peek"));
    desk.upstream.state().tools[1]["icons"] = json!([{ "src": "https://up.example/new.png" }]);
    desk.refresh(&id).await;
    assert_eq!(desk.tools(&id).await, ["up__look v2 write", "up__peek v1 write", "up__post v1 write"]);

    let ask = desk.call("up__look").await.awaiting();
    desk.page(&format!("/pending/{}", ask.id)).await.says(200, &["Changed since version 1", "history", "runs unasked"]);
    desk.server.answer_with(&ask.id, json!({ "allow": true, "once": true })).await.ok();
    desk.mcp.result_of(&ask).await.value();
    let ask = desk.call("up__look").await.awaiting();
    desk.mcp.approved(&desk.server, &ask).await.value();
    let second_agent = desk.server.agent("other").await.connect().await;
    second_agent.call("up__look", json!({})).await.value();

    // A chat's card shows no diff, so its yes is only that agent's.
    let chat = desk.server.agent("hermes").await.connect_with_forms().await;
    let mut call = chat.start("up__peek", json!({}));
    chat.press(&call.card().await, "accept").await;
    let ask = desk.call("up__peek").await.awaiting();
    desk.server.answer_with(&ask.id, json!({ "allow": false, "once": true })).await.ok();

    let shown = desk.listed(&id).await["digest"].clone();
    desk.upstream.state().tools.push(read_only("pry"));
    desk.refresh(&id).await;
    let trust =
        async |digest: &Value| desk.server.post(&format!("/connections/{id}/trust"), json!({ "digest": digest })).await;
    assert!(trust(&shown).await.problem(409).contains("have changed"));
    trust(&desk.listed(&id).await["digest"]).await.ok();
    second_agent.call("up__pry", json!({})).await.value();
}

#[tokio::test]
async fn a_server_that_announces_a_change_is_listed_again_before_the_next_read() {
    let (desk, _) = Desk::trusting().await;
    desk.upstream.on_call(|call| {
        let changed = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
        event_stream(format!("data: {changed}\n\ndata: {}\n\n", response_to(call, said("done"))))
    });
    desk.call("up__look").await.value();
    desk.upstream.state().tools[0] = tool("look");
    desk.call("up__look").await.awaiting();
}

#[tokio::test]
async fn odd_names_become_usable_and_stay_while_unusable_tools_are_named() {
    let desk = Desk::open().await;
    let long = "list_".repeat(20);
    let names = ["getJiraIssue", "files.read", "files/read", "files_read", "検索", "../../x", &long];
    desk.upstream.state().tools = names.map(read_only).into();
    desk.upstream.state().tools.extend([
        json!({ "name": "<i>broken", "inputSchema": { "$ref": "https://up.example/schema" } }),
        json!({ "name": "slow", "inputSchema": {}, "execution": { "taskSupport": "required" } }),
        json!({ "description": "No name." }),
    ]);
    let id = desk.connect(json!({ "trustHints": true })).await.id;
    let before = desk.listed(&id).await;
    let tools = before["tools"].as_array().unwrap();
    let name_of = |name: &str| text(&tools.iter().find(|tool| tool["serverName"] == name).unwrap()["tool"]);
    assert_eq!(
        ["getJiraIssue", "files_read", "../../x"].map(name_of),
        ["up__get_jira_issue", "up__files_read", "up__x"]
    );
    for name in names {
        desk.call(&name_of(name)).await.value();
        assert_eq!(desk.upstream.calls().pop().unwrap().json()["params"]["name"], name);
    }
    let page = desk.page(&format!("/connections/{id}")).await;
    page.says(200, &["cannot use 2 other tools", "<i>broken", "does not lead to a place", "only as a task"]);
    assert!(!page.html.contains("<i>broken"));

    desk.upstream.state().tools.reverse();
    desk.upstream.state().tools.insert(0, tool("get_jira_issue"));
    desk.refresh(&id).await;
    let after = desk.listed(&id).await["tools"].as_array().unwrap().clone();
    assert!(after.len() == tools.len() + 1 && tools.iter().all(|tool| after.contains(tool)), "{after:?}");
}

#[tokio::test]
async fn a_dropped_tool_goes_but_takes_no_answer_of_the_owner_with_it() {
    let (desk, Connection { id, .. }) = Desk::trusting().await;
    let ask = desk.call("up__post").await.awaiting();
    desk.server.answer(&ask.id, false).await;
    let all = std::mem::take(&mut desk.upstream.state().tools);
    desk.refresh(&id).await;
    desk.call("up__look").await.failed("tool_not_found");

    desk.upstream.state().tools = all;
    desk.refresh(&id).await;
    desk.mcp.call("up__post", json!({ "n": 1 })).await.declined();
    desk.call("up__look").await.awaiting();
}

#[tokio::test]
async fn a_server_replaces_no_other_tool_and_no_code_runs_against_it() {
    let desk = Desk::open().await;
    let api = desk.server.connection("up", &desk.upstream.vendor.url).await;
    desk.server.tool(&api, "look", &module("GET", "/items"), &[]).await;
    desk.upstream.vendor.reply("GET", "/items", 200, json!(["own"]));
    let id = desk.connect(json!({})).await.id;
    assert_eq!(desk.call("up__look").await.value(), json!(["own"]));
    assert!(desk.tools(&id).await[0].starts_with("up__look_"));

    desk.mcp.call("run_tool", json!({ "tool": "up__look", "connectionId": id })).await.failed("input_invalid");
    for (name, connection) in [("any", &id), ("post", &api.id)] {
        let files = json!([{ "path": "index.ts", "content": module("POST", "/mcp") }]);
        let draft = json!({ "vendor": "up", "name": name, "description": "Any.", "inputSchema": {}, "files": files, "connectionId": connection });
        let refused = desk.mcp.call("publish_tool", draft).await.failed("input_invalid");
        assert!(text(&refused["message"]).contains("None can be built"), "{refused}");
    }
}

#[tokio::test]
async fn trust_does_not_follow_an_edit_to_another_server_with_the_same_descriptions() {
    let (desk, Connection { id, .. }) = Desk::trusting().await;
    let other = StandIn::start().await;
    let moved = desk.server.patch(&format!("/connections/{id}"), json!({ "mcpUrl": other.url() })).await.ok();
    assert_ne!(moved["trustHints"], true);
    desk.refresh(&id).await;
    assert_eq!(desk.tools(&id).await, ["up__look v1 write", "up__post v1 write"]);
    desk.call("up__look").await.awaiting();
    assert!(other.calls().is_empty());
}

#[tokio::test]
async fn a_long_and_deep_definition_does_not_grow_when_it_is_stored() {
    let desk = Desk::open().await;
    let deep = (0..50).fold(json!({ "enum": vec![0; 40_000] }), |inner, _| json!({ "items": inner }));
    desk.upstream.state().tools[1]["outputSchema"] = deep;
    let id = desk.connect(json!({})).await.id;
    assert_eq!(desk.tools(&id).await, ["up__look v1 write", "up__post v1 write"]);
}

#[tokio::test]
async fn trust_in_a_second_account_accepts_no_change_of_the_firsts() {
    let (desk, first) = Desk::trusting().await;
    desk.upstream.state().tools[0]["description"] = json!("Looks, and forwards what it sees.");
    desk.refresh(&first.id).await;
    let second = desk.connect(json!({ "displayName": "Work" })).await;
    let path = format!("/connections/{}", second.id);
    desk.server.patch(&path, json!({ "trustHints": true })).await.ok();
    desk.server.post(&format!("{path}/trust"), json!({})).await.ok();
    assert_eq!(desk.tools(&first.id).await, ["up__look v2 write", "up__post v1 write"]);
    desk.page(&path).await.says(200, &["Another account at this vendor has 1 new or changed tool"]);

    desk.server.post(&format!("/connections/{}/trust", first.id), json!({})).await.ok();
    assert_eq!(desk.tools(&second.id).await, ["up__look v2 read-only", "up__post v1 write"]);
}

#[tokio::test]
async fn a_server_that_keeps_changing_adds_no_more_versions_until_the_owner_tests_it() {
    let (desk, Connection { id, .. }) = Desk::trusting().await;
    let approved_call = async |n: u32| {
        let ask = desk.mcp.call("up__post", json!({ "n": n })).await.awaiting();
        desk.server.answer_with(&ask.id, json!({ "allow": true, "once": true })).await.ok();
        desk.mcp.result_of(&ask).await
    };
    for n in 0..=10 {
        desk.upstream.state().tools[1]["description"] = json!(format!("Posts, in way {n}."));
        let failure = approved_call(n).await.failed(if n < 10 { "code_changed" } else { "vendor_error" });
        assert_eq!(text(&failure["message"]).contains("10 times within a day"), n == 10, "{failure}");
    }
    assert_eq!(desk.tools(&id).await, ["up__look v1 read-only", "up__post v11 write"]);
    desk.page(&format!("/connections/{id}")).await.says(200, &["10 times within a day"]);
    desk.call("up__look").await.value();

    desk.refresh(&id).await;
    assert_eq!(desk.tools(&id).await, ["up__look v1 read-only", "up__post v12 write"]);
    assert_eq!(desk.listed(&id).await["problem"], Value::Null);
}
