//! Starts the next approved call, and settles one that a crash cut off. Every node may run this actor for the same
//! queue, and a transaction decides which of them starts a call.

use std::time::Duration;

use graft_domain::call_life::CallEvent;
use graft_domain::{Ask, Hold};
use graft_storage::{CallQueue, Reads};
use ractor::ActorRef;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::message::QueueMessage;
use super::run::{StartedCall, start};
use crate::call::rows::advance;
use crate::error::Error;
use crate::supervisor::Child;
use crate::system::System;
use crate::timer::Timer;

pub(crate) struct QueueActor {
    system: System,
    queue: CallQueue,
    myself: ActorRef<QueueMessage>,
    /// This is cancelled when the run that this actor started has ended, even by a panic.
    run_ended: Option<CancellationToken>,
    _timer: Option<Timer>,
}

/// What the actor must do next, according to the queue's rows.
enum Next {
    Idle,
    Wait(Duration),
    Apply(Ask, CallEvent),
    Start(Ask),
}

impl Child for QueueActor {
    type Key = CallQueue;
    type Message = QueueMessage;
    type Context = System;

    fn new(system: System, queue: CallQueue, myself: ActorRef<QueueMessage>) -> Self {
        Self { system, queue, myself, run_ended: None, _timer: None }
    }

    fn on_restart() -> Option<QueueMessage> {
        Some(QueueMessage::Changed)
    }

    async fn handle(&mut self, _: QueueMessage) {
        if self.system.closing.is_cancelled() || self.run_ended.as_ref().is_some_and(|ended| !ended.is_cancelled()) {
            return;
        }
        // The token makes a shutdown wait for a call that is being started just now.
        let _starting = self.system.tasks.token();
        let wait = self.step().await.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot move a queue of calls on yet");
            Some(LOOK_AGAIN)
        });
        self._timer = wait.map(|wait| Timer::after(wait, &self.myself, QueueMessage::Changed));
    }
}

impl QueueActor {
    /// Takes the queue's next step, and returns how soon to check again if no change will wake the actor.
    async fn step(&mut self) -> Result<Option<Duration>, Error> {
        // Most messages need no action, so the rows are first read without taking the person's lock.
        match self.next(&mut self.system.store.clone()).await? {
            Next::Idle => return Ok(None),
            Next::Wait(wait) => return Ok(Some(wait)),
            Next::Apply(..) | Next::Start(_) => {}
        }
        let mut tx = self.system.store.begin(self.queue.0).await?;
        let now = self.system.now();
        let started = match self.next(&mut tx).await? {
            Next::Idle => return Ok(None),
            Next::Wait(wait) => return Ok(Some(wait)),
            Next::Apply(ask, event) => advance(&mut tx, &ask, event, now).await?.and(None),
            Next::Start(ask) => start(&self.system, &mut tx, &ask).await?,
        };
        tx.commit().await?;
        match started {
            Some(call) => self.spawn(call),
            None => drop(self.myself.send_message(QueueMessage::Changed)),
        }
        Ok(None)
    }

    async fn next(&self, rows: &mut impl Reads) -> Result<Next, Error> {
        let now = self.system.now();
        let first = rows.read().queued_calls(self.queue, 1).await?.pop();
        let mut blocked = None;
        for ask in rows.read().blocking_calls(self.queue, now).await? {
            let Some(call) = ask.call() else { continue };
            match (call.hold, &call.run) {
                // No call is waiting, so the hold is lifted. A later yes shows that the owner wants to go on.
                (Some(Hold::OutcomeUnknown), _) if first.is_none() => return Ok(Next::Apply(ask, CallEvent::LiftHold)),
                (Some(Hold::OutcomeUnknown), _) => blocked = blocked.or(Some(Next::Idle)),
                (Some(Hold::RateLimited { until }), _) => {
                    blocked = Some(Next::Wait(until.since(now).min(LONGEST_SLEEP)))
                }
                // This actor has no run under way, so a run that is recorded for this process must have broken off.
                (None, Some(run))
                    if run.node != self.system.store.node()
                        && now < run.deadline
                        && rows.read().node_is_alive(&run.node).await? =>
                {
                    return Ok(Next::Wait(LOOK_AGAIN));
                }
                (None, _) => return Ok(Next::Apply(ask, CallEvent::CutOff { others_queued: first.is_some() })),
            }
        }
        Ok(first.map_or(Next::Idle, |first| blocked.unwrap_or(Next::Start(first))))
    }

    fn spawn(&mut self, call: StartedCall) {
        let ended = self.run_ended.insert(CancellationToken::new()).clone();
        let on_end = OnRunEnd { ended: Some(ended.drop_guard()), actor: self.myself.clone() };
        let system = self.system.clone();
        self.system.tasks.spawn(async move {
            let _on_end = on_end;
            Box::pin(call.run(&system)).await;
        });
    }
}

/// Tells the actor that its run has ended, however it did.
struct OnRunEnd {
    ended: Option<DropGuard>,
    actor: ActorRef<QueueMessage>,
}

impl Drop for OnRunEnd {
    fn drop(&mut self) {
        drop(self.ended.take());
        self.actor.send_message(QueueMessage::Changed).ok();
    }
}

/// The actor checks again after this long when a call runs on another node, or the database failed.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// The actor checks the clock at least this often, because timers stop while a laptop sleeps and a vendor's pause does
/// not.
const LONGEST_SLEEP: Duration = Duration::from_secs(600);
