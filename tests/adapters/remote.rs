//! The remote protocol.

use futures_util::{SinkExt, StreamExt};
use graft_adapters::Ack;
use graft_adapters::remote::{ClientError, socket_url};
use graft_storage::AskState;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::*;

/// Answers, and gives the ack.
async fn answer(client: &mut Client, ask: &str, allow: bool, note: Option<&str>) -> Ack {
    client.answer(ask.parse().unwrap(), allow, note.map(str::to_owned)).await.unwrap();
    loop {
        if let ToAdapter::Ack { id, result } = frame(client).await {
            assert_eq!(id.to_string(), ask);
            return result;
        }
    }
}

#[tokio::test]
async fn an_offer_holds_the_facts_and_an_answer_is_acknowledged_once() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let (mut client, _) = connect(&shop.server, &remote_token(&shop.server, json!([shop.agent.id])).await).await;
    let mut call = shop.agent.connect().await.start("acme__delete", json!({ "order": 7 }));
    let offer = json!(frame(&mut client).await);
    let ask = text(&offer["id"]);
    assert_eq!(offer["url"], format!("{}/pending/{ask}", shop.server.url));
    assert_eq!((&offer["answerable"], &offer["expiresAt"]), (&json!(true), &shop.ask(&ask).await["expiresAt"]));
    assert!(text(&offer["text"]).starts_with("hermes asks to run acme__delete (DESTRUCTIVE"));
    let run = &offer["facts"]["run"];
    assert_eq!((&run["label"], &run["input"]), (&json!("destructive"), &json!({ "order": 7 })));
    assert_eq!(run["writes"], json!([format!("DELETE {}/orders", shop.vendor.url)]));

    assert_eq!(answer(&mut client, &ask, false, Some("Keep it.")).await, Ack::Recorded);
    assert_eq!(call.outcome().await.declined()["note"], "Keep it.");
    assert_eq!(answer(&mut client, &ask, true, None).await, Ack::AlreadySettled);
}

#[tokio::test]
async fn an_offer_counts_every_write_with_the_delete_first_and_an_answer_can_be_for_one_call() {
    let shop = Shop::open().await;
    shop.server.tool(&shop.connection, "sweep", SWEEP, &[&shop.agent]).await;
    let mcp = shop.agent.connect().await;
    mcp.call("acme__sweep", json!({ "n": 1 })).await.awaiting();
    let (mut client, offers) = connect(&shop.server, &remote_token(&shop.server, json!("all")).await).await;
    let run = json!(offers[0].facts.run);
    assert_eq!((&run["writeCount"], &run["previewComplete"]), (&json!(31), &json!(true)));
    assert_eq!(run["author"], "owner");
    assert!(text(&run["writes"][0]).starts_with("DELETE "), "{run}");

    client.answer_once(offers[0].id, false, None).await.unwrap();
    assert_eq!(frame(&mut client).await, ToAdapter::Ack { id: offers[0].id, result: Ack::Recorded });
    mcp.call("acme__sweep", json!({ "n": 2 })).await.awaiting();
}

#[tokio::test]
async fn a_yes_that_is_meant_once_gives_no_build_approval() {
    let shop = Shop::open().await;
    let module = json!([{ "path": "index.ts", "content": module("GET", "/") }]);
    let draft = json!({
        "vendor": "acme", "name": "own", "description": "Reads.", "inputSchema": { "type": "object" },
        "files": module, "connectionId": shop.connection.id,
    });
    let ask = shop.agent.connect().await.call("publish_tool", draft).await.awaiting().id.parse().unwrap();
    let (mut client, _) = connect(&shop.server, &remote_token(&shop.server, json!("all")).await).await;
    client.answer_once(ask, true, None).await.unwrap();
    assert_eq!(frame(&mut client).await, ToAdapter::Ack { id: ask, result: Ack::NotAnswerable });
    assert_eq!(shop.server.open_asks().await.len(), 1);
}

#[tokio::test]
async fn a_token_reaches_only_its_agents_travelling_asks_and_nothing_else() {
    let shop = Shop::open().await;
    let server = &shop.server;
    let other = shop.server.agent("other").await;
    let others = other.connect().await.call("acme__create", json!({})).await.awaiting().id;
    let credential = json!({ "connectionId": shop.connection.id });
    let credential = shop.agent.connect().await.call("request_credential", credential).await.awaiting().id;

    let token = remote_token(server, json!([shop.agent.id])).await;
    let (mut client, offers) = connect(server, &token).await;
    assert_eq!(
        offers.iter().map(|offer| (offer.id.to_string(), offer.answerable)).collect::<Vec<_>>(),
        [(credential.clone(), false)]
    );
    assert_eq!(answer(&mut client, &credential, false, None).await, Ack::NotAnswerable);
    assert_eq!(answer(&mut client, &others, true, None).await, Ack::NotOffered);

    let stranger = server.invite("other@example.com").await;
    stranger.post("/remotes", json!({ "name": "Bot", "agents": [shop.agent.id] })).await.problem(422);
    let (mut strangers, offers) = connect(server, &remote_token(&stranger, json!("all")).await).await;
    assert_eq!((offers, answer(&mut strangers, &others, true, None).await), (vec![], Ack::NotOffered));
    assert_eq!(server.open_asks().await.len(), 2);

    server.with_token(&token).get("/asks").await.problem(401);
    for wrong in [&shop.agent.token, &server.token] {
        assert!(matches!(Client::connect(&server.url.parse().unwrap(), wrong).await, Err(ClientError::Refused(_))));
    }
}

#[tokio::test]
async fn an_adapter_that_reconnects_misses_nothing() {
    let mut shop = Shop::open().await;
    let token = remote_token(&shop.server, json!("all")).await;
    let mcp = shop.agent.connect().await;
    let settled = mcp.call("acme__create", json!({})).await.awaiting().id;
    let (client, offers) = connect(&shop.server, &token).await;
    assert_eq!(offers[0].id.to_string(), settled);
    drop(client);

    shop.server.answer(&settled, true).await;
    let large = json!({ "text": "x".repeat(2 << 20) });
    let opened = mcp.call("acme__delete", large).await.awaiting().id;
    shop.server.restart().await;
    let (mut client, offers) = connect(&shop.server, &token).await;
    assert_eq!(offers.iter().map(|offer| offer.id.to_string()).collect::<Vec<_>>(), [opened.as_str()]);
    assert!(json!(offers).to_string().len() < 10_000);
    shop.server.answer(&opened, false).await;
    let told = ToAdapter::Settled { id: offers[0].id, state: AskState::Declined, channel: Some("api".to_owned()) };
    assert_eq!(frame(&mut client).await, told);
}

#[tokio::test]
async fn an_expired_ask_is_settled_and_its_answer_is_acknowledged_as_expired() {
    let shop = Shop::on(Server::builder().env("GRAFT_PENDING_ACTION_TTL_HOURS", 0.0005)).await;
    let (mut client, _) = connect(&shop.server, &remote_token(&shop.server, json!("all")).await).await;
    let ask = shop.agent.connect().await.call("acme__create", json!({})).await.awaiting().id;
    while json!(frame(&mut client).await)["state"] != "expired" {}
    assert_eq!(answer(&mut client, &ask, true, None).await, Ack::Expired);
}

#[tokio::test]
async fn removing_a_token_or_disabling_its_owner_closes_the_socket() {
    let server = Server::start().await;
    let guest = server.invite("guest@example.com").await;
    let tokens = [remote_token(&server, json!("all")).await, remote_token(&guest, json!("all")).await];
    let clients = [connect(&server, &tokens[0]).await.0, connect(&server, &tokens[1]).await.0];
    let own = server.list("/channels").await;
    let guests = guest.list("/channels").await;
    server.delete(&format!("/channels/{}", text(&guests[0]["id"]))).await.problem(404);
    server.delete(&format!("/channels/{}", text(&own[0]["id"]))).await.ok();
    server.post(&format!("/people/{}/disable", text(&guests[0]["personId"])), json!({})).await.ok();
    for (mut client, token) in clients.into_iter().zip(tokens) {
        assert!(matches!(frame(&mut client).await, ToAdapter::Error { .. }));
        assert!(client.next().await.is_err());
        assert!(matches!(Client::connect(&server.url.parse().unwrap(), &token).await, Err(ClientError::Refused(_))));
    }
}

#[tokio::test]
async fn hello_agrees_the_version_and_a_bad_frame_is_named_and_survived() {
    let server = Server::start().await;
    let token = remote_token(&server, json!("all")).await;
    let talk = async |sent: &[&str], replies: usize| {
        let mut request = socket_url(&server.url.parse().unwrap()).into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let (mut socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
        for frame in sent {
            socket.send((*frame).into()).await.unwrap();
        }
        let texts =
            socket.filter_map(async |message| serde_json::from_str::<Value>(message.ok()?.to_text().ok()?).ok());
        within("the replies", texts.take(replies).collect::<Vec<_>>()).await
    };
    for first in [r#"{"type":"hello","version":0}"#, "hello"] {
        let replies = talk(&[first], 2).await;
        assert!(replies.len() == 1 && text(&replies[0]["message"]).contains(r#""version":1"#), "{replies:?}");
    }
    let id = "0".repeat(32);
    let answer =
        |allow: Value| json!({ "type": "answer", "id": id, "allow": allow, "note": null, "extra": 1 }).to_string();
    let replies = talk(&[r#"{"type":"hello","version":9}"#, &answer(json!("no")), &answer(json!(true))], 4).await;
    assert_eq!(replies[..2], [json!({ "type": "hello", "version": 1 }), json!({ "type": "synced", "open": [] })]);
    assert!(text(&replies[2]["message"]).contains("expected a boolean"));
    assert_eq!(replies[3], json!({ "type": "ack", "id": id, "result": "not_offered" }));
}
