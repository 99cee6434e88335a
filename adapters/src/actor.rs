//! An adapter's actor. Its handler only starts tasks, so a channel that hangs holds up no other ask.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use graft_actors::{
    AdapterSpec, ChannelChoices, ChannelHandle, ClientReply, Error, Graft, Link, Notice, Receiver, WaitingCall,
};
use graft_domain::{Ask, AskId};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::adapter::{Adapter, ChannelError, Offers};
use crate::desk::Desk;
use crate::offer::Offer;

/// Starts a channel as a supervised actor. It is first offered the asks that are open already.
pub fn register<A: Adapter>(graft: &Graft, adapter: A) {
    graft.add_adapter(A::NAME, Spec { adapter: Arc::new(adapter), graft: graft.channel_handle() });
}

struct Spec<A> {
    adapter: Arc<A>,
    graft: ChannelHandle,
}

impl<A: Adapter> AdapterSpec for Spec<A> {
    fn start(&self) -> Box<dyn Receiver> {
        let stop = self.graft.closing().child_token();
        let adapter = Arc::clone(&self.adapter);
        let desk = Desk::new(self.graft.clone(), A::NAME, move |ask| adapter.applies(ask));
        let dispatcher = Arc::new(Dispatcher {
            adapter: Arc::clone(&self.adapter),
            desk,
            stop: stop.clone(),
            asks: Mutex::default(),
        });
        dispatcher.spawn(|dispatcher| async move { dispatcher.keep_listening().await });
        Box::new(Actor { dispatcher, _stop: stop.drop_guard() })
    }

    fn holds(&self, ask: &Ask, call: &WaitingCall) -> Option<Duration> {
        self.adapter.holds(ask, call).filter(|_| self.adapter.applies(ask))
    }
}

struct Actor<A> {
    dispatcher: Arc<Dispatcher<A>>,
    /// Dropping this ends the actor's tasks. After a restart, the new actor reads the open asks again.
    _stop: DropGuard,
}

impl<A: Adapter> Receiver for Actor<A> {
    fn receive(&mut self, notice: Notice) {
        let dispatcher = &self.dispatcher;
        match notice {
            Notice::Offer(offer) => dispatcher.offer(offer.ask, offer.call),
            Notice::Settled(settled) => dispatcher.settled(settled.ask),
            Notice::CatchUp if A::OFFERS == Offers::EachCall => {}
            Notice::CatchUp => {
                dispatcher.spawn(|dispatcher| async move { retry::<A, _>(|| dispatcher.catch_up()).await })
            }
            Notice::Changed(ask) if !dispatcher.desk.applies(&ask) => {}
            Notice::Changed(ask) => dispatcher.changed(ask),
            Notice::NeedsReconnect(connection) => dispatcher.spawn(|dispatcher| async move {
                retry::<A, _>(|| dispatcher.adapter.needs_reconnect(connection.clone())).await;
            }),
        }
    }

    fn word_link(&mut self, link: &Link) -> Option<String> {
        self.dispatcher.adapter.word_link(link).filter(|_| self.dispatcher.desk.applies(&link.ask))
    }

    fn take_reply(&mut self, reply: ClientReply) -> BoxFuture<'static, Result<(), Error>> {
        let allow = self.dispatcher.adapter.judge_reply(&reply);
        let desk = self.dispatcher.desk.clone();
        Box::pin(async move {
            let also: Vec<_> = reply.also.iter().map(|ask| ask.id).collect();
            let choices = ChannelChoices { with_call: reply.with_call, once: false };
            match allow {
                Some(allow) => desk.record_together(reply.ask.id, &also, allow, None, choices).await.map(drop),
                None => Ok(()),
            }
        })
    }
}

struct Dispatcher<A> {
    adapter: Arc<A>,
    desk: Desk,
    stop: CancellationToken,
    asks: Mutex<Asks>,
}

#[derive(Default)]
struct Asks {
    /// These asks have been offered, and are not yet known to have settled.
    offered: HashSet<AskId>,
    queues: HashMap<AskId, Weak<AskQueue>>,
}

/// Keeps the adapter's method calls about one ask in order. It exists only while one of them is under way.
#[derive(Default)]
struct AskQueue {
    turn: tokio::sync::Mutex<()>,
    settled: CancellationToken,
}

impl<A: Adapter> Dispatcher<A> {
    fn offer(self: &Arc<Self>, ask: Arc<Ask>, call: Option<WaitingCall>) {
        let wanted = call.is_some() == (A::OFFERS == Offers::EachCall) && self.desk.applies(&ask);
        if !wanted || (call.is_none() && !self.asks().offered.insert(ask.id)) {
            return;
        }
        let queue = self.queue(ask.id);
        let offer = Offer { call, ..self.desk.offer(ask) };
        self.spawn(|dispatcher| async move {
            let once = || async {
                let _turn = queue.turn.lock().await;
                if queue.settled.is_cancelled() { Ok(()) } else { dispatcher.adapter.offer(offer.clone()).await }
            };
            retry::<A, _>(once).await;
        });
    }

    fn changed(self: &Arc<Self>, ask: Arc<Ask>) {
        let queue = self.queue(ask.id);
        self.spawn(|dispatcher| async move {
            let once = || async {
                let _turn = queue.turn.lock().await;
                if queue.settled.is_cancelled() { Ok(()) } else { dispatcher.adapter.changed(ask.clone()).await }
            };
            retry::<A, _>(once).await;
        });
    }

    fn settled(self: &Arc<Self>, ask: Arc<Ask>) {
        let was_offered = self.asks().offered.remove(&ask.id);
        if !was_offered && !self.desk.applies(&ask) {
            return;
        }
        let queue = self.queue(ask.id);
        queue.settled.cancel();
        self.spawn(|dispatcher| async move {
            let _turn = queue.turn.lock().await;
            retry::<A, _>(|| dispatcher.adapter.settled(ask.clone())).await;
        });
    }

    async fn catch_up(self: &Arc<Self>) -> Result<(), ChannelError> {
        for ask in self.adapter.catch_up(&self.desk).await? {
            self.offer(Arc::new(ask), None);
        }
        // An offered ask may have settled while notices were lost, or since the open asks were read just now.
        let mut gone = self.asks().offered.clone();
        let graft = self.desk.graft();
        if !gone.is_empty() {
            for open in graft.read().all_open_asks().await? {
                gone.remove(&open.id);
            }
        }
        for id in gone {
            graft.read().any_ask(id).await?.into_iter().for_each(|ask| self.settled(Arc::new(ask)));
        }
        Ok(())
    }

    async fn keep_listening(&self) {
        let mut failures = 0;
        loop {
            let began = Instant::now();
            let Err(error) = caught(async { self.adapter.listen(self.desk.clone()).await }).await else { return };
            failures = if began.elapsed() > LONGEST_CALL { 1 } else { failures + 1 };
            tracing::warn!(channel = A::NAME, %error, "a channel stopped listening");
            sleep(back_off(failures).min(LONGEST_CALL)).await;
        }
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work(Arc::clone(self))));
    }

    fn queue(&self, ask: AskId) -> Arc<AskQueue> {
        let queues = &mut self.asks().queues;
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        let queue = queues.get(&ask).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(ask, Arc::downgrade(&queue));
        queue
    }

    fn asks(&self) -> MutexGuard<'_, Asks> {
        self.asks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Calls one of the adapter's methods until it succeeds or has used all of its attempts.
async fn retry<A: Adapter, F: Future<Output = Result<(), ChannelError>>>(call: impl Fn() -> F) {
    for tries in 1..=TRIES {
        let outcome = timeout(LONGEST_CALL, caught(async { call().await })).await;
        let Err(error) = outcome.unwrap_or_else(|_| Err("it took too long".into())) else { return };
        tracing::warn!(channel = A::NAME, %error, tries, "a channel failed");
        if tries < TRIES {
            sleep(back_off(tries)).await;
        }
    }
}

async fn caught(call: impl Future<Output = Result<(), ChannelError>>) -> Result<(), ChannelError> {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|_| Err("it panicked".into()))
}

/// Returns the pause after this many failures. The first three pauses end within a call's usual wait.
pub(crate) fn back_off(failures: usize) -> Duration {
    Duration::from_secs([1, 3, 9, 15, 30, 60].get(failures.saturating_sub(1)).copied().unwrap_or(120))
}

pub(crate) const TRIES: usize = 8;
const LONGEST_CALL: Duration = Duration::from_secs(30);
