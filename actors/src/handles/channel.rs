//! The handle that the adapters hold.

use std::time::Duration;

use graft_domain::{ChannelId, Delivery, Failure, Timestamp};
use graft_proxy::Reply;
use graft_storage::{Feed, NoticeTurn, Reader, StoreError};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::system::System;

/// Reads asks, records answers to the kinds that a channel may answer, and delivers webhook notices.
#[derive(Clone)]
pub struct ChannelHandle {
    pub(crate) system: System,
}

impl ChannelHandle {
    /// Returns a reader of committed rows.
    pub fn read(&self) -> Reader<'_> {
        self.system.store.read()
    }

    /// Subscribes to the changes that are committed from now on.
    pub fn feed(&self) -> Feed {
        self.system.store.feed()
    }

    pub fn now(&self) -> Timestamp {
        self.system.now()
    }

    /// The public URL of a path that starts with `/`.
    pub fn url(&self, path: &str) -> String {
        self.system.url(path)
    }

    /// Returns a token that is cancelled when Graft begins to stop, so that streams can end.
    pub fn closing(&self) -> &CancellationToken {
        &self.system.closing
    }

    /// Runs short work that must not be cut off halfway. A stop waits for it.
    pub fn spawn_to_completion<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.system.tasks.spawn(work)
    }

    /// Claims the next attempt to deliver a webhook notice, if it is due. No other node can claim it during `lease`.
    pub async fn take_notice(
        &self,
        webhook: ChannelId,
        topic: &str,
        lease: Duration,
    ) -> Result<NoticeTurn, StoreError> {
        self.system.store.take_notice(webhook, topic, self.now(), lease).await
    }

    /// Posts to a webhook under the host rules, without any connection's credential.
    pub async fn post_notice(&self, url: &str, headers: Vec<(String, String)>, body: String) -> Result<Reply, Failure> {
        self.system.proxy.post_notice(url, &[], headers, body.into()).await
    }

    /// Notes that a webhook's receiver wants no notice until this time.
    pub async fn pause_webhook(&self, webhook: ChannelId, until: Timestamp) -> Result<(), StoreError> {
        self.system.store.pause_webhook(webhook, until).await
    }

    /// Stores how an attempt to deliver a notice ended, and when the next is due if there is to be one.
    pub async fn end_try(
        &self,
        webhook: ChannelId,
        topic: &str,
        delivery: &Delivery,
        next: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        self.system.store.end_try(webhook, topic, delivery, next).await
    }
}
