//! The state that the account operations share, and the person on whose behalf they run.

use std::sync::Arc;

use graft_storage::{Clock, Person, Store, Token};
use tokio::sync::Semaphore;

use super::throttle::Throttle;

/// A handle on the accounts. Clones share the count of failed attempts.
#[derive(Clone)]
pub struct Accounts {
    pub(super) store: Store,
    pub(super) clock: Clock,
    pub(super) public_url: Arc<str>,
    pub(super) throttle: Arc<Throttle>,
    /// Hashing a password takes 46 MiB, so only a few hashes run at once.
    pub(super) hashing: Arc<Semaphore>,
}

impl Accounts {
    /// Creates the handle. The links that it makes start with `public_url`.
    pub fn new(store: Store, clock: Clock, public_url: &str) -> Self {
        let public_url = public_url.trim_end_matches('/').into();
        Self { store, clock, public_url, throttle: Arc::default(), hashing: Arc::new(Semaphore::new(2)) }
    }
}

/// A person whose account is not disabled, with the sign-in or operator token that they showed.
#[derive(Clone, Debug)]
pub struct AuthenticatedPerson {
    pub person: Person,
    pub token: Token,
}
