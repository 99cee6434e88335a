//! What a job actor is told.

/// Each message has the actor read its row and act on it.
pub(crate) enum JobMessage {
    Changed,
    Renew,
}
