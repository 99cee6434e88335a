//! Keeps a run from sending a write again when the first may have taken effect.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use graft_domain::{Digest, Failure, Reason, RequestLine};
use graft_proxy::Reply;
use serde::de::IgnoredAny;
use tokio::sync::OwnedMutexGuard;

use crate::supervisor::lock;

/// A run's writes, by what each has in common with its retry.
#[derive(Default)]
pub(super) struct Repeats(Mutex<HashMap<Digest, Arc<tokio::sync::Mutex<EqualWrites>>>>);

/// What became of the equal writes so far.
#[derive(Default)]
pub(super) struct EqualWrites {
    /// The ids of those that the vendor accepted.
    accepted: Vec<u32>,
    /// Why no more may be sent.
    refusal: Option<Failure>,
}

impl Repeats {
    /// Waits until no equal write is unanswered. The next one waits until the guard is dropped.
    pub(super) async fn turn(&self, identity: Digest) -> OwnedMutexGuard<EqualWrites> {
        let equal = Arc::clone(lock(&self.0).entry(identity).or_default());
        equal.lock_owned().await
    }
}

impl EqualWrites {
    /// Refuses a retry. `abandoned` are the writes that the module had given up on when it made this one.
    pub(super) fn check(&self, abandoned: &[u32]) -> Result<(), Failure> {
        if self.accepted.iter().any(|id| abandoned.contains(id)) {
            let message = "The tool sent a write again after it had stopped waiting for the reply, or had failed to \
                           parse it. The vendor had accepted the first, so the second was not sent.";
            return Err(Failure::new(Reason::AlreadyRan, message));
        }
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Notes how a write ended. One that never left, or that the vendor turned down, may be sent again.
    pub(super) fn ended(&mut self, id: u32, line: &RequestLine, reply: Option<&Reply>) {
        let doubt = match (line.status, reply) {
            _ if !line.is_sent_write() => return,
            (None, _) => "got no reply".to_owned(),
            (Some(status @ 500..), _) => format!("got {status}"),
            _ if !line.is_accepted_write() => return,
            (_, Some(reply)) if reply.status < 500 && !is_broken_json(reply) => return self.accepted.push(id),
            (Some(status), _) => format!("got {status} with a reply that could not be read"),
        };
        let message = format!(
            "{} {}{} {doubt}, so it may have taken effect, and the tool's retry was not sent. Check at the vendor before \
             calling again.",
            line.method, line.host, line.path
        );
        self.refusal = Some(Failure::new(Reason::OutcomeUnknown, message));
    }
}

/// An SDK that cannot parse a reply takes the write for failed.
fn is_broken_json(reply: &Reply) -> bool {
    let is_json = reply.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().contains("json"));
    is_json && serde_json::Deserializer::from_slice(&reply.body).into_iter::<IgnoredAny>().any(|value| value.is_err())
}
