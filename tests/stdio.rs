//! `graft mcp`.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::mcp::Shop;
use crate::support::*;

/// A program that reads lines, and prints a line of JSON for each thing that it has to say.
struct Piped {
    input: Option<ChildStdin>,
    output: Lines<BufReader<ChildStdout>>,
    child: Child,
}

impl Piped {
    fn spawn(mut command: Command, shop: &Shop, token: &str) -> Self {
        command.env("GRAFT_URL", &shop.agent.mcp_url).env("GRAFT_AGENT_TOKEN", token);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { input: child.stdin.take(), output: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn relay(shop: &Shop, token: &str) -> Self {
        let mut command = Command::from(graft(shop.server.sibling().home()));
        command.arg("mcp");
        Self::spawn(command, shop, token)
    }

    /// The relay, in a session that shows cards.
    async fn session(shop: &Shop) -> Self {
        let mut relay = Self::relay(shop, &shop.agent.token);
        relay.send(hello()).await;
        assert_eq!(relay.next().await["id"], "hello");
        relay.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        relay
    }

    async fn send(&mut self, line: impl std::fmt::Display) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&within("a line", self.output.next_line()).await.unwrap().expect("it ended")).unwrap()
    }

    /// The first block of the next message, which has to be the result of this call.
    async fn result(&mut self, id: u32) -> Value {
        let response = self.next().await;
        assert_eq!(response["id"], id, "{response}");
        serde_json::from_str(&text(&response["result"]["content"][0]["text"])).unwrap()
    }

    /// This field of the official client's next event. News of a changed list is passed over, and an error is not.
    async fn event(&mut self, field: &str) -> Value {
        loop {
            let mut event = self.next().await;
            if !event[field].is_null() {
                return event[field].take();
            }
            assert!(event["tools"].is_array(), "expected {field}, got {event}");
        }
    }

    async fn see_tool(&mut self, tool: &str) {
        while !self.event("tools").await.as_array().unwrap().contains(&json!(tool)) {}
    }
}

fn hello() -> Value {
    let client = json!({ "name": "test", "version": "1" });
    let params =
        json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": client });
    json!({ "jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params })
}

fn call(id: u32, tool: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": {} } })
}

#[tokio::test]
async fn piped_lines_are_answered_before_the_end_and_a_bad_one_stops_nothing() {
    let shop = Shop::open().await;
    let mut relay = Piped::relay(&shop, &shop.agent.token);
    relay.send(format!("\u{feff}{}\r\n\r\nnot json\n{}", hello(), call(1, "acme__list"))).await;
    relay.input = None;
    assert_eq!(relay.next().await["id"], "hello");
    assert_eq!(relay.next().await["error"]["code"], -32700);
    assert_eq!(relay.result(1).await["path"], "/orders");
    assert!(within("the end", relay.child.wait()).await.unwrap().success());
}

#[tokio::test]
async fn a_wrong_token_is_the_error_of_the_request_that_met_it() {
    let shop = Shop::open().await;
    let mut relay = Piped::relay(&shop, &shop.server.token);
    relay.send(hello()).await;
    let refusal = relay.next().await;
    assert!(refusal["id"] == "hello" && text(&refusal["error"]["message"]).contains("GRAFT_AGENT_TOKEN"), "{refusal}");
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_not_sent_again_and_one_made_in_the_outage_is_sent_once() {
    let mut shop = Shop::open().await;
    shop.vendor.on_async("POST", "/orders", |_| std::future::pending::<()>());
    for tool in ["acme__create", "acme__delete"] {
        shop.server.put(&format!("/agents/{}/approvals/{tool}", shop.agent.id), json!({})).await.ok();
    }
    let mut relay = Piped::session(&shop).await;
    relay.send(call(1, "acme__create")).await;
    shop.vendor.request_to("/orders").await;
    shop.server.kill();
    assert_eq!(relay.result(1).await["reason"], "outcome_unknown");

    relay.send(call(2, "acme__delete")).await;
    shop.server.restart().await;
    assert_eq!(relay.result(2).await["method"], "DELETE");
    assert_eq!(shop.vendor.writes().iter().map(|write| write.method.as_str()).collect::<Vec<_>>(), ["POST", "DELETE"]);
}

#[tokio::test]
async fn a_card_outlives_a_restart_and_a_session_outlives_a_new_key() {
    let mut shop = Shop::on(Server::builder().waiting()).await;
    let mut relay = Piped::session(&shop).await;
    relay.send(call(1, "acme__create")).await;
    let card = relay.next().await;
    shop.server.restart().await;
    assert_eq!(relay.result(1).await["status"], "awaiting_approval");
    crate::mcp::think().await;
    relay.send(json!({ "jsonrpc": "2.0", "id": card["id"], "result": { "action": "accept", "content": {} } })).await;
    shop.vendor.request_to("/orders").await;

    shop.server.stop().await;
    assert!(shop.server.command().arg("rotate-key").output().unwrap().status.success());
    shop.server.restart().await;
    relay.send(call(2, "acme__list")).await;
    assert_eq!(relay.result(2).await["method"], "GET");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn a_cancel_closes_the_ask_and_a_call_cancelled_in_an_outage_is_never_sent() {
    let mut shop = Shop::on(Server::builder().waiting()).await;
    shop.set_cards("off").await;
    let cancel = |id| json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
    let mut relay = Piped::session(&shop).await;
    relay.send(call(1, "acme__create")).await;
    let ask = shop.server.next_ask().await;
    relay.send(cancel(1)).await;
    eventually("the ask to close", async || (shop.ask(&ask).await["state"] == "closed").then_some(())).await;

    shop.server.kill();
    // The reply to the bad line shows that the relay has read the cancel.
    relay.send(format!("{}\n{}\nnot json", call(2, "acme__list"), cancel(2))).await;
    assert_eq!(relay.next().await["error"]["code"], -32700);
    shop.server.restart().await;
    relay.input = None;
    assert_eq!(within("the end", relay.output.next_line()).await.unwrap(), None);
    assert!(shop.vendor.requests().is_empty());
}

#[tokio::test]
#[ignore = "needs Node and the MCP packages"]
async fn the_official_clients_get_cards_and_list_changes_before_and_after_a_restart() {
    for (package, revision) in [("sdk", "2025-11-25"), ("client", "2025-06-18"), ("client", "2026-07-28")] {
        let mut shop = Shop::on(Server::builder().waiting()).await;
        let mut node = Command::new("node");
        node.arg(script("stdio_client.mjs")).arg(peer("npm/mcp")).args([
            package,
            revision,
            env!("CARGO_BIN_EXE_graft"),
        ]);
        let mut client = Piped::spawn(node, &shop, &shop.agent.token);
        client.event("ready").await;
        for (tool, new_tool) in [("acme__create", "before"), ("acme__delete", "after")] {
            // After the restart, this change may come before the relay is back.
            shop.server.tool(&shop.connection, new_tool, &module("GET", "/new"), &[&shop.agent]).await;
            client.see_tool(&format!("acme__{new_tool}")).await;
            client.send(tool).await;
            assert!(text(&client.event("card").await).contains(tool), "{revision}");
            assert_eq!(client.event("result").await["path"], "/orders", "{revision}");
            shop.server.restart().await;
        }
        client.send("acme__after").await;
        assert_eq!(client.event("result").await["path"], "/new");
        assert_eq!(shop.vendor.writes().len(), 2);
    }
}
