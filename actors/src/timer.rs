use std::time::Duration;

use ractor::ActorRef;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

/// A message that an actor sends itself later. Unlike ractor's timers, it is cancelled when it is dropped.
pub(crate) struct Timer {
    _task: AbortOnDropHandle<()>,
}

impl Timer {
    pub(crate) fn after<M: Send + 'static>(delay: Duration, actor: &ActorRef<M>, message: M) -> Self {
        let actor = actor.clone();
        let due = Instant::now() + delay;
        let task = tokio::spawn(async move {
            tokio::time::sleep_until(due).await;
            actor.send_message(message).ok();
        });
        Self { _task: AbortOnDropHandle::new(task) }
    }
}
