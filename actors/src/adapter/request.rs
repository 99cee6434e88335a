//! What an agent's call asks of the adapter actors.

use std::sync::Arc;

use graft_domain::{Ask, AskId, Timestamp};
use serde_json::Value;
use tokio::sync::mpsc;

use super::message::{AdapterMessage, ClientReply, Link};
use crate::ask::link::new_link;
use crate::error::{Error, Stop};
use crate::handles::agent::AgentHandle;

impl AgentHandle {
    /// Makes the result of a call whose ask is still open. It has a new link, in a message that an adapter words.
    pub async fn awaiting(&self, ask: Arc<Ask>) -> Stop {
        let link = Arc::new(Link { url: new_link(&self.system, &ask), ask });
        let (sender, mut words) = mpsc::channel(1);
        self.system.adapters.wake_all(|| AdapterMessage::WordLink(Arc::clone(&link), sender.clone()));
        drop(sender);
        // The link is good even when no adapter is running.
        let message = words.recv().await.unwrap_or_else(|| format!("Your owner can answer at {}", link.url));
        Stop::Awaiting { ask: Arc::clone(&link.ask), url: link.url.clone(), message }
    }

    /// Passes the client's reply to the channel whose card it answers, and returns the ask as it then stands.
    pub async fn pass_reply(
        &self,
        channel: &str,
        ask: AskId,
        result: &Value,
        form_left_at: Timestamp,
        with_call: bool,
    ) -> Result<Ask, Error> {
        let after = self.system.now().since(form_left_at);
        let find = async || self.ask(ask).await?.ok_or(Error::NotFound("ask"));
        let (channel, _) = self.system.adapter_specs.get(channel).ok_or(Error::NotFound("channel"))?;
        let reply = ClientReply {
            agent: Arc::clone(&self.agent),
            ask: Arc::new(find().await?),
            result: result.clone(),
            after,
            with_call,
        };
        self.system.adapters.call(channel, |done| AdapterMessage::ClientReply(reply.clone(), done)).await?;
        find().await
    }
}
