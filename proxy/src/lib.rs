//! The only way out to a vendor.
//!
//! A [`Proposal`] becomes a `Setup` under the [`HostRules`]. A run's [`Reach`] turns a module's [`Request`] into a
//! [`CheckedRequest`], and only such a request is given the credential and sent by the [`Proxy`].

mod auth;
mod dial;
mod hosts;
mod invalid;
mod mask;
mod oauth;
mod pipedream;
mod proposal;
mod reply;
mod request;
mod secrets;
mod send;
#[cfg(test)]
mod testing;

use std::sync::Arc;

use graft_domain::TimeSource;
use url::Url;

pub use hosts::{HostRole, HostRules, ShownHost, shown_hosts};
pub use invalid::Invalid;
pub use oauth::{RenewError, consent_url, is_google};
pub use pipedream::{PipedreamConfig, PipedreamLink};
pub use proposal::{MAX_HOSTS, Proposal};
pub use reply::Reply;
pub use request::{CheckedRead, CheckedRequest, CheckedWrite, Reach, Request};
pub use secrets::check_secrets;

/// What the proxy is made from.
pub struct ProxyConfig {
    pub rules: HostRules,
    /// The HTTP proxy that all requests go through. The environment's `HTTPS_PROXY` is never read.
    pub upstream: Option<Url>,
    pub pipedream: Option<PipedreamConfig>,
    pub clock: TimeSource,
}

/// Sends requests out under the host rules. Clones share their pooled connections.
#[derive(Clone)]
pub struct Proxy(Arc<Shared>);

struct Shared {
    dialer: dial::Dialer,
    pipedream: Option<pipedream::Pipedream>,
    client_auth: oauth::LearnedAuth,
    clock: TimeSource,
}

impl Proxy {
    /// Fails with a message that names the bad setting. It opens nothing and loads no TLS roots.
    pub fn new(config: ProxyConfig) -> Result<Self, String> {
        Self::with_resolver(config, Arc::new(dial::system_lookup))
    }

    fn with_resolver(config: ProxyConfig, lookup: dial::Lookup) -> Result<Self, String> {
        Ok(Self(Arc::new(Shared {
            dialer: dial::Dialer::new(config.rules, config.upstream, lookup)?,
            pipedream: config.pipedream.map(pipedream::Pipedream::new).transpose()?,
            client_auth: oauth::LearnedAuth::default(),
            clock: config.clock,
        })))
    }

    /// The rules that it dials by.
    pub fn rules(&self) -> &HostRules {
        self.0.dialer.rules()
    }
}

/// The largest body that goes to a vendor or comes back from one.
pub const MAX_BODY_BYTES: usize = 10 << 20;
