//! The one place that reads the time.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use graft_domain::{TimeSource, Timestamp};
use tokio::time::Instant;

/// Where the present time comes from.
#[derive(Clone, Copy, Debug)]
pub struct Clock(Option<(Timestamp, Instant)>);

impl Clock {
    /// The system's clock.
    pub fn system() -> Self {
        Self(None)
    }

    /// A clock that follows tokio's from `start`, so a test can pause and advance it.
    pub fn starting_at(start: Timestamp) -> Self {
        Self(Some((start, Instant::now())))
    }

    /// The present time.
    #[expect(clippy::disallowed_methods, reason = "this is the one reader of the wall clock")]
    pub fn now(&self) -> Timestamp {
        match self.0 {
            Some((start, anchor)) => start + anchor.elapsed(),
            None => Timestamp::from_millis(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(),
        }
    }
}

impl From<Clock> for TimeSource {
    fn from(clock: Clock) -> Self {
        Arc::new(move || clock.now())
    }
}
