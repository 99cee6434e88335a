use std::fs;

use super::archive::Archive;
use super::*;

#[tokio::test]
async fn a_new_secret_replaces_the_old_and_all_that_was_sealed_under_it() {
    by_secret(keyed()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_is_rotated_only_once_no_node_runs() {
    by_secret(keyed_postgres()).await;
}

async fn by_secret(builder: ServerBuilder) {
    let mut shop = Shop::start(builder.clone()).await;
    let before = shop.backup().await;
    let session = shop.agent.connect().await;
    let rotate = |new: &str| {
        let mut command = builder.command();
        command.arg("rotate-key").env("GRAFT_NEW_KEYRING_SECRET", new);
        command
    };
    assert_says(&fail(&mut rotate(NEW)).await, "a Graft is running");
    shop.server.stop().await;
    for same_or_none in [SECRET, ""] {
        assert_says(&fail(&mut rotate(same_or_none)).await, "GRAFT_NEW_KEYRING_SECRET");
    }
    assert_says(&fail(rotate(NEW).env("GRAFT_KEYRING_SECRET", "a wrong one")).await, "does not open");
    let said = succeed(&mut rotate(NEW)).await;
    assert_says(&said, "replace each at its vendor");
    assert!(!said.contains("WARNING"), "{said}");
    assert_says(&succeed(&mut rotate(NEW)).await, "already");

    let rows = Archive::read(&before).rows();
    let row: Value =
        serde_json::from_str(rows.iter().find_map(|row| row.strip_prefix("connections ")).unwrap()).unwrap();
    for file in files_under(&shop.server.data_dir()) {
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains(&text(&row[2])), "an old seal is on disk");
    }
    assert_says(&builder.clone().refusal().await, "does not open");
    shop.server.set("GRAFT_KEYRING_SECRET", NEW);
    shop.server.restart().await;
    shop.assert_is_on(&shop.server).await;
    // The store's own key signed it, and a client starts a new session on 404.
    assert_eq!(session.post(json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" })).await.status(), 404);
    assert_says(&fail(&mut restore(&keyed(), &shop.backup().await)).await, "does not open the archive");
    succeed(&mut restore(&keyed(), &before)).await;
}

#[tokio::test]
async fn a_key_file_is_replaced_and_a_kill_on_either_side_of_the_commit_loses_nothing() {
    let mut shop = Shop::start(Server::builder()).await;
    let [key, next] = ["keyring.key", "keyring.key.next"].map(|name| shop.server.data_dir().join(name));
    let old = fs::read(&key).unwrap();
    // What a kill before the commit leaves.
    fs::write(&next, "a key that nothing is sealed under").unwrap();
    shop.server.restart().await;
    shop.assert_is_on(&shop.server).await;

    shop.server.stop().await;
    let said = succeed(shop.server.command().arg("rotate-key")).await;
    let new = fs::read(&key).unwrap();
    assert_ne!(new, old);
    let retired = files_under(&shop.server.data_dir()).into_iter().find(|file| fs::read(file).unwrap() == old);
    assert_says(&said, retired.unwrap().to_str().unwrap());

    // What a kill after the commit leaves.
    fs::rename(&key, &next).unwrap();
    fs::write(&key, old).unwrap();
    shop.server.restart().await;
    shop.assert_is_on(&shop.server).await;
    assert_eq!((fs::read(&key).unwrap(), next.exists()), (new, false));
}

#[tokio::test]
async fn a_key_file_gives_way_to_a_secret() {
    let mut shop = Shop::start(Server::builder()).await;
    shop.server.stop().await;
    succeed(shop.server.command().arg("rotate-key").env("GRAFT_NEW_KEYRING_SECRET", NEW)).await;
    assert_says(&shop.server.sibling().refusal().await, "set GRAFT_KEYRING_SECRET");
    shop.server.set("GRAFT_KEYRING_SECRET", NEW);
    shop.server.restart().await;
    shop.assert_is_on(&shop.server).await;
}

#[tokio::test]
async fn webhooks_and_unfinished_sign_ins_are_sealed_again_too() {
    let mut shop = Shop::start(Server::builder()).await;
    let peer = Vendor::start().await;
    let webhook = text(&shop.server.post("/webhooks", json!({ "url": peer.url })).await.ok()["id"]);
    let urls = json!({ "authorizeUrl": format!("{}/authorize", peer.url), "tokenUrl": format!("{}/token", peer.url) });
    let proposal = json!({ "vendor": "mail", "primaryHost": peer.url, "scheme": "oauth_authorization_code", "schemeConfig": urls });
    let ask = shop.agent.connect().await.call("request_connection", proposal).await.awaiting();
    let client = json!({ "secrets": { "clientId": "a-client", "clientSecret": "the-clients-secret" } });
    shop.server.post(&format!("/asks/{}/consent", ask.id), client).await.ok();
    shop.server.stop().await;
    // The second has to open all that the first sealed. That is a credential, a webhook, a sign-in, two asks, four runs
    // and a result.
    for _ in 0..2 {
        assert_says(&succeed(shop.server.command().arg("rotate-key")).await, "sealed again: 10.");
    }
    shop.server.restart().await;
    assert_eq!(shop.server.post(&format!("/webhooks/{webhook}/test"), json!({})).await.ok()["delivered"], true);
}

const NEW: &str = "the keyring secret after the rotation";
