//! Graft as the OAuth authorization server of `/mcp`.

mod clients;
mod consent;
mod discovery;
mod documents;
mod grants;
mod registration;
mod tokens;

use std::time::Duration;

use crate::console::Session;
use crate::mcp::Shop;
use crate::support::*;

/// The `error` of a reply that has to be a refusal with this status.
#[track_caller]
fn refusal(reply: Reply, status: u16) -> String {
    assert_eq!(reply.status, status, "{}", reply.json);
    assert!(reply.json["error_description"].is_string());
    text(&reply.json["error"])
}

async fn grants(server: &Server, agent: &str) -> Vec<Value> {
    server.list(&format!("/agents/{agent}/grants")).await
}

async fn await_expiry(tokens: &Tokens, server: &Server) {
    eventually("the access token to expire", async || (tokens.status_at(&server.url).await == 401).then_some(())).await
}

/// A name that must never become markup.
const MARKUP: &str = "<img src=x onerror=alert(1)>\"\u{202e}";
