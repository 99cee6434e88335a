//! What an ask actor is told.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use graft_domain::{AgentId, Ask, AskId, ConnectionId, Timestamp, YesLimits};

use crate::adapter::message::{Answer, WaitingCall};
use crate::connection::grant::TriedGrant;
use crate::supervisor::Reply;

pub(crate) enum AskMessage {
    Restore {
        expires_at: Timestamp,
    },
    Restarted,
    /// The row may have changed.
    Read,
    Wait(Arc<Waiter>, WaitReply),
    Answer(Arc<Prepared>, Reply<Ask>),
    NoteAttempt(String, Reply<()>),
    Tick,
}

/// A waiting call gets the settled ask through this, or `None` if its wait ended first.
pub(crate) type WaitReply = Reply<Option<Arc<Ask>>>;

/// An answer whose slow checks are done, so that the actor has only to store it.
pub(crate) struct Prepared {
    pub(super) answer: Answer,
    pub(super) ask_every_time: Option<bool>,
    pub(super) once: bool,
    pub(super) only_reads: bool,
    /// The answer was given in the console or through the API, and not on a channel.
    pub(super) is_owners_own: bool,
    pub(super) limits: YesLimits,
    pub(super) also: Vec<AskId>,
    pub(super) approve_build: bool,
    pub(super) connection: ConnectionAnswer,
    pub(super) call_follows: bool,
}

/// What a yes to a `connect` or `credential` ask gives. It is empty for any other answer.
#[derive(Default)]
pub(crate) struct ConnectionAnswer {
    pub(super) grant: Option<TriedGrant>,
    /// The agent gets this connection, and no new one is made.
    pub(super) existing: Option<ConnectionId>,
    /// These agents get the connection too.
    pub(super) share_with: Vec<AgentId>,
}

/// A waiting call. It outlives a failure of the ask's actor, so a restart keeps its deadline and does not offer it
/// twice.
pub(crate) struct Waiter {
    pub(super) call: WaitingCall,
    pub(super) usual_deadline: Timestamp,
    pub(super) deadline: OnceLock<Timestamp>,
    pub(super) offered: AtomicBool,
}

impl Waiter {
    pub(super) fn deadline(&self, ask: &Ask, now: Timestamp) -> Timestamp {
        *self.deadline.get_or_init(|| self.call.handle.patience(ask).map_or(self.usual_deadline, |span| now + span))
    }

    pub(super) fn first_offer(&self) -> Option<WaitingCall> {
        (!self.offered.swap(true, Ordering::Relaxed)).then(|| self.call.clone())
    }
}
