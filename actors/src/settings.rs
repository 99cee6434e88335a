//! What the actors are started with.

use std::time::Duration;

use graft_proxy::Proxy;
use graft_storage::{Clock, Store};
use graft_toolbox::Toolbox;
use graft_toolbox::sandbox::Sandbox;
use url::Url;

use crate::budget::longest_extension;

/// What the actors work with.
pub struct Parts {
    pub store: Store,
    pub proxy: Proxy,
    pub toolbox: Toolbox,
    pub sandbox: Sandbox,
    pub clock: Clock,
    pub settings: Settings,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Every link that Graft gives out starts with this URL.
    pub public_url: Url,
    /// How long a call waits for an answer.
    pub approval_wait: Duration,
    /// How long an ask stays answerable.
    pub ask_ttl: Duration,
    pub run_timeout: Duration,
    /// How much each agent's files may take.
    pub file_quota_bytes: u64,
}

impl Settings {
    /// How long a run can last, with its waits for memory and for a write that has left.
    pub(crate) fn longest_run(&self) -> Duration {
        self.run_timeout + longest_extension(self.run_timeout) + graft_toolbox::sandbox::write_grace(self.run_timeout)
    }
}
