//! The adapter: it keeps a worker running for each bot, and tells it when to look at the asks again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use graft_actors::ChannelHandle;
use graft_domain::{Ask, PersonId};
use graft_storage::{CallQueue, Change};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::api::ApiConfig;
use super::bot::Bot;
use super::state::CHANNEL;
use super::worker;
use crate::adapter::{Adapter, ChannelError};
use crate::desk::Desk;
use crate::offer::Offer;

/// The adapter for everyone's bots. Register one, and give a clone to the pages.
#[derive(Clone)]
pub struct Telegram {
    pub(super) graft: ChannelHandle,
    pub(super) config: ApiConfig,
    /// The people whose bot has a worker on this node, each with the signal that wakes it.
    workers: Arc<Mutex<HashMap<PersonId, Arc<Notify>>>>,
}

impl Telegram {
    pub fn new(graft: ChannelHandle, config: ApiConfig) -> Self {
        Self { graft, config, workers: Arc::default() }
    }

    fn wake(&self, person: PersonId) {
        if let Some(worker) = self.workers().get(&person) {
            worker.notify_one();
        }
    }

    fn wake_all(&self) {
        self.workers().values().for_each(|worker| worker.notify_one());
    }

    fn workers(&self) -> MutexGuard<'_, HashMap<PersonId, Arc<Notify>>> {
        self.workers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Adapter for Telegram {
    const NAME: &'static str = CHANNEL;

    /// A worker reads and answers only the asks of its own bot's owner.
    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        self.wake(offer.ask.person_id);
        Ok(())
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.wake(ask.person_id);
        Ok(())
    }

    /// Each worker reads the open asks itself.
    async fn catch_up(&self, _: &Desk) -> Result<Vec<Ask>, ChannelError> {
        self.wake_all();
        Ok(Vec::new())
    }

    async fn listen(&self, desk: Desk) -> Result<(), ChannelError> {
        let stop = self.graft.closing().child_token();
        let _stop_workers = stop.clone().drop_guard();
        let mut feed = self.graft.feed();
        let mut running = FuturesUnordered::new();
        self.workers().clear();
        loop {
            for person in self.graft.read().people_with_adapter_state(CHANNEL).await? {
                if self.workers().contains_key(&person) {
                    continue;
                }
                let woken = Arc::new(Notify::new());
                let Some(bot) = Bot::of(person, &self.graft, &desk, &self.config).await? else { continue };
                self.workers().insert(person, Arc::clone(&woken));
                // A stop waits for a message that is being sent, so that its id is stored.
                let task = self.graft.spawn_to_completion(worker::run(bot, woken, stop.clone()));
                running.push(async move {
                    if task.await.is_err() {
                        sleep(AFTER_PANIC).await;
                    }
                    person
                });
            }
            loop {
                tokio::select! {
                    Some(person) = running.next() => {
                        self.workers().remove(&person);
                        break;
                    }
                    change = feed.next() => match change {
                        Some(Change::Call(CallQueue(person, ..), _)) => self.wake(person),
                        Some(Change::Channels(person)) if self.workers().contains_key(&person) => self.wake(person),
                        Some(Change::Channels(_) | Change::Missed) => break self.wake_all(),
                        Some(_) => {}
                        None => return Ok(()),
                    },
                }
            }
        }
    }
}

const AFTER_PANIC: Duration = Duration::from_secs(10);
