//! Holds an ask's waiting calls and its timer, and carries out what `graft_domain::ask_life` decides.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use graft_domain::ask_life::{Effect, Ending, Event, Life, RETRY, WaiterId};
use graft_domain::{Ask, AskId, AskState, PersonId};
use ractor::ActorRef;

use super::message::{AskMessage, Prepared, WaitReply, Waiter};
use super::rows;
use super::store_answer::store_answer;
use crate::adapter::message::{Notice, OfferedAsk, Settled};
use crate::error::Error;
use crate::supervisor::Child;
use crate::system::System;
use crate::timer::Timer;

pub(crate) struct AskActor {
    system: System,
    person: PersonId,
    id: AskId,
    myself: ActorRef<AskMessage>,
    life: Life,
    /// The row may have changed, and the last attempt to read it failed.
    behind: bool,
    calls: HashMap<WaiterId, (Arc<Waiter>, WaitReply)>,
    last_call: WaiterId,
    timer: Option<Timer>,
}

impl Child for AskActor {
    type Key = (PersonId, AskId);
    type Message = AskMessage;

    type Context = System;

    fn new(system: System, (person, id): Self::Key, myself: ActorRef<AskMessage>) -> Self {
        let calls = HashMap::new();
        Self { system, person, id, myself, life: Life::default(), behind: false, calls, last_call: 0, timer: None }
    }

    fn on_restart() -> Option<AskMessage> {
        Some(AskMessage::Restarted)
    }

    async fn handle(&mut self, message: AskMessage) {
        match message {
            AskMessage::Restore { expires_at } => self.advance(Event::Restored { expires_at }, None).await,
            AskMessage::Restarted => {
                self.advance(Event::Restarted, None).await;
                self.read().await.ok();
            }
            AskMessage::Read => {
                if let Some(ask) =
                    self.read().await.ok().filter(|ask| ask.state == AskState::Open && ask.last_attempt.is_some())
                {
                    self.system.notify(&Notice::Changed(ask));
                }
            }
            AskMessage::Wait(waiter, reply) => self.join(waiter, reply).await,
            AskMessage::Answer(answer, reply) => drop(reply.send(self.answer(&answer).await)),
            AskMessage::NoteAttempt(reason, reply) => drop(reply.send(self.note_attempt(reason).await)),
            AskMessage::Tick => {
                // The row is read again while calls wait, so that they get their answer even if a wake-up was lost.
                if self.life.is_unread() || self.behind || !self.calls.is_empty() {
                    self.read().await.ok();
                }
                self.advance(Event::Tick, None).await;
            }
        }
        let now = self.system.now();
        let due = self.life.next_tick(now).map(|due| if self.behind { due.min(now + RETRY) } else { due });
        self.timer = due.map(|due| Timer::after(due.since(now), &self.myself, AskMessage::Tick));
    }
}

impl AskActor {
    async fn read(&mut self) -> Result<Arc<Ask>, Error> {
        let found = self.system.store.read().ask(self.person, self.id).await;
        self.behind = found.is_err();
        let Some(ask) = found.inspect_err(|error| tracing::warn!(%error, ask = %self.id, "cannot read an ask"))? else {
            self.myself.drain().ok();
            return Err(Error::NotFound("ask"));
        };
        let ask = Arc::new(ask);
        self.advance(seen(&ask), Some(Arc::clone(&ask))).await;
        Ok(ask)
    }

    async fn join(&mut self, waiter: Arc<Waiter>, reply: WaitReply) {
        let ask = match self.read().await {
            Ok(ask) => ask,
            Err(error) => return drop(reply.send(Err(error))),
        };
        let until = waiter.deadline(&ask, self.system.now());
        self.last_call += 1;
        self.calls.retain(|_, (waiter, _)| !waiter.call.has_ended());
        self.calls.insert(self.last_call, (waiter, reply));
        self.advance(Event::Joined { call: self.last_call, until }, Some(ask)).await;
    }

    async fn answer(&mut self, answer: &Prepared) -> Result<Ask, Error> {
        let call_waiting = answer.call_follows || self.calls.values().any(|(waiter, _)| !waiter.call.has_ended());
        let stored = store_answer(&self.system, answer, call_waiting).await;
        if let Ok(ask) = &stored {
            self.advance(seen(ask), Some(Arc::new(ask.clone()))).await;
        }
        stored
    }

    async fn note_attempt(&self, reason: String) -> Result<(), Error> {
        let mut tx = self.system.store.begin(self.person).await?;
        let ask = tx.read().ask(self.person, self.id).await?.ok_or(Error::NotFound("ask"))?;
        if tx.update_open_ask(&Ask { last_attempt: Some(reason).filter(|reason| !reason.is_empty()), ..ask }).await? {
            tx.commit().await?;
        }
        Ok(())
    }

    async fn expire(&self) -> Result<Ask, Error> {
        let _turn = self.system.expiring.lock().await;
        let mut tx = self.system.store.begin(self.person).await?;
        let ask = tx.read().ask(self.person, self.id).await?.ok_or(Error::NotFound("ask"))?;
        let expired = rows::settle(&mut tx, &ask, Ending::Expired, self.system.now()).await?;
        tx.commit().await?;
        Ok(expired.unwrap_or(ask))
    }

    /// Applies an event to the ask's [`Life`] and carries out the effects. `row` is the ask, if it has just been read.
    async fn advance(&mut self, event: Event, mut row: Option<Arc<Ask>>) {
        let mut effects = VecDeque::from(self.step(event));
        while let Some(effect) = effects.pop_front() {
            match (effect, &row) {
                (Effect::Expire, _) => match self.expire().await {
                    Ok(ask) => {
                        effects.extend(self.step(seen(&ask)));
                        row = Some(Arc::new(ask));
                    }
                    Err(error) => tracing::warn!(%error, ask = %self.id, "cannot expire an ask yet"),
                },
                (Effect::Release(call) | Effect::GiveLink(call), _) => self.end_wait(call, row.as_ref()),
                (Effect::Stop, _) => drop(self.myself.drain()),
                (Effect::Offer, Some(ask)) => {
                    self.system.notify(&Notice::Offer(OfferedAsk { ask: Arc::clone(ask), call: None }))
                }
                (Effect::OfferCall(call), Some(ask)) => {
                    if let Some(call) = self.calls.get(&call).and_then(|(waiter, _)| waiter.first_offer()) {
                        self.system.notify(&Notice::Offer(OfferedAsk { ask: Arc::clone(ask), call: Some(call) }));
                    }
                }
                (Effect::TellSettled, Some(ask)) => {
                    self.system.notify(&Notice::Settled(Settled { ask: Arc::clone(ask) }))
                }
                (Effect::Offer | Effect::OfferCall(_) | Effect::TellSettled, None) => {}
            }
        }
    }

    fn step(&mut self, event: Event) -> Vec<Effect> {
        let (life, effects) = std::mem::take(&mut self.life).step(event, self.system.now());
        self.life = life;
        effects
    }

    /// Ends a call's wait. If the ask is known to have settled, the call gets the ask instead of a link to it.
    fn end_wait(&mut self, call: WaiterId, row: Option<&Arc<Ask>>) {
        let Some((_, reply)) = self.calls.remove(&call) else { return };
        reply.send(Ok(row.filter(|ask| ask.state != AskState::Open).cloned())).ok();
    }
}

fn seen(ask: &Ask) -> Event {
    Event::Seen { state: ask.state, expires_at: ask.expires_at }
}
