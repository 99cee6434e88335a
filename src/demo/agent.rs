//! The demo's agent: a script that calls `/mcp` as any harness would, and tells what happens.

use serde_json::{Value, json};
use url::Url;

use super::shop::Shop;
use crate::commands::http_client;
use crate::error::Result;
use crate::output::{cell, say};

pub struct Agent {
    http: reqwest::Client,
    url: Url,
    token: String,
}

impl Agent {
    pub fn new(server: &Url, token: String) -> Result<Self> {
        Ok(Self { http: http_client(server)?, url: server.join("/mcp")?, token })
    }

    pub async fn play(&self, shop: &Shop) -> Result {
        self.step("1. The agent lists the shop's orders. A read never asks.", "shop__list-orders", json!({})).await?;
        let order = json!({ "item": "Green tea, 250 g", "quantity": 2 });
        self.step("2. It places an order. A write waits for your yes.", "shop__create-order", order).await?;
        let order = json!({ "item": "Oat biscuits", "quantity": 6 });
        self.step(
            "3. It orders again. Your answer holds, unless you chose Ask every time.",
            "shop__create-order",
            order,
        )
        .await?;
        self.step(
            "4. It cancels an order. A destructive tool has its own card.",
            "shop__cancel-order",
            json!({ "id": 1 }),
        )
        .await?;
        let scene = format!("5. It asks for a new connection. It never sees the token, which is {}", shop.key);
        let proposal =
            json!({ "vendor": "depot", "displayName": "Sample depot", "primaryHost": shop.url(), "scheme": "bearer" });
        self.step(&scene, "request_connection", proposal).await?;
        say(
            "That is all. Activity shows what ran, and the agent's page withdraws an answer. For real use, run `graft`.",
        );
        Ok(())
    }

    /// Calls until the outcome has come. An identical call joins the first, so nothing is sent twice.
    async fn step(&self, scene: &str, tool: &str, arguments: Value) -> Result {
        say(scene);
        let mut shown = Value::Null;
        loop {
            let result = self.call(tool, &arguments).await?;
            match result["status"].as_str() {
                Some("queued" | "running") => {}
                Some("awaiting_approval") if result["pendingActionId"] == shown => {}
                Some("awaiting_approval") => {
                    say(&format!("   Answer at {}", cell(&result["url"])));
                    shown = result["pendingActionId"].clone();
                }
                Some("declined" | "failed") => break say(&format!("   It was told: {}\n", cell(&result["message"]))),
                _ => break say(&format!("   It got {result}\n")),
            }
        }
        Ok(())
    }

    async fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let params = json!({ "name": tool, "arguments": arguments });
        let request = self.http.post(self.url.clone()).bearer_auth(&self.token).header("accept", ACCEPT);
        let request = request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
        let body = request.send().await?.error_for_status()?.text().await?;
        // The reply is the body, or the last event of a stream.
        let reply: Value =
            serde_json::from_str(body.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(&body))?;
        Ok(serde_json::from_str(reply["result"]["content"][0]["text"].as_str().ok_or_else(|| cell(&reply["error"]))?)?)
    }
}

const ACCEPT: &str = "application/json, text/event-stream";
