//! What an ask actor is told.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use graft_domain::{Ask, Digest, Timestamp};
use tokio::sync::OnceCell;

use crate::adapter::message::{Answer, WaitingCall};
use crate::connection::grant::Grant;
use crate::error::Stop;
use crate::run::outcome::Ran;
use crate::supervisor::Reply;

pub(crate) enum AskMessage {
    Restore {
        expires_at: Timestamp,
    },
    Restarted,
    /// The row may have changed.
    Read,
    Wait(Arc<Waiter>, Reply<Option<Release>>),
    Answer(Arc<Prepared>, Reply<Ask>),
    NoteAttempt(String, Reply<()>),
    Tick,
}

/// An answer whose slow checks are done, so that the actor has only to store it.
pub(crate) struct Prepared {
    pub(super) answer: Answer,
    pub(super) ask_every_time: Option<bool>,
    pub(super) approve_build: bool,
    pub(super) grant: Option<Grant>,
    pub(super) call_follows: bool,
}

/// The outcome of the one run that identical released calls share.
pub(crate) type SharedRun = Arc<OnceCell<Result<Ran, Stop>>>;

/// A settled ask, handed to a call that waited on it.
pub(crate) struct Release {
    pub(crate) ask: Arc<Ask>,
    pub(crate) run: Option<SharedRun>,
}

/// A waiting call. It outlives a failure of the ask's actor, so its deadline and its one offer do too.
pub(crate) struct Waiter {
    pub(super) call: WaitingCall,
    pub(super) input: Option<Digest>,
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
