//! The official clients and `mcp-remote`, which are given nothing but the URL.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::process::Command;

use super::*;

#[tokio::test]
#[ignore = "needs Chromium, Node, Python and the MCP packages"]
async fn real_clients_sign_in_read_write_refresh_and_are_revoked() {
    let shop = Shop::on(Server::builder().waiting().env("GRAFT_OAUTH_TOKEN_SECONDS", LIFETIME.as_secs())).await;
    let browser = Browser::start().await;
    for name in ["sdk", "client", "mcp-remote"] {
        let mut node = Command::new("node");
        node.arg(script("oauth/client.mjs")).arg(peer("npm/mcp")).arg(peer("npm/mcp-remote")).arg(name);
        assert_whole_life(&shop, &browser, node, name).await;
    }
    let mut python = Command::new(peer("python/bin/python"));
    python.arg(script("oauth/client.py"));
    assert_whole_life(&shop, &browser, python, "python").await;
}

async fn assert_whole_life(shop: &Shop, browser: &Browser, mut command: Command, name: &str) {
    let server = &shop.server;
    let home = tempfile::tempdir().unwrap();
    command.arg(&shop.agent.mcp_url).env("HOME", home.path()).env("NO_PROXY", "127.0.0.1,localhost");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut call = async |tools: &str| input.write_all(format!("{tools}\n").as_bytes()).await.unwrap();
    let mut next = async || -> Value {
        let line = within(name, lines.next_line()).await.unwrap();
        serde_json::from_str(&line.unwrap_or_else(|| panic!("{name} ended"))).unwrap()
    };

    browser.run("await context.clearCookies()").await;
    browser.goto(&text(&next().await["open"])).await;
    browser.submit_sign_in(server).await;
    browser.fill("#name", name).await;
    browser.press("Allow").await;
    call("acme__list").await;
    assert_eq!(next().await["methods"], json!(["GET"]), "{name}");
    let agent = server.list("/agents").await.into_iter().find(|agent| agent["name"] == name).unwrap();
    let agent = text(&agent["id"]);

    // The write's answer comes after its access token has expired.
    let writes = shop.vendor.writes().len();
    call("acme__create").await;
    let ask = server.next_ask().await;
    let before = grants(server, &agent).await.remove(0);
    tokio::time::sleep(LIFETIME).await;
    server.answer(&ask, true).await;
    assert_eq!((next().await["methods"].take(), shop.vendor.writes().len()), (json!(["POST"]), writes + 1), "{name}");
    call("acme__list acme__list acme__list").await;
    assert_eq!(next().await, json!({ "methods": ["GET", "GET", "GET"] }), "{name}");
    let after = grants(server, &agent).await.remove(0);
    assert!(after["id"] == before["id"] && after["refreshedAt"] != before["refreshedAt"], "{name} did not refresh");

    browser.goto(&format!("{}/agents/{agent}", server.url)).await;
    browser.run("await page.evaluate('window.confirm = () => true; 0')").await;
    browser.press("Revoke").await;
    browser.see("Client revoked.").await;
    let requests = shop.vendor.requests().len();
    call("acme__list").await;
    assert!(next().await["open"].is_string(), "{name} did not ask to sign in again");
    assert_eq!(shop.vendor.requests().len(), requests);
    drop(input);
    within("the client to end", child.wait()).await.unwrap();
}

const LIFETIME: Duration = Duration::from_secs(3);
