//! `graft serve`: wires the parts together, and runs them until a signal.

use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use graft_actors::accounts::Accounts;
use graft_actors::{Budget, Graft, Parts, Settings, release_free_memory};
use graft_adapters::{Console, Hermes, OpenClaw, Remote, Telegram, Wakes, Webhooks, register};
use graft_console::App;
use graft_proxy::{Proxy, ProxyConfig};
use graft_storage::{Clock, Store};
use graft_toolbox::Toolbox;
use graft_toolbox::author::{Model, ModelConfig};
use graft_toolbox::sandbox::{Sandbox, SandboxConfig};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::connections;
use crate::error::{About, Result};
use crate::operations::{Operations, process};
use crate::output::say;
use crate::settings::limits::Limits;
use crate::settings::network::Network;
use crate::settings::operations::OperationSettings;
use crate::settings::store::StoreLocations;
use crate::settings::{self, Source};

pub async fn main(source: Source) -> Result {
    settings::log::start(&source)?;
    for name in settings::unknown_variables() {
        tracing::warn!("{name} is not a setting, and is ignored");
    }
    let server = Server::start(&source).await?;
    let mut greeting = format!("Listening on http://{}", server.listener.local_addr()?);
    match server.app.accounts.first_account_link().await? {
        Some(link) => greeting += &format!("\nOpen this link to create the first account:\n\n    {link}\n"),
        None => greeting += &format!("\nThe console is at {}", server.app.graft.url("/")),
    }
    say(&greeting);
    server.run().await
}

/// A server whose socket is bound and whose actors run.
pub struct Server {
    pub app: App,
    graft: Graft,
    store: Store,
    router: Router,
    listener: TcpListener,
    most_connections: usize,
    operations: Operations,
    signals: Signals,
}

impl Server {
    /// Every setting is read before the store is touched.
    pub async fn start(source: &Source) -> Result<Self> {
        let places = StoreLocations::read(source)?;
        let limits = Limits::read(source)?;
        let clock = Clock::system();
        let first_account = settings::store::first_account(source)?;
        let pipedream = settings::pipedream::read(source)?;
        let model = settings::model::read(source)?;
        let operations = OperationSettings::read(source)?;
        let Network { listener, public_url, allowed_hosts, trusted_proxies, rules, upstream } =
            Network::bind(source).await?;
        let model = model.map(|model| Model::new(ModelConfig { upstream_proxy: upstream.clone(), ..model }));
        let model = model.transpose().about("GRAFT_MODEL_PROVIDER")?;
        let telegram = settings::telegram::read(source, upstream.clone())?;
        let proxy = Proxy::new(ProxyConfig { rules, upstream, pipedream, clock: clock.into() })?;

        let most_connections = process::raise_descriptor_limit();
        process::return_large_buffers();
        places.create()?;
        let store = Store::open(&places.database, &places.keyring).await?;
        let accounts = Accounts::new(store.clone(), clock, public_url.as_str());
        if let Some((email, password)) = first_account {
            accounts.create_first(&email, &password).await?;
        }

        let program = worker_program()?;
        let toolbox = Toolbox::new(places.toolbox_root, program.clone()).about("GRAFT_TOOLBOX_ROOT")?;
        let sandbox = Sandbox::new(SandboxConfig { program, memory_bytes: limits.run_memory_bytes });
        let Limits { approval_wait, ask_ttl, run_timeout, card_wait, file_quota_bytes, .. } = limits;
        let settings = Settings { public_url, approval_wait, ask_ttl, run_timeout, file_quota_bytes };
        let parts = Parts { store: store.clone(), proxy, toolbox, sandbox, clock, settings };
        let graft = Graft::start_within(parts, Budget::new(limits.budget_bytes, most_connections)).await?;
        graft.start_jobs(model).await?;

        let pushes = Console::default();
        let remote = Remote::default();
        let webhooks = Webhooks::new(graft.channel_handle());
        let wakes = Wakes::new(graft.channel_handle());
        let telegram = Telegram::new(graft.channel_handle(), telegram);
        // One line for each channel.
        register(&graft, Hermes { card_wait });
        register(&graft, OpenClaw);
        register(&graft, pushes.clone());
        register(&graft, remote.clone());
        register(&graft, telegram.clone());
        register(&graft, webhooks.clone());
        register(&graft, wakes.clone());

        let mcp = graft_adapters::mcp::router(graft.agent_door(), allowed_hosts.clone());
        let oauth = graft_adapters::oauth::router(graft.agent_door(), allowed_hosts.clone(), limits.oauth_token_ttl);
        let channels = mcp.merge(oauth).merge(remote.router(graft.channel_handle(), allowed_hosts.clone()));
        let operations = Operations::start(&graft.owner_handle(), &store, clock, operations);
        let app = App {
            graft: graft.owner_handle(),
            webhooks,
            wakes,
            telegram,
            remote,
            pushes,
            allowed_hosts,
            accounts,
            trusted_proxies,
        };
        let router = operations.around(graft_console::router(app.clone()).merge(channels));
        // Building the routes also builds the parts of the API's document, which are freed by now.
        release_free_memory();
        Ok(Self { graft, store, router, app, listener, most_connections, operations, signals: Signals::new()? })
    }

    /// Serves until SIGTERM or SIGINT, then lets running calls finish. A second signal ends it at once.
    pub async fn run(self) -> Result {
        let Self { app, graft, store, router, listener, most_connections, operations, mut signals } = self;
        let serving = tokio::spawn(connections::serve(listener, router, most_connections, app.graft.closing().clone()));

        signals.next().await;
        tracing::info!("stopping once the running calls have finished");
        let stop = async {
            operations.leave().await;
            graft.drain().await;
            tokio::time::timeout(LAST_REPLIES, serving).await.ok();
            tokio::time::timeout(LAST_REPLIES, store.close()).await.ok();
        };
        tokio::select! {
            () = stop => Ok(()),
            () = signals.next() => Err("stopped by a second signal, before the running calls had finished".into()),
        }
    }
}

/// This very program. On Linux it stays so after an upgrade has replaced its file.
pub fn worker_program() -> Result<PathBuf> {
    let path = std::env::current_exe().about("cannot find this program, which the sandbox runs")?;
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { path })
}

/// Held from before the first line of output, so that no signal after it meets the default handler.
struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    fn new() -> Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// How long a client that does not read its reply can hold up the end.
const LAST_REPLIES: Duration = Duration::from_secs(5);
