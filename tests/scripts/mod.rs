//! `run_script`: many calls in one, each under the rule, with one card for those that ask.

mod cards;
mod harnesses;
mod running;
mod stops;

use crate::mcp::Shop;
use crate::support::*;

/// Creates three orders and deletes two.
const TWO_TOOLS: &str = r#"
    for (const n of [1, 2, 3]) await call("acme__create", { n });
    for (const n of [4, 5]) await call("acme__delete", { n });
    return "five";"#;

const ANY_METHOD: &str = "export default (input: Input, ctx: Context) =>
    ctx.fetch('/orders', { method: input.method, body: JSON.stringify(input) });";

async fn second_account(shop: &Shop) -> Connection {
    let setup = json!({
        "vendor": "acme", "displayName": "Second", "primaryHost": shop.vendor.url, "scheme": "bearer",
        "secrets": { "token": "the-second-accounts-key" },
    });
    shop.server.connection_with(setup).await
}

fn code(code: &str) -> Value {
    json!({ "code": code })
}

async fn run(shop: &Shop, script: &str) -> Outcome {
    shop.agent.connect().await.call("run_script", code(script)).await
}

/// The open asks' ids, oldest first.
async fn open_asks(shop: &Shop) -> Vec<String> {
    shop.server.whole_list("/asks?state=open").await.iter().rev().map(|ask| text(&ask["id"])).collect()
}

async fn approve_once(shop: &Shop, asks: &[String]) {
    shop.server.answer_with(&asks[0], json!({ "allow": true, "once": true, "also": asks[1..] })).await.ok();
}

/// Gives a standing answer ahead of any call.
async fn answer_ahead(shop: &Shop, tool: &str, answer: Value) {
    shop.server.put(&format!("/agents/{}/approvals/{tool}", shop.agent.id), answer).await.ok();
}

/// The outcome of the calls that a script left waiting, once none is being sent.
async fn outcome_of(shop: &Shop, script: &str) -> Value {
    let mcp = shop.agent.connect().await;
    eventually("the script's calls to end", async || {
        let outcome = mcp.call("run_tool", json!({ "pendingActionId": script })).await.json;
        (!["queued", "running"].iter().any(|state| outcome["status"] == *state)).then_some(outcome)
    })
    .await
}

/// The numbers that the vendor got, in order.
fn sent(shop: &Shop) -> Vec<u64> {
    shop.vendor.writes().iter().map(|write| write.json()["n"].as_u64().unwrap()).collect()
}

const NOTHING: [u64; 0] = [];
