//! Which account a call goes to, and how the agent is told.

use super::*;

impl Owner {
    async fn listed(&self, name: &str) -> Value {
        self.mcp.tools().await.into_iter().find(|tool| tool["name"] == name).unwrap()
    }
}

#[tokio::test]
async fn one_account_is_never_named_and_two_always_are() {
    let owner = Owner::start().await;
    assert!(!owner.listed(LIST).await.to_string().contains("connectionId"));
    assert_eq!(owner.call(LIST).await.note, None);

    let work = owner.account("Work").await;
    let listed = owner.listed(LIST).await;
    assert_says(&listed["description"], r#"Account: "Home""#);
    let choice = &listed["inputSchema"]["properties"]["connectionId"];
    assert_eq!(choice["enum"], json!([owner.home.id, work.id]));
    assert_says(&choice["description"], &format!(r#"{} is "Work""#, work.id));
    let hit = owner.mcp.call("find_tool", json!({ "query": "list" })).await.value()["tools"][0].take();
    assert_eq!((&hit["account"], &hit["accounts"][1]), (&named(&owner.home, "Home"), &named(&work, "Work")));

    assert_says(&json!(owner.call(LIST).await.note), r#"Account: "Home""#);
    owner.assert_last_used(&owner.home);
    let on_work = json!({ "connectionId": work.id });
    assert_says(&json!(owner.mcp.call(LIST, on_work.clone()).await.note), r#"Account: "Work""#);
    owner.assert_last_used(&work);
    owner.vendor.reply("GET", "/orders", 500, json!({}));
    assert_eq!(owner.mcp.call(LIST, on_work).await.json["account"], named(&work, "Work"));
}

#[tokio::test]
async fn a_write_names_its_account_from_its_ask_to_its_result_and_a_yes_stays_with_it() {
    let owner = Owner::start().await;
    let work = owner.account("Work").await;
    let waiting = owner.mcp.call(ORDER, json!({ "item": "tea", "connectionId": work.id })).await;
    assert_eq!(waiting.json["account"], named(&work, "Work"));
    let ask = waiting.awaiting().id;
    assert_eq!(owner.call("list_pending").await.value()["items"][0]["account"], named(&work, "Work"));
    owner.server.answer(&ask, true).await;
    assert_says(&json!(owner.collect(&ask).await.note), r#"Account: "Work""#);
    owner.assert_last_used(&work);
    assert_eq!(owner.vendor.writes()[0].json(), json!({ "item": "tea" }));

    let ask = owner.call(ORDER).await.awaiting().id;
    owner.server.answer(&ask, false).await;
    assert_eq!(owner.call(ORDER).await.declined()["account"], named(&owner.home, "Home"));
    assert_eq!(owner.vendor.writes().len(), 1);
}

#[tokio::test]
async fn an_account_that_is_named_wrongly_never_runs_on_another() {
    let owner = Owner::start().await;
    let work = owner.account("Work").await;
    let run = async |arguments| owner.mcp.call("run_tool", with(json!({ "tool": LIST }), arguments)).await;
    run(json!({ "input": { "connection_id": work.id } })).await.value();
    owner.assert_last_used(&work);
    run(json!({ "input": { "connectionId": work.id }, "connectionId": owner.home.id })).await.failed("input_invalid");
    owner.mcp.call(LIST, json!({ "connectionId": "Work" })).await.failed("input_invalid");

    // The agent's list of tools is out of date.
    owner.server.delete(&format!("/connections/{}", work.id)).await.ok();
    owner.mcp.call(LIST, json!({ "connectionId": work.id })).await.failed("connection_not_in_scope");
    assert_eq!(owner.vendor.requests().len(), 1);
}

#[tokio::test]
async fn a_tool_keeps_a_field_of_its_own_that_is_called_connection_id() {
    let owner = Owner::start().await;
    let work = owner.account("Work").await;
    let tool = json!({
        "vendor": "acme", "name": "order", "description": "Orders.", "connectionId": owner.home.id,
        "inputSchema": { "type": "object", "properties": { "connectionId": { "type": "string" } } },
        "files": [{ "path": "index.ts", "content": module("POST", "/orders") }],
    });
    owner.server.post("/tools", tool).await.ok();
    owner.say_yes(&owner.agent).await;
    assert_says(&owner.listed(ORDER).await["description"], "run_tool's connectionId");
    owner.mcp.call(ORDER, json!({ "connectionId": work.id })).await.value();
    owner.assert_last_used(&owner.home);
    assert_eq!(owner.vendor.writes()[0].json(), json!({ "connectionId": work.id }));
}

#[tokio::test]
async fn a_tool_falls_back_to_the_only_usable_account_and_never_guesses_among_several() {
    let owner = Owner::start().await;
    owner.say_yes(&owner.agent).await;
    let work = owner.account("Work").await;
    let club = owner.account("Club").await;
    let set_scope =
        async |scope| owner.server.patch(&format!("/agents/{}", owner.agent.id), json!({ "scope": scope })).await.ok();

    set_scope(json!([work.id])).await;
    assert_says(&json!(owner.call(LIST).await.note), r#"Account: "Work""#);
    owner.assert_last_used(&work);
    let approvals = owner.server.list(&format!("/agents/{}/approvals", owner.agent.id)).await;
    assert_says(&json!(approvals[0]["nextCall"].to_string()), "asks");
    let ask = owner.call(ORDER).await.awaiting().id;
    assert_eq!(owner.read("asks", &ask).await["connectionId"], work.id);

    set_scope(json!("all")).await;
    owner.revoke(&owner.home).await;
    let failure = owner.call(LIST).await.failed("connection_revoked");
    assert_eq!(failure["accounts"], json!([named(&work, "Work"), named(&club, "Club")]));
    assert_says(&failure["message"], r#""Club""#);
    assert_eq!(owner.listed(LIST).await["inputSchema"]["required"], json!(["connectionId"]));

    owner.revoke(&work).await;
    owner.call(LIST).await.value();
    owner.assert_last_used(&club);
    owner.mcp.call(LIST, json!({ "connectionId": work.id })).await.failed("connection_revoked");
}

#[tokio::test]
async fn a_call_that_waits_is_not_sent_to_another_account_when_its_own_is_revoked() {
    let owner = Owner::on(Server::builder().waiting()).await;
    let work = owner.account("Work").await;
    let yes = json!({ "connectionId": work.id });
    owner.server.put(&format!("/agents/{}/approvals/{ORDER}", owner.agent.id), yes).await.ok();
    let mut call = owner.mcp.start(ORDER, json!({}));
    owner.server.next_ask().await;
    owner.revoke(&owner.home).await;
    call.outcome().await.failed("connection_revoked");
    assert!(owner.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_moved_tool_runs_on_its_new_account_and_asks_there() {
    let owner = Owner::start().await;
    owner.say_yes(&owner.agent).await;
    let work = owner.account("Work").await;
    let path = format!("/tools/{ORDER}");
    let other_vendor = owner.server.connection("depot", &owner.vendor.url).await;
    owner.server.patch(&path, json!({ "connectionId": other_vendor.id })).await.problem(422);
    owner.server.patch(&path, json!({ "connectionId": work.id, "version": 9 })).await.problem(404);
    assert_eq!(owner.read("tools", ORDER).await["connectionId"], owner.home.id);

    assert_eq!(owner.server.patch(&path, json!({ "connectionId": work.id })).await.ok()["connectionId"], work.id);
    let ask = owner.call(ORDER).await.awaiting().id;
    assert_eq!(owner.read("asks", &ask).await["connectionId"], work.id);
    owner.mcp.call(ORDER, json!({ "connectionId": owner.home.id })).await.value();
    owner.assert_last_used(&owner.home);

    owner.revoke(&owner.home).await;
    owner.server.patch(&path, json!({ "connectionId": owner.home.id })).await.problem(409);
}
