//! What is said to one node holds on the other.

use reqwest::Method;

use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn an_answer_on_one_node_releases_the_call_on_the_other_and_knows_that_it_waits() {
    let cluster = Cluster::start(Server::builder().waiting()).await;
    let (on_a, on_b) = cluster.session().await;
    let mut call = waiting(&on_a, json!({})).await;
    let ask = cluster.b.answer(&cluster.b.next_ask().await, true).await;
    call.outcome().await.value();
    assert_eq!(ask["settlement"]["callWaiting"], true, "{ask}");

    cluster.b.delete(&cluster.approval()).await.ok();
    let mut call = waiting(&on_b, json!({})).await;
    cluster.a.answer_with(&cluster.a.next_ask().await, json!({ "allow": false, "note": "Not now." })).await.ok();
    assert_eq!(call.outcome().await.declined()["note"], "Not now.");
    assert_eq!(cluster.vendor.writes().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_retry_on_the_other_node_shares_the_ask_and_the_write() {
    let cluster = Cluster::start(Server::builder().waiting()).await;
    let (on_a, on_b) = cluster.session().await;
    // A yes, and a yes for one call.
    for (writes, ask_every_time) in [(1, false), (2, true)] {
        let (mut first, mut retry) = tokio::join!(waiting(&on_a, json!({})), waiting(&on_b, json!({})));
        let [ask] = &cluster.owner.open_asks().await[..] else { panic!("the calls share no ask") };
        cluster
            .owner
            .answer_with(&text(&ask["id"]), json!({ "allow": true, "askEveryTime": ask_every_time }))
            .await
            .ok();
        let outcomes = [first.outcome().await, retry.outcome().await];
        assert!(outcomes.iter().all(|outcome| outcome.note.as_ref().unwrap().contains("sent once")), "{outcomes:?}");
        let [first, retry] = outcomes.map(Outcome::value);
        assert_eq!(first, retry);
        assert_eq!(cluster.vendor.writes().len(), writes);
        cluster.owner.delete(&cluster.approval()).await.ok();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn of_a_yes_and_a_no_on_two_nodes_the_acknowledged_one_holds() {
    let cluster = Cluster::start(Server::builder()).await;
    let mcp = cluster.agent.connect().await;
    for _ in 0..8 {
        let ask = mcp.call(CREATE, json!({})).await.awaiting().id;
        let (yes, no) = tokio::join!(
            cluster.a.answer_with(&ask, json!({ "allow": true })),
            cluster.b.answer_with(&ask, json!({ "allow": false }))
        );
        let outcome = mcp.call(CREATE, json!({})).await;
        match (yes.status, no.status) {
            (200, 409) => outcome.value(),
            (409, 200) => outcome.declined(),
            both => panic!("the answers got {both:?}"),
        };
        cluster.owner.delete(&cluster.approval()).await.ok();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn through_nginx_a_cancel_and_a_cards_reply_reach_the_call() {
    let cluster = Cluster::start(Server::builder()).await;
    let mcp = cluster.agent.connect_with_forms().await;
    // nginx takes turns, so the request after a call lands on the other node.
    let mut call = mcp.start(CREATE, json!({ "n": 1 }));
    call.card().await;
    mcp.cancel(&call).await;
    call.outcome().await.failed("cancelled");

    let mut call = mcp.start(CREATE, json!({ "n": 2 }));
    mcp.press(&call.card().await, "accept").await;
    call.outcome().await.value();
    assert_eq!(cluster.vendor.writes().iter().map(Recorded::json).collect::<Vec<_>>(), [json!({ "n": 2 })]);
    assert!(cluster.nginx.sent_to(&cluster.a) >= 4 && cluster.nginx.sent_to(&cluster.b) >= 4);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, nginx and Hermes"]
async fn hermes_answers_its_card_through_nginx() {
    let cluster = Cluster::start(Server::builder()).await;
    let chat = Driver::hermes(&cluster.agent, "once")
        .call(CREATE, json!({ "n": 1 }))
        .call(CREATE, json!({ "n": 2 }))
        .arguments(&["--press-after", "1.2"])
        .run()
        .await;
    assert!(chat.cards.len() == 1 && chat.results.iter().all(|result| result.contains("/orders")), "{chat:?}");
    assert_eq!(cluster.vendor.writes().len(), 2);
    assert_eq!(cluster.owner.list("/asks").await[0]["settlement"]["channel"], "hermes");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn a_revoke_on_one_node_stops_a_run_on_the_other() {
    let cluster = Cluster::start(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 120)).await;
    cluster.vendor.on_async("GET", "/orders", |_| std::future::pending::<()>());
    let mut running = cluster.session().await.0.start(LIST, json!({}));
    cluster.vendor.request_to("/orders").await;
    cluster.b.post(&format!("/connections/{}/revoke", cluster.connection.id), json!({})).await.ok();
    running.outcome().await.failed("connection_revoked");
}

/// The change feed is cut, so nothing but the rows can tell the other node.
#[tokio::test]
#[ignore = "needs PostgreSQL and nginx"]
async fn what_one_node_took_back_is_gone_on_the_other_once_acknowledged() {
    let (cluster, cable) = failures::with_cable(Server::builder()).await;
    let (Cluster { a, agent, connection, vendor, .. }, (on_a, on_b)) = (&cluster, cluster.session().await);
    cable.set(cable::State::FeedCut);
    a.put(&cluster.approval(), json!({})).await.ok();
    on_b.call(CREATE, json!({})).await.value();
    a.delete(&cluster.approval()).await.ok();
    on_b.call(CREATE, json!({})).await.awaiting();

    a.patch(&format!("/agents/{}", agent.id), json!({ "scope": [] })).await.ok();
    on_b.call(LIST, json!({})).await.failed("connection_not_in_scope");
    a.patch(&format!("/agents/{}", agent.id), json!({ "scope": "all" })).await.ok();
    a.post(&format!("/connections/{}/revoke", connection.id), json!({})).await.ok();
    on_b.call(LIST, json!({})).await.failed("connection_revoked");

    let ping = async || on_b.post(json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" })).await.status();
    on_a.http(Method::DELETE).send().await.unwrap();
    assert_eq!(ping().await, 404);
    a.post(&format!("/agents/{}/revoke", agent.id), json!({})).await.ok();
    assert_eq!(ping().await, 401);
    assert_eq!(vendor.requests().len(), 1);
}
