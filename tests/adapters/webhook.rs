//! Webhooks.

use std::process::Command;

use axum::http::StatusCode;

use super::*;

#[tokio::test]
#[ignore = "needs Node and the standardwebhooks package"]
async fn the_official_library_verifies_each_notice() {
    let shop = Shop::open().await;
    let receiver = Vendor::start().await;
    let made = shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    let agent = shop.server.agent_with(json!({ "name": "Zoë \"the\" 助手" })).await;
    let ask = agent.connect().await.call("acme__create", json!({})).await.awaiting().id;
    notices(&receiver, "ask.opened", 1).await;
    shop.server.answer(&ask, true).await;
    notices(&receiver, "ask.settled", 1).await;
    for request in receiver.requests() {
        let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| (name, request.header(name)));
        let verifies = |body: &str| {
            let mut node = Command::new("node");
            node.arg(script("verify_webhook.mjs")).arg(peer("npm/mcp")).arg(text(&made["secret"]));
            let headers = Value::from_iter(headers);
            node.arg(headers.to_string()).arg(body).output().unwrap().status.success()
        };
        let body = String::from_utf8(request.body.to_vec()).unwrap();
        assert!(verifies(&body) && !verifies(&body.replace("acme", "acne")));
    }
}

#[tokio::test]
async fn a_notice_holds_the_console_url_and_no_input_and_is_sent_once_across_a_restart() {
    let mut shop = Shop::open().await;
    let receiver = Vendor::start().await;
    let topic = graft_storage::random_token("/hook-");
    let body = json!({ "url": format!(" {}{topic}\u{200b}\n", receiver.url), "agents": [shop.agent.id], "name": null });
    let made = shop.server.post("/webhooks", body).await.ok();
    shop.server.secret(&topic);
    shop.server.secret(&text(&made["secret"]));
    shop.server.agent("other").await.connect().await.call("acme__create", json!({})).await.awaiting();
    let mcp = shop.agent.connect().await;
    let ask = mcp.call("acme__create", json!({ "card": "4242 4242" })).await.awaiting().id;

    let notice = notices(&receiver, "ask.opened", 1).await.remove(0);
    assert_eq!(
        (&notice.path, &notice.json()["data"]["url"]),
        (&topic, &json!(format!("{}/pending/{ask}", shop.server.url)))
    );
    assert!(!notice.json().to_string().contains("4242 4242"));
    let delivered =
        async || (shop.server.list("/channels").await[0]["lastDelivery"]["delivered"] == true).then_some(());
    eventually("the delivery to be stored", delivered).await;
    shop.server.restart().await;
    let later = mcp.call("acme__delete", json!({})).await.awaiting().id;
    let opened = notices(&receiver, "ask.opened", 2).await;
    assert_eq!(opened.iter().map(|notice| text(&notice.json()["data"]["id"])).collect::<Vec<_>>(), [ask, later]);
}

#[tokio::test]
async fn a_notice_that_failed_is_taken_up_after_a_restart() {
    let mut shop = Shop::open().await;
    let receiver = Vendor::start().await;
    receiver.reply("POST", "/", 503, json!({}));
    shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    shop.agent.connect().await.call("acme__create", json!({})).await.awaiting();
    notices(&receiver, "ask.opened", 1).await;
    shop.server.stop().await;
    let before = receiver.requests().len();
    shop.server.restart().await;
    notices(&receiver, "ask.opened", before + 1).await;
}

#[tokio::test]
async fn a_stop_lets_a_notice_that_is_under_way_finish() {
    let mut shop = Shop::open().await;
    let receiver = Vendor::start().await;
    receiver.on_async("POST", "/", |_| tokio::time::sleep(std::time::Duration::from_secs(1)));
    shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    shop.agent.connect().await.call("acme__create", json!({})).await.awaiting();
    notices(&receiver, "ask.opened", 1).await;
    shop.server.stop().await;
    shop.server.restart().await;
    assert_eq!(shop.server.list("/channels").await[0]["lastDelivery"]["delivered"], true);
    assert_eq!(receiver.requests().len(), 1);
}

#[tokio::test]
async fn a_failure_that_may_pass_is_retried_with_the_same_id_and_a_refusal_is_not() {
    let shop = Shop::open().await;
    let receiver = Vendor::start().await;
    for (path, status) in [("/busy", 503), ("/gone", 410)] {
        receiver.reply("POST", path, status, json!({}));
        shop.server.post("/webhooks", json!({ "url": format!("{}{path}", receiver.url) })).await.ok();
    }
    shop.agent.connect().await.call("acme__create", json!({})).await.awaiting();
    let (gone, busy): (Vec<_>, Vec<_>) =
        notices(&receiver, "ask.opened", 4).await.into_iter().partition(|it| it.path == "/gone");
    assert_eq!(gone.len(), 1);
    assert!(busy.iter().all(|again| again.header("webhook-id") == busy[0].header("webhook-id")));
    assert_eq!(shop.server.list("/channels").await[1]["lastDelivery"]["message"], "The receiver answered 410.");
}

#[tokio::test]
async fn ntfy_gets_text_a_click_url_and_its_token() {
    let shop = Shop::open().await;
    let ntfy = Vendor::start().await;
    let body = json!({ "url": format!("{}/my-topic", ntfy.url), "format": "ntfy", "token": "tk_0123456789abcdef\n" });
    let made = shop.server.post("/webhooks", body).await.ok();
    assert_eq!((&made["secret"], &made["origin"]), (&Value::Null, &json!(ntfy.url)));
    let ask = shop.agent.connect().await.call("acme__delete", json!({})).await.awaiting().id;
    let push = ntfy.request_to("/my-topic").await;
    let url = format!("{}/pending/{ask}", shop.server.url);
    assert_eq!((push.header("click"), push.header("tags")), (Some(url.as_str()), Some("warning")));
    assert_eq!(push.header("authorization"), Some("Bearer tk_0123456789abcdef"));
    assert!(push.body.starts_with(b"hermes asks to run acme__delete (DESTRUCTIVE"));

    shop.server.answer(&ask, false).await;
    assert_eq!(
        shop.server.post(&format!("/webhooks/{}/test", text(&made["id"])), json!({})).await.ok()["delivered"],
        true
    );
    assert_eq!(
        ntfy.requests().iter().map(|it| it.header("title").unwrap()).collect::<Vec<_>>(),
        ["Graft needs your answer", "A test from Graft"]
    );
}

#[tokio::test]
async fn ntfy_rings_once_for_a_card_and_a_standard_webhook_gets_each_call() {
    let shop = Shop::open().await;
    let receiver = Vendor::start().await;
    let ntfy = Vendor::start().await;
    shop.server.tool(&shop.connection, "sweep", SWEEP, &[&shop.agent]).await;
    shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    shop.server.post("/webhooks", json!({ "url": format!("{}/topic", ntfy.url), "format": "ntfy" })).await.ok();
    let mcp = shop.agent.connect().await;
    let mut asks = Vec::new();
    for n in 0..5 {
        asks.push(mcp.call("acme__sweep", json!({ "n": format!("private-{n}") })).await.awaiting().id);
    }
    let notice = notices(&receiver, "ask.opened", 5).await[0].json();
    assert_eq!(notice["data"]["writeCount"], 31);
    assert!(text(&notice["data"]["text"]).ends_with("31 writes, among them: a DELETE."), "{notice}");
    assert!(!notice.to_string().contains("private"));

    // Another tool is another card, and so is the same tool once its card has been answered.
    let other_tool = mcp.call("acme__create", json!({})).await.awaiting().id;
    shop.server.answer_with(&asks[0], json!({ "allow": false, "once": true, "also": asks })).await.ok();
    let next_card = mcp.call("acme__sweep", json!({ "n": 9 })).await.awaiting().id;
    let pushes = eventually("three pushes", async || Some(ntfy.requests()).filter(|all| all.len() >= 3)).await;
    let mut rung: Vec<_> =
        pushes.iter().map(|push| push.header("click").unwrap().rsplit('/').next().unwrap()).collect();
    rung.sort_unstable();
    assert_eq!(rung, [&asks[0], &other_tool, &next_card]);
}

#[tokio::test]
async fn a_url_that_cannot_be_used_is_refused_with_the_cause() {
    let server = Server::builder().unset("GRAFT_PRIVATE_HOSTS").start().await;
    let receiver = Vendor::start().await;
    for (body, cause) in [
        (json!({ "url": receiver.url }), "GRAFT_PRIVATE_HOSTS"),
        (json!({ "url": server.url }), "Graft itself"),
        (json!({ "url": "file:///notes" }), "http(s) URL"),
        (json!({ "url": receiver.url.replace("//", "//me:word@") }), "user name"),
        (json!({ "url": receiver.url, "format": "ntfy" }), "topic"),
    ] {
        let problem = server.post("/webhooks", body).await.problem(422);
        assert!(problem.contains(cause), "{problem}");
    }
    assert!(receiver.requests().is_empty() && server.list("/channels").await.is_empty());
}

#[tokio::test]
async fn a_connection_that_needs_reconnect_is_told_of() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let receiver = Vendor::start().await;
    server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    vendor.reply("POST", "/token", 503, json!({}));
    let agent = server.agent("other").await;
    let connection = server.oauth_connection("acme", &vendor.url).await;
    vendor.reply("POST", "/token", 400, json!({ "error": "invalid_grant" }));
    server.tool(&connection, "list", &module("GET", "/orders"), &[]).await;
    assert!(agent.connect().await.call("acme__list", json!({})).await.is_error);
    let notice = notices(&receiver, "connection.needs_reconnect", 1).await[0].json();
    assert_eq!(notice["data"]["url"], format!("{}/connections/{}", server.url, connection.id));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn with_two_nodes_one_sends_each_notice_and_a_remote_on_the_other_answers() {
    let shop = Shop::on(Server::builder().postgres().waiting()).await;
    let receiver = Vendor::start().await;
    let second = shop.server.sibling().start().await;
    shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    let (mut remote, _) = connect(&second, &remote_token(&second, json!("all")).await).await;
    let mut call = shop.agent.connect().await.start("acme__create", json!({}));
    let ToAdapter::Offer(offer) = frame(&mut remote).await else { panic!("no offer") };
    notices(&receiver, "ask.opened", 1).await;
    remote.answer(offer.id, true, None).await.unwrap();
    call.outcome().await.value();
    notices(&receiver, "ask.settled", 1).await;
    // Longer than the node that lost a turn waits before it looks again.
    tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
    assert_eq!(receiver.requests().len(), 2);
}

#[tokio::test]
async fn a_webhook_sends_its_bearer_token_and_an_edit_keeps_the_token_from_another_host() {
    let server = Server::start().await;
    let first = Vendor::start().await;
    let second = Vendor::start().await;
    let made = server.post("/webhooks", json!({ "url": first.url, "token": " the-first-bearer\n" })).await.ok();
    let path = format!("/webhooks/{}", text(&made["id"]));
    let edit_and_test = async |edit: Value| {
        server.patch(&path, edit).await.ok();
        server.post(&format!("{path}/test"), json!({})).await.ok();
    };
    edit_and_test(json!({ "name": "Moved", "url": format!("{}/moved", first.url) })).await;
    let sent = first.first_request_to("/moved");
    assert_eq!(sent.header("authorization"), Some("Bearer the-first-bearer"));
    assert!(sent.header("webhook-signature").is_some());

    assert!(server.patch(&path, json!({ "name": "No", "url": second.url })).await.problem(422).contains("token again"));
    server.invite("member@example.com").await.patch(&path, json!({ "name": "No" })).await.problem(404);
    edit_and_test(json!({ "url": second.url, "token": "" })).await;
    assert_eq!(second.requests()[0].header("authorization"), None);
    let listed = server.list("/channels").await.remove(0);
    assert_eq!((&listed["name"], &listed["origin"]), (&json!("Moved"), &json!(second.url)));
}

#[tokio::test]
async fn retry_after_holds_back_every_notice_across_a_restart_and_loses_none() {
    let mut shop = Shop::open().await;
    let receiver = Vendor::start().await;
    let arrivals = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let noted = arrivals.clone();
    receiver.on("POST", "/", move |_| {
        let mut noted = noted.lock().unwrap();
        noted.push(tokio::time::Instant::now());
        let status = if noted.len() == 1 { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::OK };
        (status, [("retry-after", "5")])
    });
    shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    let mcp = shop.agent.connect().await;
    mcp.call("acme__create", json!({})).await.awaiting();
    notices(&receiver, "ask.opened", 1).await;
    shop.server.stop().await;
    shop.server.restart().await;
    mcp.call("acme__delete", json!({})).await.awaiting();
    let sent = notices(&receiver, "ask.opened", 3).await;
    assert_ne!(sent[1].header("webhook-id"), sent[2].header("webhook-id"));
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= std::time::Duration::from_millis(4990));
}

#[tokio::test]
async fn a_webhook_is_edited_on_its_page() {
    let shop = Shop::open().await;
    let receiver = Vendor::start().await;
    let made = shop.server.post("/webhooks", json!({ "url": receiver.url, "token": "the-first-bearer" })).await.ok();
    let id = text(&made["id"]);
    let session = crate::console::Session::of(&shop.server).await;
    let page = format!("/channels/{id}/edit");
    shop.server.assert_no_secret(&session.get(&page).await.html);
    let form = [("name", "Desk"), ("url", ""), ("token", ""), ("agents", "only"), ("agent", shop.agent.id.as_str())];
    assert_eq!(session.post(&page, &form).await.status, 303);
    let listed = shop.server.list("/channels").await.remove(0);
    assert_eq!((&listed["name"], &listed["agents"]), (&json!("Desk"), &json!([shop.agent.id])));
    shop.server.post(&format!("/webhooks/{id}/test"), json!({})).await.ok();
    assert_eq!(receiver.requests()[0].header("authorization"), Some("Bearer the-first-bearer"));
}
