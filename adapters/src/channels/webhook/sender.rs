//! Sends one notice to one webhook: once across nodes, again after a failure, and not while its receiver asks for a pause.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use graft_actors::{ChannelHandle, Error};
use graft_domain::{Channel, ChannelId, ChannelKind, Delivery, Timestamp, WebhookFormat, WebhookTarget};
use graft_storage::NoticeTurn;
use secrecy::ExposeSecret;
use tokio::time::sleep;

use super::notice::WebhookNotice;
use crate::actor::{TRIES, back_off};
use crate::adapter::ChannelError;
use crate::channels::post::Posted;

#[derive(Clone)]
pub(super) struct Sender {
    graft: ChannelHandle,
    /// The notices that wait for the end of a webhook's pause take its lock in turn, so that they leave one at a time.
    queues: Arc<Mutex<HashMap<ChannelId, Weak<tokio::sync::Mutex<()>>>>>,
}

/// What is left to do after a try that needs no ordinary retry.
enum Tried {
    Done,
    PausedUntil(Timestamp),
}

impl Sender {
    pub(super) fn new(graft: ChannelHandle) -> Self {
        Self { graft, queues: Arc::default() }
    }

    /// It fails if the notice is worth another try soon. One that meets a pause is sent later, by a task of its own,
    /// since a pause may outlast all of an adapter's retries.
    pub(super) async fn send(
        &self,
        webhook: &Channel,
        target: &WebhookTarget,
        notice: &WebhookNotice,
    ) -> Result<(), ChannelError> {
        if let Tried::PausedUntil(_) = self.try_once(webhook, target, notice).await? {
            let later = self.clone().send_after_pause(webhook.clone(), notice.clone());
            tokio::spawn(self.graft.closing().clone().run_until_cancelled_owned(later));
        }
        Ok(())
    }

    /// Sends a notice once, and at once, because its owner waits to see how that goes.
    pub(super) async fn send_test(
        &self,
        webhook: &Channel,
        target: &WebhookTarget,
        notice: &WebhookNotice,
    ) -> Result<Delivery, Error> {
        self.graft.take_notice(webhook.id, &notice.topic, LEASE).await?;
        let delivery = self.post(webhook, target, notice).await.delivery;
        self.graft.end_try(webhook.id, &notice.topic, &delivery, None).await?;
        Ok(delivery)
    }

    async fn send_after_pause(self, webhook: Channel, notice: WebhookNotice) {
        let queue = self.queue(webhook.id);
        let _turn = queue.lock().await;
        let mut failures = 0;
        while failures < TRIES && self.graft.now() < notice.at + GIVE_UP_AFTER {
            match self.try_as_it_stands(&webhook, &notice).await {
                Ok(Tried::Done) => return,
                // An edit of the webhook may end the pause early.
                Ok(Tried::PausedUntil(until)) => sleep(until.since(self.graft.now()).min(LEASE)).await,
                Err(error) => {
                    failures += 1;
                    tracing::warn!(%error, "a notice that waited for a pause failed");
                    sleep(back_off(failures)).await;
                }
            }
        }
    }

    /// During a pause the webhook may have been edited or removed, and the ask answered.
    async fn try_as_it_stands(&self, before: &Channel, notice: &WebhookNotice) -> Result<Tried, ChannelError> {
        if let Some(id) = notice.while_open
            && self.graft.read().any_ask(id).await?.is_none_or(|ask| !ask.is_open(self.graft.now()))
        {
            return Ok(Tried::Done);
        }
        let webhooks = self.graft.read().webhooks(before.person_id).await?;
        match webhooks.iter().find(|(webhook, _)| webhook.id == before.id) {
            Some((webhook, target)) => self.try_once(webhook, target, notice).await,
            None => Ok(Tried::Done),
        }
    }

    /// The count of tries and the pause are in the store, so they hold across nodes and restarts.
    async fn try_once(
        &self,
        webhook: &Channel,
        target: &WebhookTarget,
        notice: &WebhookNotice,
    ) -> Result<Tried, ChannelError> {
        if let Some(until) = self.graft.read().webhook_pause(webhook.id).await?
            && self.graft.now() < until
        {
            return Ok(Tried::PausedUntil(until));
        }
        let take = || self.graft.take_notice(webhook.id, &notice.topic, LEASE);
        let mut turn = take().await?;
        if turn == NoticeTurn::NotYet {
            // Mostly another node is sending it just now, which is no failure. It may meet a pause, which is read anew.
            sleep(Duration::from_secs(1)).await;
            match self.graft.read().webhook_pause(webhook.id).await? {
                Some(until) if self.graft.now() < until => return Ok(Tried::PausedUntil(until)),
                _ => turn = take().await?,
            }
        }
        let tries = match turn {
            NoticeTurn::Mine(tries) => tries,
            NoticeTurn::NotYet => return Err(format!("webhook {} is not due another try yet", webhook.id).into()),
            NoticeTurn::Done => return Ok(Tried::Done),
        };
        let this = self.clone();
        let webhook = webhook.clone();
        let target = target.clone();
        let notice = notice.clone();
        // A try that a stop cut off before its record would be made again, and ntfy would show both.
        let tried = self.graft.spawn_to_completion(async move {
            let Posted { delivery, may_pass, paused_until } = this.post(&webhook, &target, &notice).await;
            if let Some(until) = paused_until {
                this.graft.pause_webhook(webhook.id, until).await?;
                this.graft.end_try(webhook.id, &notice.topic, &delivery, Some(delivery.at)).await?;
                return Ok(Tried::PausedUntil(until));
            }
            let next = (may_pass && tries < TRIES).then(|| delivery.at + back_off(tries) / 2);
            this.graft.end_try(webhook.id, &notice.topic, &delivery, next).await?;
            next.map_or(Ok(Tried::Done), |_| Err(format!("webhook {}: {}", webhook.id, delivery.message).into()))
        });
        tried.await?
    }

    async fn post(&self, webhook: &Channel, target: &WebhookTarget, notice: &WebhookNotice) -> Posted {
        let post = match format_of(webhook) {
            WebhookFormat::Standard => notice.standard(webhook.id, target, self.graft.now()),
            WebhookFormat::Ntfy => notice.ntfy(target),
        };
        let sent = self.graft.post_notice(target.url.expose_secret(), post.headers, post.body).await;
        Posted::of(sent, self.graft.now())
    }

    fn queue(&self, webhook: ChannelId) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&webhook).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(webhook, Arc::downgrade(&queue));
        queue
    }
}

pub(super) fn format_of(webhook: &Channel) -> WebhookFormat {
    match webhook.kind {
        ChannelKind::Webhook { format, .. } => format,
        ChannelKind::Remote => WebhookFormat::default(),
    }
}

/// Longer than a request may take.
const LEASE: Duration = Duration::from_secs(25);
/// This is longer than the longest pause, so that one pause alone loses no notice.
const GIVE_UP_AFTER: Duration = Duration::from_secs(48 * 3600);
