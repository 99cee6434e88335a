//! Remembers how each token endpoint takes the client's secret.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use graft_domain::ClientAuth;

/// The token URLs that were seen to want the client's secret in the body.
#[derive(Default)]
pub(crate) struct ClientAuthCache(Mutex<HashSet<String>>);

impl ClientAuthCache {
    /// Both ways to send the secret, the likelier one first.
    pub fn order(&self, token_url: &str) -> [ClientAuth; 2] {
        if self.urls().contains(token_url) {
            [ClientAuth::Body, ClientAuth::Basic]
        } else {
            [ClientAuth::Basic, ClientAuth::Body]
        }
    }

    pub fn remember(&self, token_url: &str, client_auth: ClientAuth) {
        match client_auth {
            ClientAuth::Body => self.urls().insert(token_url.to_owned()),
            ClientAuth::Basic => self.urls().remove(token_url),
        };
    }

    fn urls(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
