//! Reaches a person who is away: a notice with the console URL, signed as Standard Webhooks or in ntfy's form.

mod notice;
mod sender;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use graft_actors::{ChannelHandle, Error};
use graft_domain::{Ask, Channel, ChannelId, Connection, Delivery, Health, PersonId, WebhookFormat};
use graft_storage::AskFilter;

use crate::adapter::{Adapter, ChannelError};
use crate::channels::webhook::notice::WebhookNotice;
use crate::channels::webhook::sender::{Sender, format_of};
use crate::desk::{Desk, page_of};
use crate::offer::Offer;

/// The adapter for everyone's webhooks.
#[derive(Clone)]
pub struct Webhooks {
    graft: ChannelHandle,
    sender: Sender,
}

impl Webhooks {
    pub fn new(graft: ChannelHandle) -> Self {
        Self { sender: Sender::new(graft.clone()), graft }
    }

    /// Sends a test notice, once, and says how that went.
    pub async fn test(&self, person: PersonId, id: ChannelId) -> Result<Delivery, Error> {
        let webhook = self.graft.read().webhooks(person).await?.into_iter().find(|(webhook, _)| webhook.id == id);
        let (webhook, target) = webhook.ok_or(Error::NotFound("webhook"))?;
        let notice = WebhookNotice::test(self.graft.url("/pending"), self.graft.now());
        self.sender.send_test(&webhook, &target, &notice).await
    }

    /// The call of the same agent and code that was made shortly before this one, if it is still open.
    async fn previous_call(&self, ask: &Ask) -> Result<Option<Ask>, ChannelError> {
        let Some(run) = ask.run() else { return Ok(None) };
        let filter =
            AskFilter { agent: Some(ask.agent_id), tool: Some(run.tool_id), before: Some(ask.id), ..AskFilter::open() };
        let previous = self.graft.read().asks(ask.person_id, filter, 1).await?.items.pop();
        Ok(previous.filter(|previous| {
            previous.run().is_some_and(|earlier| earlier.digest == run.digest)
                && ask.asked_at.since(previous.asked_at) < RING_AGAIN_AFTER
        }))
    }

    /// Tries each of the person's webhooks that still lacks the notice. Fails if any is worth another try.
    async fn deliver(
        &self,
        person: PersonId,
        wanted: impl Fn(&Channel) -> bool,
        notice: impl FnOnce() -> WebhookNotice,
    ) -> Result<(), ChannelError> {
        let mut webhooks = self.graft.read().webhooks(person).await?;
        webhooks.retain(|(webhook, _)| wanted(webhook));
        if webhooks.is_empty() {
            return Ok(());
        }
        let notice = notice();
        let suited = webhooks.iter().filter(|(webhook, _)| notice.suits(format_of(webhook)));
        let tries: Vec<_> = suited.map(|(webhook, target)| self.sender.send(webhook, target, &notice)).collect();
        join_all(tries).await.into_iter().collect()
    }
}

impl Adapter for Webhooks {
    const NAME: &'static str = "webhook";

    /// Which webhooks are for an ask is read when it is delivered. This channel takes no answers.
    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        let ask = &offer.ask;
        let previous = self.previous_call(ask).await?;
        // A phone rings once for a card, however many calls join it.
        let has_rung = |webhook: &Channel| {
            format_of(webhook) == WebhookFormat::Ntfy && previous.as_ref().is_some_and(|call| is_for(webhook, call))
        };
        let wanted = |webhook: &Channel| is_for(webhook, ask) && !has_rung(webhook);
        self.deliver(ask.person_id, wanted, || WebhookNotice::opened(ask, offer.url.clone())).await
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        let notice = || WebhookNotice::settled(&ask, page_of(&self.graft, &ask));
        self.deliver(ask.person_id, |webhook| is_for(webhook, &ask), notice).await
    }

    async fn needs_reconnect(&self, connection: Arc<Connection>) -> Result<(), ChannelError> {
        let now = self.graft.read().connection(connection.person_id, connection.id).await?;
        if now.is_none_or(|now| now.health != Health::NeedsReconnect) {
            return Ok(());
        }
        let notice = || {
            WebhookNotice::reconnect(
                &connection,
                self.graft.url(&format!("/connections/{}", connection.id)),
                self.graft.now(),
            )
        };
        self.deliver(connection.person_id, |_| true, notice).await
    }

    /// Only the asks that a webhook may still have to be told of are read.
    async fn catch_up(&self, desk: &Desk) -> Result<Vec<Ask>, ChannelError> {
        let mut asks = Vec::new();
        for id in self.graft.read().open_asks_with_webhooks().await? {
            asks.extend(desk.ask(id).await?.filter(|ask| ask.is_open(self.graft.now())));
        }
        Ok(asks)
    }
}

/// A new webhook is not sent the asks that were open before it, at the next restart.
fn is_for(webhook: &Channel, ask: &Ask) -> bool {
    webhook.covers(ask.person_id, ask.agent_id) && webhook.created_at <= ask.asked_at
}

/// After a pause this long, a new call is news even if the earlier ones are still unanswered.
const RING_AGAIN_AFTER: Duration = Duration::from_secs(10 * 60);
