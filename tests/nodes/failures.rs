//! A node dies, stops or loses its way to the database.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::cable::{Cable, State};
use super::*;

/// A cluster whose node `b` reaches the database by a cable.
pub(super) async fn with_cable(settings: ServerBuilder) -> (Cluster, Cable) {
    let settings = settings.postgres();
    let command = settings.command();
    let database = command.get_envs().find(|(name, _)| *name == "GRAFT_DATABASE_URL").and_then(|(_, url)| url);
    let cable = Cable::to(database.unwrap().to_str().unwrap()).await;
    (Cluster::of(settings.clone(), settings.env("GRAFT_DATABASE_URL", &cable.url)).await, cable)
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_dead_nodes_card_can_be_answered_and_its_input_run() {
    let mut cluster = Cluster::start(Server::builder()).await;
    let mcp = cluster.agent.connect_with_forms().await;
    let mut call = on(&cluster.a, &mcp).start(CREATE, json!({ "n": 1 }));
    let card = call.card().await;
    let ask = cluster.b.next_ask().await;
    cluster.a.kill();
    assert_eq!(call.next().await, None);

    mcp.press(&card, "accept").await;
    cluster.vendor.request_to("/orders").await;
    mcp.call("run_tool", json!({ "pendingActionId": ask })).await.value();
    assert_eq!(cluster.vendor.writes()[0].json(), json!({ "n": 1 }));
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_dead_nodes_ask_expires_even_if_the_other_missed_its_opening() {
    let (mut cluster, cable) = with_cable(Server::builder().env("GRAFT_PENDING_ACTION_TTL_HOURS", 0.001)).await;
    cable.set(State::FeedCut);
    let ask = cluster.session().await.0.call(CREATE, json!({})).await.awaiting().id;
    cluster.a.kill();
    cable.set(State::Sound);

    // Only a stored expiry leaves this row.
    let row = eventually("the expiry", async || cluster.owner.list("/activity?kind=answer").await.pop()).await;
    assert_eq!((&row["askId"], &row["outcome"]), (&json!(ask), &json!("expired")));
    cluster.owner.answer_with(&ask, json!({ "allow": true })).await.problem(410);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_write_cut_off_by_a_nodes_death_is_not_passed_to_the_other() {
    let mut cluster = Cluster::start(Server::builder()).await;
    cluster.vendor.on_async("POST", "/orders", |_| std::future::pending::<()>());
    cluster.owner.put(&cluster.approval(), json!({})).await.ok();
    let mcp = cluster.agent.connect().await;
    // nginx takes turns, so each node gets one.
    let [mut first, mut second] = [1, 2].map(|n| mcp.start(CREATE, json!({ "n": n })));
    eventually("both writes", async || (cluster.vendor.writes().len() == 2).then_some(())).await;
    cluster.a.kill();

    let cut = tokio::select! { cut = first.response() => cut, cut = second.response() => cut };
    assert_eq!(cut["httpStatus"], 502);
    let rows = cluster.owner.list("/activity?kind=run").await;
    assert_eq!(rows.iter().map(|row| &row["outcome"]).collect::<Vec<_>>(), ["outcome_unknown"; 2]);
    assert_eq!(cluster.vendor.writes().len(), 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_node_that_is_stopping_finishes_its_write_while_the_other_serves() {
    let mut cluster = Cluster::start(Server::builder()).await;
    let gate = Arc::new(Semaphore::new(0));
    let held = Arc::clone(&gate);
    cluster.vendor.on_async("POST", "/slow", move |_| {
        let held = Arc::clone(&held);
        async move { held.acquire().await.unwrap().forget() }
    });
    cluster.owner.tool(&cluster.connection, "slow", &module("POST", "/slow"), &[&cluster.agent]).await;
    cluster.owner.put(&format!("/agents/{}/approvals/acme__slow", cluster.agent.id), json!({})).await.ok();
    let mcp = cluster.agent.connect_with_forms().await;
    let on_a = on(&cluster.a, &mcp);
    let mut running = on_a.start("acme__slow", json!({}));
    let mut carded = on_a.start(CREATE, json!({}));
    let card = carded.card().await;
    let _ = cluster.vendor.request_to("/slow").await;

    let (status, ()) = tokio::join!(cluster.a.stop(), async {
        assert!(carded.outcome().await.awaiting().url.starts_with(&cluster.owner.url));
        mcp.press(&card, "accept").await;
        mcp.call(CREATE, json!({})).await.value();
        gate.add_permits(1);
        running.outcome().await.value();
    });
    assert!(status.success());
    assert_eq!(cluster.owner.list("/activity?kind=run&tool=acme__slow").await[0]["outcome"], "ok");
}

async fn catches_up_after(loss: State) {
    let (cluster, cable) = with_cable(Server::builder().waiting()).await;
    let (on_a, on_b) = cluster.session().await;
    let mut stream = on_b.listen().await;
    let mut call = waiting(&on_b, json!({})).await;
    cable.set(loss);
    cluster.a.answer(&cluster.a.next_ask().await, true).await;
    on_a.call("demote", json!({ "vendor": "acme", "name": "list" })).await.value();
    assert_eq!(cluster.vendor.writes().len(), 0, "the node was not to hear of the answer");

    cable.set(State::Sound);
    call.outcome().await.value();
    assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_cancel_reaches_a_node_whose_feed_is_cut() {
    let (cluster, cable) = with_cable(Server::builder().waiting()).await;
    let (on_a, on_b) = cluster.session().await;
    let call = waiting(&on_b, json!({})).await;
    cable.set(State::FeedCut);
    eventually("the feed to be lost", async || cluster.b.log().contains("change feed lost").then_some(())).await;
    on_a.cancel(&call).await;
    eventually("the ask to close", async || cluster.a.open_asks().await.is_empty().then_some(())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_node_whose_feed_was_cut_catches_up() {
    catches_up_after(State::FeedCut).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_node_whose_feed_went_silent_catches_up() {
    catches_up_after(State::FeedSilent).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_node_that_vanishes_inside_a_transaction_does_not_keep_its_lock() {
    let (mut cluster, cable) = with_cable(Server::builder()).await;
    // By the other node, so that the next commit on the cable is the answer's.
    let (on_a, _) = cluster.session().await;
    let ask = on_a.call(CREATE, json!({})).await.awaiting().id;
    cable.set(State::SilentAtCommit);
    tokio::select! {
        () = within("the commit", cable.becomes(State::Sound)) => {}
        reply = cluster.b.answer_with(&ask, json!({ "allow": false })) => panic!("it was acknowledged: {reply:?}"),
    }
    cluster.b.kill();

    within("the lock to be freed", cluster.a.answer(&ask, true)).await;
    on_a.call(CREATE, json!({})).await.value();
}
