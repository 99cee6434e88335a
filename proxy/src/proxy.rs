//! The handle that every outgoing request goes through. The modules that send add their methods to it.

use std::sync::Arc;

use graft_domain::TimeSource;
use url::Url;

use crate::oauth::ClientAuthCache;
use crate::pipedream::{PipedreamConfig, Project};
use crate::{HostRules, dial};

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
pub struct Proxy(pub(crate) Arc<ProxyState>);

pub(crate) struct ProxyState {
    pub dialer: dial::Dialer,
    pub pipedream: Option<Project>,
    pub client_auth: ClientAuthCache,
    pub clock: TimeSource,
}

impl Proxy {
    /// Fails with a message that names the bad setting. It opens nothing and loads no TLS roots.
    pub fn new(config: ProxyConfig) -> Result<Self, String> {
        Self::with_resolver(config, Arc::new(dial::system_lookup))
    }

    pub(crate) fn with_resolver(config: ProxyConfig, lookup: dial::Lookup) -> Result<Self, String> {
        Ok(Self(Arc::new(ProxyState {
            dialer: dial::Dialer::new(config.rules, config.upstream, lookup)?,
            pipedream: config.pipedream.map(Project::new).transpose()?,
            client_auth: ClientAuthCache::default(),
            clock: config.clock,
        })))
    }

    /// The rules that it dials by.
    pub fn rules(&self) -> &HostRules {
        self.0.dialer.rules()
    }
}
