//! What an agent's call asks of the adapter actors.

use std::sync::Arc;

use graft_domain::{Ask, AskId, ScriptId, Timestamp};
use serde_json::Value;
use tokio::sync::mpsc;

use super::message::{AdapterMessage, ClientReply, Link, ScriptCalls};
use crate::ask::link::new_link;
use crate::error::{Error, Stop};
use crate::handles::agent::AgentHandle;

impl AgentHandle {
    /// Makes the result of a call whose ask is still open. It has a new link, in a message that an adapter words.
    pub async fn awaiting(&self, ask: Arc<Ask>) -> Stop {
        self.awaiting_with(ask, None).await
    }

    pub(crate) async fn awaiting_with(&self, ask: Arc<Ask>, script: Option<Arc<ScriptCalls>>) -> Stop {
        let link = Arc::new(Link { url: new_link(&self.system, &ask), ask, script });
        let (sender, mut words) = mpsc::channel(1);
        self.system.adapters.wake_all(|| AdapterMessage::WordLink(Arc::clone(&link), sender.clone()));
        drop(sender);
        // The link is good even when no adapter is running.
        let message = words.recv().await.unwrap_or_else(|| format!("Your owner can answer at {}", link.url));
        Stop::Awaiting { ask: Arc::clone(&link.ask), url: link.url.clone(), message }
    }

    /// Passes the client's reply to the channel whose card it answers, and returns the ask as it then stands. The
    /// card of a `script` answers all of its calls that are still open.
    pub async fn pass_reply(
        &self,
        channel: &str,
        (ask, script): (AskId, Option<ScriptId>),
        result: &Value,
        form_left_at: Timestamp,
        with_call: bool,
    ) -> Result<Ask, Error> {
        let after = self.system.now().since(form_left_at);
        let find = async || self.ask(ask).await?.ok_or(Error::NotFound("ask"));
        let (channel, _) = self.system.adapter_specs.get(channel).ok_or(Error::NotFound("channel"))?;
        let mut open = match script {
            Some(script) => self.open_calls_of(script).await?,
            None => vec![find().await?],
        };
        if open.is_empty() {
            return find().await;
        }
        let reply = ClientReply {
            agent: Arc::clone(&self.agent),
            ask: Arc::new(open.remove(0)),
            also: open,
            result: result.clone(),
            after,
            with_call,
        };
        self.system.adapters.call(channel, |done| AdapterMessage::ClientReply(reply.clone(), done)).await?;
        find().await
    }
}
