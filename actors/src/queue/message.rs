//! What a queue actor is told.

/// Each message makes the actor read its queue's rows and act on them.
pub(crate) enum QueueMessage {
    Changed,
}
