//! Supervises families of actors, with one actor for each key. ractor only reports a failure, so restarts are done
//! here.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, MessagingErr, SpawnErr, SupervisionEvent};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::error::Error;
use crate::timer::Timer;

/// A supervised actor. All of its state can be rebuilt from the database.
pub(crate) trait Child: Send + Sized + 'static {
    type Key: Clone + Eq + Hash + Debug + Send + Sync + 'static;
    type Message: Send + 'static;
    /// What all actors of the family share.
    type Context: Clone + Send + Sync + 'static;

    /// Makes the actor. This runs inside the supervisor's handler, so it must not read the database.
    fn new(context: Self::Context, key: Self::Key, myself: ActorRef<Self::Message>) -> Self;

    /// Returns the first message to handle after a restart, for an actor that has timers or work to resume.
    fn on_restart() -> Option<Self::Message> {
        None
    }

    fn handle(&mut self, message: Self::Message) -> impl Future<Output = ()> + Send;
}

/// Where a handler sends its result.
pub(crate) type Reply<T> = oneshot::Sender<Result<T, Error>>;

/// An actor that kept failing, and gets no messages until it is tried again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parked {
    pub family: &'static str,
    pub key: String,
}

/// The way to a family's actors, which start when they first get a message.
///
/// It names their key and their message but not their type, so a sender need not import the actor.
pub(crate) struct Family<K, M> {
    name: &'static str,
    slots: Arc<Slots<K, M>>,
    supervisor: OnceLock<ActorRef<K>>,
}

type Slots<K, M> = Mutex<HashMap<K, Slot<M>>>;

struct Slot<M> {
    actor: Option<ActorRef<M>>,
    /// The messages that came while no actor could take them.
    queue: Vec<M>,
    failures: u32,
    failed_at: Option<Instant>,
    restart: Option<Timer>,
}

impl<K: Clone + Eq + Hash + Debug + Send + Sync + 'static, M: Send + 'static> Family<K, M> {
    /// Makes an empty family. `name` is its name in logs and in health.
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name, slots: Arc::default(), supervisor: OnceLock::new() }
    }

    /// Starts the supervisor, which makes a `C` for each key.
    pub(crate) async fn start<C: Child<Key = K, Message = M>>(
        &self,
        context: &C::Context,
        root: ActorCell,
    ) -> Result<(), SpawnErr> {
        let supervisor = Supervisor::<C> { name: self.name, context: context.clone(), slots: Arc::clone(&self.slots) };
        let (supervisor, _) = Actor::spawn_linked(None, supervisor, (), root).await?;
        self.supervisor.get_or_init(|| supervisor);
        Ok(())
    }

    /// Sends a message, and starts the actor if needed. Messages to one key arrive in order, but a parked actor gets
    /// none.
    pub(crate) fn send(&self, key: K, message: M) {
        let mut slots = lock(&self.slots);
        if let Some(slot) = slots.get_mut(&key) {
            slot.deliver(message);
        } else if self.supervisor.get().is_some_and(|supervisor| supervisor.send_message(key.clone()).is_ok()) {
            slots.insert(key, Slot { actor: None, queue: vec![message], failures: 0, failed_at: None, restart: None });
        }
    }

    /// Sends only to an actor that is running already.
    pub(crate) fn wake(&self, key: &K, message: M) {
        if let Some(slot) = lock(&self.slots).get_mut(key) {
            slot.deliver(message);
        }
    }

    pub(crate) fn wake_all(&self, message: impl Fn() -> M) {
        self.wake_those(|_| true, message);
    }

    pub(crate) fn wake_those(&self, wanted: impl Fn(&K) -> bool, message: impl Fn() -> M) {
        lock(&self.slots).iter_mut().filter(|(key, _)| wanted(key)).for_each(|(_, slot)| slot.deliver(message()));
    }

    /// Sends a request and awaits its reply. If the actor fails first, its successor is asked.
    pub(crate) async fn call<T>(&self, key: K, request: impl Fn(Reply<T>) -> M) -> Result<T, Error> {
        for _ in 0..3 {
            let (reply, result) = oneshot::channel();
            self.send(key.clone(), request(reply));
            if let Ok(result) = result.await {
                return result;
            }
        }
        Err(Error::Unavailable)
    }

    pub(crate) fn parked(&self) -> Vec<Parked> {
        let slots = lock(&self.slots);
        let parked = slots.iter().filter(|(_, slot)| slot.is_parked());
        parked.map(|(key, _)| Parked { family: self.name, key: format!("{key:?}") }).collect()
    }
}

impl<M: Send + 'static> Slot<M> {
    fn deliver(&mut self, message: M) {
        let undelivered = match &self.actor {
            Some(actor) => match actor.send_message(message) {
                Err(MessagingErr::SendErr(message)) => message,
                _ => return,
            },
            None => message,
        };
        if !self.is_parked() {
            self.queue.push(undelivered);
        }
    }

    fn is_parked(&self) -> bool {
        self.actor.is_none() && self.failures >= FAILURES_TO_PARK
    }

    /// Counts a failure, and gives the delay before the restart.
    fn fail(&mut self, now: Instant) -> Duration {
        let recent = self.failed_at.replace(now).is_some_and(|last| now - last < FAILURES_COUNT_FOR);
        self.failures = if recent { self.failures + 1 } else { 1 };
        if self.is_parked() {
            self.queue.clear();
            return PARKED_FOR;
        }
        FIRST_BACK_OFF * 2u32.pow(self.failures - 1)
    }
}

/// Starts and restarts one family's actors. Its only message is the key of an actor to start.
struct Supervisor<C: Child> {
    name: &'static str,
    context: C::Context,
    slots: Arc<Slots<C::Key, C::Message>>,
}

impl<C: Child> Actor for Supervisor<C> {
    type Msg = C::Key;
    type State = HashMap<ActorId, C::Key>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<C::Key>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        Ok(HashMap::new())
    }

    async fn handle(&self, myself: ActorRef<C::Key>, key: C::Key, children: &mut Self::State) -> Handled {
        let arguments = (self.context.clone(), key.clone());
        let spawned = Actor::spawn_linked(None, ChildRunner::<C>(PhantomData), arguments, myself.get_cell()).await;
        let mut slots = lock(&self.slots);
        let Some(slot) = slots.get_mut(&key) else { return Ok(()) };
        match spawned {
            Ok((actor, _)) => {
                children.insert(actor.get_id(), key);
                slot.actor = Some(actor);
                let first = slot.restart.take().and_then(|_| C::on_restart());
                first.into_iter().chain(std::mem::take(&mut slot.queue)).for_each(|message| slot.deliver(message));
            }
            Err(error) => restart_later::<C>(self.name, slot, &myself, key, &error),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<C::Key>,
        event: SupervisionEvent,
        children: &mut Self::State,
    ) -> Handled {
        let (child, failure) = match event {
            SupervisionEvent::ActorTerminated(child, ..) => (child, None),
            SupervisionEvent::ActorFailed(child, error) => (child, Some(error)),
            _ => return Ok(()),
        };
        let Some(key) = children.remove(&child.get_id()) else { return Ok(()) };
        let mut slots = lock(&self.slots);
        let Some(slot) = slots.get_mut(&key) else { return Ok(()) };
        slot.actor = None;
        match failure {
            Some(error) => restart_later::<C>(self.name, slot, &myself, key, &error),
            None if slot.queue.is_empty() => drop(slots.remove(&key)),
            None => drop(myself.send_message(key)),
        }
        Ok(())
    }
}

impl<C: Child> Drop for Supervisor<C> {
    /// Drops the queued messages, so that their callers learn that no reply will come.
    fn drop(&mut self) {
        lock(&self.slots).clear();
    }
}

fn restart_later<C: Child>(
    family: &str,
    slot: &mut Slot<C::Message>,
    supervisor: &ActorRef<C::Key>,
    key: C::Key,
    error: &dyn std::fmt::Display,
) {
    let delay = slot.fail(Instant::now());
    tracing::error!(family, ?key, %error, parked = slot.is_parked(), ?delay, "an actor failed");
    slot.restart = Some(Timer::after(delay, supervisor, key));
}

/// Runs a [`Child`] on ractor.
struct ChildRunner<C>(PhantomData<fn() -> C>);

impl<C: Child> Actor for ChildRunner<C> {
    type Msg = C::Message;
    type State = C;
    type Arguments = (C::Context, C::Key);

    async fn pre_start(
        &self,
        myself: ActorRef<C::Message>,
        (context, key): Self::Arguments,
    ) -> Result<C, ActorProcessingErr> {
        Ok(C::new(context, key, myself))
    }

    async fn handle(&self, _: ActorRef<C::Message>, message: C::Message, child: &mut C) -> Handled {
        // The future is boxed, so that an idle actor's task is not as large as its largest handler.
        Box::pin(child.handle(message)).await;
        Ok(())
    }
}

/// The parent of the supervisors. Stopping it stops every actor.
pub(crate) struct Root;

impl Actor for Root {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<()>, (): ()) -> Handled {
        Ok(())
    }
}

type Handled = Result<(), ActorProcessingErr>;

/// Locks a mutex and ignores poisoning. Use it only for state that stays valid if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const FIRST_BACK_OFF: Duration = Duration::from_millis(50);
const FAILURES_TO_PARK: u32 = 6;
const FAILURES_COUNT_FOR: Duration = Duration::from_secs(60);
const PARKED_FOR: Duration = Duration::from_secs(300);
