//! Reaches a person who is away: a notice with the console URL, signed as Standard Webhooks or in ntfy's form.

mod notice;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use graft_actors::{ChannelHandle, Error};
use graft_domain::{
    Ask, Channel, ChannelId, ChannelKind, Connection, Delivery, Health, PersonId, WebhookFormat, WebhookTarget,
};
use graft_storage::{AskFilter, NoticeTurn};
use secrecy::ExposeSecret;

use crate::actor::{TRIES, back_off};
use crate::adapter::{Adapter, ChannelError};
use crate::channels::webhook::notice::WebhookNotice;
use crate::desk::{Desk, page_of};
use crate::offer::Offer;

/// The adapter for everyone's webhooks.
#[derive(Clone)]
pub struct Webhooks(ChannelHandle);

impl Webhooks {
    pub fn new(graft: ChannelHandle) -> Self {
        Self(graft)
    }

    /// Sends a test notice, once, and says how that went.
    pub async fn test(&self, person: PersonId, id: ChannelId) -> Result<Delivery, Error> {
        let webhook = self.0.read().webhooks(person).await?.into_iter().find(|(webhook, _)| webhook.id == id);
        let (webhook, target) = webhook.ok_or(Error::NotFound("webhook"))?;
        let notice = WebhookNotice::test(self.0.url("/pending"), self.0.now());
        self.0.take_notice(id, &notice.topic, LEASE).await?;
        let (delivery, _) = self.post(&webhook, &target, &notice).await;
        self.0.end_try(id, &notice.topic, &delivery, None).await?;
        Ok(delivery)
    }

    /// The call of the same agent and code that was made shortly before this one, if it is still open.
    async fn previous_call(&self, ask: &Ask) -> Result<Option<Ask>, ChannelError> {
        let Some(run) = ask.run() else { return Ok(None) };
        let filter =
            AskFilter { agent: Some(ask.agent_id), tool: Some(run.tool_id), before: Some(ask.id), ..AskFilter::open() };
        let previous = self.0.read().asks(ask.person_id, filter, 1).await?.items.pop();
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
        let mut webhooks = self.0.read().webhooks(person).await?;
        webhooks.retain(|(webhook, _)| wanted(webhook));
        if webhooks.is_empty() {
            return Ok(());
        }
        let notice = notice();
        let suited = webhooks.iter().filter(|(webhook, _)| notice.suits(format_of(webhook)));
        let tries: Vec<_> = suited.map(|(webhook, target)| self.try_once(webhook, target, &notice)).collect();
        join_all(tries).await.into_iter().collect()
    }

    /// The count of tries is in the store, so it is bounded across nodes and restarts.
    async fn try_once(
        &self,
        webhook: &Channel,
        target: &WebhookTarget,
        notice: &WebhookNotice,
    ) -> Result<(), ChannelError> {
        let take = || self.0.take_notice(webhook.id, &notice.topic, LEASE);
        let mut turn = take().await?;
        if turn == NoticeTurn::NotYet {
            // Mostly another node is sending it just now, which is no failure.
            tokio::time::sleep(Duration::from_secs(1)).await;
            turn = take().await?;
        }
        let tries = match turn {
            NoticeTurn::Mine(tries) => tries,
            NoticeTurn::NotYet => return Err(format!("webhook {} is not due another try yet", webhook.id).into()),
            NoticeTurn::Done => return Ok(()),
        };
        let this = self.clone();
        let webhook = webhook.clone();
        let target = target.clone();
        let notice = notice.clone();
        // A try that a stop cut off before its record would be made again, and ntfy would show both.
        let tried = self.0.spawn_to_completion(async move {
            let (delivery, may_pass) = this.post(&webhook, &target, &notice).await;
            let next = (may_pass && tries < TRIES).then(|| delivery.at + back_off(tries) / 2);
            this.0.end_try(webhook.id, &notice.topic, &delivery, next).await?;
            next.map_or(Ok(()), |_| Err(format!("webhook {}: {}", webhook.id, delivery.message).into()))
        });
        tried.await?
    }

    /// How it went, and whether it failed in a way that may pass.
    async fn post(&self, webhook: &Channel, target: &WebhookTarget, notice: &WebhookNotice) -> (Delivery, bool) {
        let (headers, body) = match format_of(webhook) {
            WebhookFormat::Standard => notice.standard(webhook.id, target.secret.as_ref(), self.0.now()),
            WebhookFormat::Ntfy => notice.ntfy(target.secret.as_ref()),
        };
        let sent = self.0.post_notice(target.url.expose_secret(), headers, body).await;
        let delivered = matches!(sent, Ok(200..300));
        let may_pass = matches!(sent, Err(_) | Ok(408 | 429 | 500..));
        let message = match sent {
            Ok(status @ 300..400) => format!("The receiver answered {status}. A redirect is not followed."),
            Ok(status) => format!("The receiver answered {status}."),
            Err(failure) => failure.message,
        };
        (Delivery { at: self.0.now(), delivered, message }, may_pass)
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
        let notice = || WebhookNotice::settled(&ask, page_of(&self.0, &ask));
        self.deliver(ask.person_id, |webhook| is_for(webhook, &ask), notice).await
    }

    async fn needs_reconnect(&self, connection: Arc<Connection>) -> Result<(), ChannelError> {
        let now = self.0.read().connection(connection.person_id, connection.id).await?;
        if now.is_none_or(|now| now.health != Health::NeedsReconnect) {
            return Ok(());
        }
        let notice = || {
            WebhookNotice::reconnect(&connection, self.0.url(&format!("/connections/{}", connection.id)), self.0.now())
        };
        self.deliver(connection.person_id, |_| true, notice).await
    }

    /// Only the asks that a webhook may still have to be told of are read.
    async fn catch_up(&self, desk: &Desk) -> Result<Vec<Ask>, ChannelError> {
        let mut asks = Vec::new();
        for id in self.0.read().open_asks_with_webhooks().await? {
            asks.extend(desk.ask(id).await?.filter(|ask| ask.is_open(self.0.now())));
        }
        Ok(asks)
    }
}

/// A new webhook is not sent the asks that were open before it, at the next restart.
fn is_for(webhook: &Channel, ask: &Ask) -> bool {
    webhook.covers(ask.person_id, ask.agent_id) && webhook.created_at <= ask.asked_at
}

fn format_of(webhook: &Channel) -> WebhookFormat {
    match webhook.kind {
        ChannelKind::Webhook { format, .. } => format,
        ChannelKind::Remote => WebhookFormat::default(),
    }
}

/// Longer than a request may take.
const LEASE: Duration = Duration::from_secs(25);
/// After a pause this long, a new call is news even if the earlier ones are still unanswered.
const RING_AGAIN_AFTER: Duration = Duration::from_secs(10 * 60);
