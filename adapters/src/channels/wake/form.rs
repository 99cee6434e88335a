//! The request that each harness accepts.

use graft_domain::{Agent, Harness, Timestamp};
use secrecy::SecretString;
use serde_json::json;

use super::words::Message;
use crate::channels::post::Post;

pub(super) fn post(agent: &Agent, message: &Message, secret: &SecretString, now: Timestamp) -> Post {
    let signed = |family| {
        let data =
            json!({"agentId": agent.id, "text": message.text, "pendingActionIds": message.ids, "count": message.count});
        let body = json!({"type": message.event, "timestamp": now, "data": data});
        Post::new(JSON, body.to_string()).signed(family, [&agent.id.to_string(), &message.topic], secret, now)
    };
    match agent.harness {
        // Hermes checks a Standard Webhooks signature only under its older names, and drops a message whose id it has seen.
        Harness::Hermes => signed("svix"),
        // OpenClaw's `/hooks/wake` runs a turn with the history of the owner's chat.
        Harness::OpenClaw => {
            Post::new(JSON, json!({"text": message.text, "mode": "now"}).to_string()).bearer(Some(secret))
        }
        Harness::Other => signed("webhook"),
    }
}

const JSON: &str = "application/json";
