//! The address at which the kit's Graft is reached. It stays the same after a restart, and the kit can cut its
//! connections.

use std::io;
use std::net::SocketAddr;

use axum::Router;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

pub(super) struct Front {
    pub(super) address: SocketAddr,
    state: watch::Sender<State>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    behind: Option<Served>,
    down: bool,
}

/// A router on a loopback port of its own, until this is dropped.
pub(super) struct Served {
    pub(super) address: SocketAddr,
    _task: AbortOnDropHandle<io::Result<()>>,
}

impl Served {
    pub(super) async fn start(router: Router) -> io::Result<Self> {
        let listener = TcpListener::bind(LOOPBACK).await?;
        let address = listener.local_addr()?;
        Ok(Self { address, _task: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future())) })
    }
}

impl Front {
    pub(super) async fn open() -> io::Result<Self> {
        let listener = TcpListener::bind(LOOPBACK).await?;
        let (state, changes) = watch::channel(State::default());
        let address = listener.local_addr()?;
        Ok(Self { address, state, _task: AbortOnDropHandle::new(tokio::spawn(relay(listener, changes))) })
    }

    pub(super) fn url(&self) -> Result<Url, url::ParseError> {
        Url::parse(&format!("http://{}", self.address))
    }

    /// Sends new connections to `served`, and cuts the open ones.
    pub(super) fn put_behind(&self, served: Option<Served>) {
        self.state.send_modify(|state| state.behind = served);
    }

    pub(super) fn set_down(&self, down: bool) {
        self.state.send_if_modified(|state| std::mem::replace(&mut state.down, down) != down);
    }
}

async fn relay(listener: TcpListener, mut state: watch::Receiver<State>) {
    let mut connections = JoinSet::new();
    loop {
        let mut outer = tokio::select! {
            biased;
            Ok(()) = state.changed() => {
                connections.shutdown().await;
                continue;
            }
            Ok((outer, _)) = listener.accept() => outer,
            else => return,
        };
        let state = state.borrow();
        if let Some(address) = state.behind.as_ref().filter(|_| !state.down).map(|served| served.address) {
            connections
                .spawn(async move { copy_bidirectional(&mut outer, &mut TcpStream::connect(address).await?).await });
        }
    }
}

const LOOPBACK: &str = "127.0.0.1:0";
