//! Who gets the connection of a `connect` card, and which proposals raise one.

use super::*;

impl Owner {
    async fn propose(&self, changes: Value) -> Outcome {
        let proposal = json!({ "vendor": "diary", "primaryHost": self.vendor.url, "scheme": "bearer" });
        self.mcp.call("request_connection", with(proposal, changes)).await
    }

    async fn accept(&self, ask: &str, choices: Value) -> Value {
        let yes = json!({ "allow": true, "secrets": { "token": new_key() } });
        self.server.answer_with(ask, with(yes, choices)).await.ok()
    }
}

async fn has(mcp: &Mcp, connection: &Value) -> bool {
    let found = mcp.call("find_tool", json!({ "query": "anything" })).await.value();
    found["connections"].as_array().unwrap().iter().any(|it| it["connectionId"] == *connection)
}

#[tokio::test]
async fn a_new_connection_goes_to_its_agent_and_to_those_that_the_owner_ticks() {
    let owner = Owner::start().await;
    let (nightly, nightly_mcp) = owner.other_agent("Nightly").await;
    let (ticked, ticked_mcp) = owner.other_agent("Ticked").await;
    let narrow = owner.server.agent_with(json!({ "name": "Narrow", "scope": [] })).await;
    let ask = owner.propose(json!({})).await.awaiting().id;
    let stranger = json!({ "allow": true, "shareWith": [owner.home.id], "secrets": { "token": new_key() } });
    owner.server.answer_with(&ask, stranger).await.problem(422);

    let diary = owner.accept(&ask, json!({ "shareWith": [ticked.id, narrow.id] })).await["connectionId"].take();
    assert!(has(&owner.mcp, &diary).await && has(&ticked_mcp, &diary).await);
    assert!(has(&narrow.connect().await, &diary).await && !has(&nightly_mcp, &diary).await);
    assert_eq!(owner.read("agents", &nightly.id).await["scope"], json!({ "allBut": [diary] }));

    // The other agent still gets what the owner adds, and can ask for the rest.
    assert!(has(&nightly_mcp, &json!(owner.account("Work").await.id)).await);
    let proposal = json!({ "vendor": "diary", "primaryHost": owner.vendor.url, "scheme": "bearer" });
    let ask = nightly_mcp.call("request_connection", proposal).await.awaiting();
    assert_eq!(ask.kind, "scope");
    owner.server.answer(&ask.id, true).await;
    assert_eq!(owner.read("agents", &nightly.id).await["scope"], "all");
}

#[tokio::test]
async fn a_new_name_gets_a_card_that_offers_the_like_connection() {
    let owner = Owner::start().await;
    let (_, nightly) = owner.other_agent("Nightly").await;
    let proposal = json!({ "vendor": "acme", "displayName": "Acme at work" });
    let ask = owner.propose(proposal.clone()).await.awaiting();
    assert_eq!(ask.kind, "connect");
    assert_eq!(owner.read("asks", &ask.id).await["likeConnections"][0]["id"], owner.home.id);

    let unlike = owner.server.connection("depot", &format!("{}/depot", owner.vendor.url)).await;
    owner.server.answer_with(&ask.id, json!({ "allow": true, "connectionId": unlike.id })).await.problem(422);
    let both = json!({ "allow": true, "connectionId": owner.home.id, "secrets": { "token": new_key() } });
    owner.server.answer_with(&ask.id, both).await.problem(422);
    let answered =
        owner.server.answer_with(&ask.id, json!({ "allow": true, "connectionId": owner.home.id })).await.ok();
    assert_eq!(answered["reused"], true);

    for _ in 0..2 {
        assert_eq!(owner.propose(proposal.clone()).await.value()["connectionId"], owner.home.id);
    }
    assert_eq!(owner.server.list("/connections").await.len(), 2);
    assert!(has(&nightly, &json!(owner.home.id)).await);
}

#[tokio::test]
async fn a_proposal_that_the_owner_edited_raises_no_second_card() {
    let owner = Owner::start().await;
    let elsewhere = Vendor::start().await;
    let proposal = json!({ "displayName": "My diary" });
    let ask = owner.propose(proposal.clone()).await.awaiting().id;
    let edits = json!({ "vendor": "journal", "displayName": "Journal", "primaryHost": elsewhere.url });
    let made = owner.accept(&ask, json!({ "proposal": edits })).await["connectionId"].take();
    for _ in 0..3 {
        assert_eq!(owner.propose(proposal.clone()).await.value()["connectionId"], made);
    }
    owner.server.delete(&format!("/connections/{}", text(&made))).await.ok();
    assert_eq!(owner.propose(proposal).await.awaiting().kind, "connect");
}

#[tokio::test]
async fn a_proposal_with_a_key_is_not_answered_by_a_keyless_connection() {
    let owner = Owner::start().await;
    let keyless = json!({ "vendor": "diary", "primaryHost": owner.vendor.url, "scheme": "none" });
    let keyless = owner.server.connection_with(keyless).await;
    let ask = owner.propose(json!({})).await.awaiting();
    assert_eq!(ask.kind, "connect");
    let made = owner.accept(&ask.id, json!({})).await["connectionId"].take();
    assert_ne!(made, keyless.id);
    assert_eq!(owner.propose(json!({})).await.value()["connectionId"], made);
}
