//! Editing a connection: what it voids, and what it leaves alone.

use super::*;

#[tokio::test]
async fn a_host_that_takes_anothers_place_voids_the_yeses() {
    let owner = Owner::start().await;
    let files = Vendor::start().await;
    let other = Vendor::start().await;
    let has_yes = async || {
        let approvals = owner.server.list(&format!("/agents/{}/approvals", owner.agent.id)).await;
        approvals[0]["yeses"] != json!([])
    };
    for (edit, keeps_yes) in [
        (json!({ "displayName": "Shop" }), true),
        (json!({ "secrets": { "token": new_key() } }), true),
        (json!({ "hosts": [files.url] }), true),
        (json!({ "hosts": [other.url] }), false),
        (json!({ "hosts": [] }), true),
        (json!({ "primaryHost": format!("{}/another-tenant", owner.vendor.url) }), false),
        (json!({ "primaryHost": other.url }), false),
    ] {
        owner.say_yes(&owner.agent).await;
        owner.edit(&owner.home, edit.clone()).await.ok();
        assert_eq!(has_yes().await, keeps_yes, "{edit}");
    }
    owner.call(ORDER).await.awaiting();
    assert!(other.writes().is_empty());
}

#[tokio::test]
async fn an_open_ask_takes_the_new_names_and_stays_open() {
    let owner = Owner::start().await;
    let ask = owner.call(ORDER).await.awaiting().id;
    owner.edit(&owner.home, json!({ "displayName": "Work" })).await.ok();
    owner.server.patch(&format!("/agents/{}", owner.agent.id), json!({ "name": "Clerk" })).await.ok();
    let card = owner.server.answer(&ask, true).await;
    assert_eq!([&card["agentName"], &card["connection"]["displayName"]], ["Clerk", "Work"]);
    owner.collect(&ask).await.value();
}
