//! Passes news to each person's open sockets.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::stream;
use futures_util::stream::{BoxStream, StreamExt};
use graft_domain::{AgentId, Ask, AskId, ConnectionId, JobId, PersonId};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

/// News for one person.
#[derive(Clone, Debug)]
pub enum Push {
    /// This ask opened, changed or settled.
    Ask(Arc<Ask>),
    /// The approved call of this ask has moved on.
    Call(AskId),
    /// What this agent may do without asking may have changed.
    Approvals(AgentId),
    /// This job made progress or ended.
    Job(JobId),
    /// This connection, or the index of its API document, changed.
    Connection(ConnectionId),
    /// Some updates were lost, or a channel has changed, so the receiver must read again whatever it shows.
    Missed,
}

#[derive(Clone, Default)]
pub(crate) struct Hub(Arc<Mutex<HashMap<PersonId, broadcast::Sender<Push>>>>);

impl Hub {
    /// Subscribes to a person's updates. A reader that falls behind delays nobody, and gets [`Push::Missed`].
    pub(crate) fn subscribe(&self, person: PersonId) -> BoxStream<'static, Push> {
        let receiver = self.senders().entry(person).or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe();
        let next = |mut receiver: broadcast::Receiver<Push>| async move {
            match receiver.recv().await {
                Ok(push) => Some((push, receiver)),
                Err(RecvError::Lagged(_)) => Some((Push::Missed, receiver.resubscribe())),
                Err(RecvError::Closed) => None,
            }
        };
        stream::unfold(receiver, next).boxed()
    }

    pub(crate) fn push(&self, person: PersonId, push: Push) {
        let mut senders = self.senders();
        if senders.get(&person).is_some_and(|sender| sender.send(push).is_err()) {
            senders.remove(&person);
        }
    }

    pub(crate) fn missed(&self) {
        self.senders().retain(|_, sender| sender.send(Push::Missed).is_ok());
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<PersonId, broadcast::Sender<Push>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const BACKLOG: usize = 256;
