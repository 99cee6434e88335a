use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::{json, to_string};

use crate::db::sql;
use crate::{
    Ask, AskId, Change, Channel, ChannelId, Delivery, Digest, PersonId, Reader, Store, StoreError, Timestamp, Tx,
    WebhookTarget,
};

/// Whose turn it is to try a notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeTurn {
    /// The caller makes the next try. This is its number, counted from 1.
    Mine(usize),
    /// Another node is trying it, or its next try is not due.
    NotYet,
    /// It was delivered or given up, or its webhook is gone.
    Done,
}

impl Reader<'_> {
    /// A person's webhooks and remote adapters, oldest first.
    pub async fn channels(self, person: PersonId) -> Result<Vec<Channel>, StoreError> {
        self.records(sql!("SELECT record FROM channels WHERE person_id = $1 ORDER BY id", person)).await
    }

    /// The remote adapter whose token has this digest.
    pub async fn channel_by_token(self, token: &Digest) -> Result<Option<Channel>, StoreError> {
        self.record(sql!("SELECT record FROM channels WHERE token_hash = $1", token)).await
    }

    /// A person's webhooks, each with its target.
    pub async fn webhooks(self, person: PersonId) -> Result<Vec<(Channel, WebhookTarget)>, StoreError> {
        let vault = self.store.vault();
        let select = sql!("SELECT record, sealed FROM channels WHERE person_id = $1 AND ", person)
            .then(IS_WEBHOOK)
            .then(" ORDER BY id");
        let open = |channel: Channel, sealed: &str| {
            let target = serde_json::from_slice(vault.open(&binding(&channel), sealed)?.expose_secret());
            Ok((channel, target.map_err(|_| StoreError::Seal)?))
        };
        self.rows(select).await?.iter().map(|row| open(row.record(0)?, &row.text(1)?)).collect()
    }

    /// How a webhook's latest try ended.
    pub async fn last_delivery(self, webhook: ChannelId) -> Result<Option<Delivery>, StoreError> {
        let select = "SELECT outcome FROM notices WHERE channel_id = $1 AND outcome IS NOT NULL
            ORDER BY due_at DESC LIMIT 20";
        Ok(self.records::<Delivery>(sql!(select, webhook)).await?.into_iter().max_by_key(|delivery| delivery.at))
    }

    /// The end of the latest pause that a webhook's receiver has asked for.
    pub async fn webhook_pause(self, webhook: ChannelId) -> Result<Option<Timestamp>, StoreError> {
        let select = sql!("SELECT due_at FROM notices WHERE channel_id = $1 AND topic = $2", webhook, PAUSE);
        self.row(select).await?.map(|row| row.time(0)).transpose()
    }

    /// The open asks whose owner has a webhook that is not done with their notice, oldest first.
    pub async fn open_asks_with_webhooks(self) -> Result<Vec<AskId>, StoreError> {
        let select = "SELECT id FROM asks WHERE state = 'open' AND EXISTS (
            SELECT 1 FROM channels WHERE channels.person_id = asks.person_id AND NOT EXISTS (
                SELECT 1 FROM notices WHERE channel_id = channels.id AND topic = 'opened ' || asks.id AND done = 1
            ) AND ";
        self.rows(sql!(select).then(IS_WEBHOOK).then(") ORDER BY id")).await?.iter().map(|row| row.id(0)).collect()
    }

    /// Anyone's ask. The caller must check whose it is.
    pub async fn any_ask(self, id: AskId) -> Result<Option<Ask>, StoreError> {
        self.select_ask(sql!("SELECT record, sealed FROM asks WHERE id = $1", id)).await
    }
}

impl Tx {
    pub async fn insert_remote(&mut self, remote: &Channel, token: &Digest) -> Result<(), StoreError> {
        self.changed(Change::Channels(remote.person_id));
        let insert = "INSERT INTO channels (id, person_id, token_hash, record) VALUES ($1, $2, $3, $4)";
        self.execute(sql!(insert, remote.id, remote.person_id, token, to_string(remote)?)).await.map(drop)
    }

    pub async fn put_webhook(&mut self, webhook: &Channel, target: &WebhookTarget) -> Result<(), StoreError> {
        self.changed(Change::Channels(webhook.person_id));
        let secret = target.secret.as_ref().map(ExposeSecret::expose_secret);
        let token = target.token.as_ref().map(ExposeSecret::expose_secret);
        let clear = json!({"url": target.url.expose_secret(), "secret": secret, "token": token}).to_string();
        let sealed = self.store.vault().seal(&binding(webhook), clear.as_bytes())?;
        let put = "INSERT INTO channels (id, person_id, sealed, record) VALUES ($1, $2, $3, $4)
            ON CONFLICT (id) DO UPDATE SET sealed = $3, record = $4";
        self.execute(sql!(put, webhook.id, webhook.person_id, sealed, to_string(webhook)?)).await.map(drop)
    }

    /// Ends the pause that a webhook's former receiver asked for.
    pub async fn end_webhook_pause(&mut self, webhook: ChannelId) -> Result<(), StoreError> {
        self.execute(sql!("DELETE FROM notices WHERE channel_id = $1 AND topic = $2", webhook, PAUSE)).await.map(drop)
    }

    /// Removes a webhook or a remote adapter, and says whether there was one.
    pub async fn delete_channel(&mut self, person: PersonId, id: ChannelId) -> Result<bool, StoreError> {
        self.changed(Change::Channels(person));
        Ok(self.execute(sql!("DELETE FROM channels WHERE person_id = $1 AND id = $2", person, id)).await? == 1)
    }
}

impl Store {
    /// Takes the next try of a notice if it is due, and keeps other nodes from taking it for the length of `lease`.
    pub async fn take_notice(
        &self,
        webhook: ChannelId,
        topic: &str,
        now: Timestamp,
        lease: Duration,
    ) -> Result<NoticeTurn, StoreError> {
        let take = "INSERT INTO notices (channel_id, topic, tries, due_at, done)
            SELECT id, $2, 1, $3, 0 FROM channels WHERE id = $1
            ON CONFLICT (channel_id, topic) DO UPDATE SET tries = notices.tries + 1, due_at = $3
            WHERE notices.done = 0 AND notices.due_at <= $4";
        let taken = self.execute(sql!(take, webhook, topic, now + lease, now)).await? == 1;
        let select = "SELECT tries FROM notices WHERE channel_id = $1 AND topic = $2 AND done = 0";
        Ok(match self.read().row(sql!(select, webhook, topic)).await? {
            Some(row) if taken => NoticeTurn::Mine(usize::try_from(row.int(0)?).unwrap_or(usize::MAX)),
            Some(_) => NoticeTurn::NotYet,
            None => NoticeTurn::Done,
        })
    }

    /// Notes that a webhook's receiver wants no notice until this time.
    pub async fn pause_webhook(&self, webhook: ChannelId, until: Timestamp) -> Result<(), StoreError> {
        let pause = "INSERT INTO notices (channel_id, topic, tries, due_at, done)
            SELECT id, $2, 0, $3, 1 FROM channels WHERE id = $1
            ON CONFLICT (channel_id, topic) DO UPDATE SET due_at = $3 WHERE notices.due_at < $3";
        self.execute(sql!(pause, webhook, PAUSE, until)).await.map(drop)
    }

    /// Stores how a try ended, and when the next is due if there is to be one. Old notices are forgotten.
    pub async fn end_try(
        &self,
        webhook: ChannelId,
        topic: &str,
        delivery: &Delivery,
        next: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let end = "UPDATE notices SET outcome = $3, due_at = $4, done = $5 WHERE channel_id = $1 AND topic = $2";
        let due = next.unwrap_or(delivery.at);
        let done = i64::from(next.is_none());
        self.execute(sql!(end, webhook, topic, to_string(delivery)?, due, done)).await?;
        let forget = "DELETE FROM notices WHERE channel_id = $1 AND due_at < $2";
        self.execute(sql!(forget, webhook, delivery.at - RETENTION)).await.map(drop)
    }
}

fn binding(webhook: &Channel) -> String {
    format!("webhook {} {}", webhook.person_id, webhook.id)
}

/// The SQL condition that a row of `channels` is a webhook. Only a webhook has a sealed target.
const IS_WEBHOOK: &str = "channels.sealed IS NOT NULL";
/// The row of `notices` with this topic is no notice. It holds the end of the webhook's pause.
const PAUSE: &str = "pause";
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
