//! What a queue actor is told.

/// Each message has the actor read its rows and act on them.
pub(crate) enum QueueMessage {
    Changed,
}
