//! An agent that would replace code on which another agent has a yes.

use super::*;
use crate::console::Session;

/// The owner, whose agent may build, and a second agent with a yes to `acme__order`.
async fn with_nightly(builder: ServerBuilder) -> (Owner, Agent, Mcp) {
    let owner = Owner::on(builder).await;
    owner.server.approve_build(&owner.agent, &owner.home).await;
    let (nightly, mcp) = owner.other_agent("Nightly").await;
    owner.say_yes(&nightly).await;
    (owner, nightly, mcp)
}

impl Owner {
    fn publication(&self, path: &str) -> Value {
        json!({
            "vendor": "acme", "name": "order", "description": "Orders <b>more</b>.", "connectionId": self.home.id,
            "inputSchema": { "type": "object" }, "files": [{ "path": "index.ts", "content": module("POST", path) }],
        })
    }

    async fn publish(&self, path: &str) -> Outcome {
        self.mcp.call("publish_tool", self.publication(path)).await
    }

    async fn version(&self) -> Value {
        self.read("tools", ORDER).await["version"].take()
    }
}

#[tokio::test]
async fn the_owner_is_asked_and_a_yes_is_for_that_code_once() {
    let (owner, nightly, nightly_mcp) = with_nightly(Server::builder()).await;
    let ask = owner.publish("/v2/orders").await.awaiting();
    assert_eq!(ask.kind, "replace");
    assert_eq!(owner.publish("/v2/orders").await.awaiting().id, ask.id);
    assert_eq!(owner.read("asks", &ask.id).await["approvedFor"], json!(["Nightly"]));
    let card = Session::of(&owner.server).await.get(&format!("/pending/{}", ask.id)).await;
    assert!(!card.says(200, &["asks to replace", "Nightly"]).html.contains("<b>more"));
    nightly_mcp.call(ORDER, json!({})).await.value();

    owner.server.answer(&ask.id, true).await;
    let other_code = owner.publish("/elsewhere").await.awaiting().id;
    assert_eq!(owner.version().await, 1);
    owner.publish("/v2/orders").await.value();
    assert_eq!(owner.version().await, 2);
    assert_eq!(owner.read("asks", &other_code).await["state"], "closed");
    nightly_mcp.call(ORDER, json!({})).await.awaiting();

    owner.server.patch(&format!("/tools/{ORDER}"), json!({ "version": 1 })).await.ok();
    owner.say_yes(&nightly).await;
    let again = owner.publish("/v2/orders").await.awaiting().id;
    owner.server.delete(&format!("/tools/{ORDER}")).await.ok();
    assert_eq!(owner.read("asks", &again).await["settlement"]["note"], "The tool was deleted.");
}

#[tokio::test]
async fn a_waiting_publish_ends_with_the_answer() {
    let (owner, _, nightly_mcp) = with_nightly(Server::builder().waiting()).await;
    let mut call = owner.mcp.start("publish_tool", owner.publication("/v2/orders"));
    let no = json!({ "allow": false, "note": "Use a new name." });
    owner.server.answer_with(&owner.server.next_ask().await, no).await.ok();
    assert_eq!(call.outcome().await.declined()["note"], "Use a new name.");
    nightly_mcp.call(ORDER, json!({})).await.value();

    let mut call = owner.mcp.start("publish_tool", owner.publication("/v2/orders"));
    owner.server.answer(&owner.server.next_ask().await, true).await;
    call.outcome().await.value();
    assert_eq!(owner.version().await, 2);
}

#[tokio::test]
async fn nobody_is_asked_for_the_owners_publish_or_for_an_agents_own_or_ended_yes() {
    let (owner, nightly, _) = with_nightly(Server::builder()).await;
    owner.server.post("/tools", owner.publication("/by-the-owner")).await.ok();
    owner.say_yes(&owner.agent).await;
    owner.publish("/own-yes").await.value();
    owner.say_yes(&nightly).await;
    owner.server.post(&format!("/agents/{}/revoke", nightly.id), json!({})).await.ok();
    owner.publish("/revoked-agents-yes").await.value();
    assert_eq!(owner.version().await, 4);
}

#[tokio::test]
async fn an_import_asks_too_and_goes_on_with_the_other_operations() {
    let (owner, nightly, _) = with_nightly(Server::builder()).await;
    let document = |path: &str| {
        let operation = |id| json!({ "post": { "operationId": id, "responses": {} } });
        json!({ "openapi": "3.0.0", "paths": { path: operation("order"), "/notes": operation("note") } })
    };
    owner.server.delete("/tools/acme__order").await.ok();
    let first =
        json!({ "connectionId": owner.home.id, "document": document("/v1").to_string(), "operations": ["order"] });
    owner.server.post("/imports", first).await.ok();
    owner.say_yes(&nightly).await;

    owner.vendor.reply("GET", "/openapi.json", 200, document("/v2"));
    let import = json!({ "connectionId": owner.home.id, "url": "/openapi.json", "operations": ["order", "note"] });
    let imported = owner.mcp.call("import_openapi", import.clone()).await.value();
    assert_eq!(imported["tools"][0]["tool"], "acme__note");
    assert_says(&imported["skipped"][0]["reason"], "asks to replace acme__order");
    assert_eq!(owner.version().await, 2);

    owner.server.answer(&owner.server.next_ask().await, true).await;
    owner.mcp.call("import_openapi", import).await.value();
    assert_eq!(owner.version().await, 3);
}
