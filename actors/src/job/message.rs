//! What a job actor is told.

/// Each message makes the actor read its job's row and act on it.
pub(crate) enum JobMessage {
    Changed,
    Renew,
}
