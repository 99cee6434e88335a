//! The state that every handler receives.

use axum::extract::FromRef;
use graft_actors::OwnerHandle;
use graft_actors::accounts::Accounts;
use graft_adapters::channels::console::Console;
use graft_adapters::{AllowedHosts, Remote, Telegram, Wakes, Webhooks};

use crate::address::TrustedProxies;

/// What every page and API route can reach. Clones share it.
#[derive(Clone)]
pub struct App {
    pub graft: OwnerHandle,
    /// Sends a webhook its test notice.
    pub webhooks: Webhooks,
    /// Sends an agent's harness its test message.
    pub wakes: Wakes,
    /// Sets up a person's bot.
    pub telegram: Telegram,
    /// Knows which remote adapters are connected.
    pub remote: Remote,
    /// The console adapter, which pushes to open pages.
    pub pushes: Console,
    pub allowed_hosts: AllowedHosts,
    pub accounts: Accounts,
    pub trusted_proxies: TrustedProxies,
}

impl FromRef<App> for TrustedProxies {
    fn from_ref(app: &App) -> Self {
        app.trusted_proxies.clone()
    }
}
