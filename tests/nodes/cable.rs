//! A relay between one node and its database, which can fail as networks do.

use std::io;

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use url::Url;

pub(super) struct Cable {
    /// The database's URL by way of the relay.
    pub(super) url: String,
    state: watch::Sender<State>,
    _task: JoinSet<()>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Sound,
    /// The change feed's connection is closed, and so is each new one.
    FeedCut,
    /// The change feed's connection stays open and never carries anything again.
    FeedSilent,
    /// So does the next connection to carry a `COMMIT`, which is not passed on. The state then becomes `Sound`.
    SilentAtCommit,
}

impl Cable {
    pub(super) async fn to(database: &str) -> Self {
        let mut url = Url::parse(database).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        url.query_pairs_mut().append_pair("sslmode", "disable");
        let state = watch::Sender::new(State::Sound);
        let mut task = JoinSet::new();
        let shared = state.clone();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((node, _)) = listener.accept().await {
                connections.spawn(relay(node, target.clone(), shared.clone()));
            }
        });
        Self { url: url.into(), state, _task: task }
    }

    pub(super) fn set(&self, state: State) {
        self.state.send_replace(state);
    }

    pub(super) async fn becomes(&self, state: State) {
        self.state.subscribe().wait_for(|now| *now == state).await.unwrap();
    }
}

async fn relay(mut node: TcpStream, target: String, state: watch::Sender<State>) -> io::Result<()> {
    let mut database = TcpStream::connect(target).await?;
    node.set_nodelay(true).and(database.set_nodelay(true))?;
    let (mut up, mut down, mut is_feed, mut states) = (vec![0; 16384], vec![0; 16384], false, state.subscribe());
    loop {
        let broken = async { *states.wait_for(|now| matches!(now, State::FeedCut | State::FeedSilent)).await.unwrap() };
        tokio::select! {
            biased;
            how = broken, if is_feed => if how == State::FeedCut { return Ok(()) } else { break },
            size = node.read(&mut up) => {
                let sent = &up[..size?];
                let says = |word: &[u8]| sent.windows(word.len()).any(|part| part == word);
                if sent.is_empty() {
                    return Ok(());
                }
                if says(b"COMMIT\0") && *state.borrow() == State::SilentAtCommit {
                    state.send_replace(State::Sound);
                    break;
                }
                is_feed |= says(b"LISTEN ");
                database.write_all(sent).await?;
            }
            size = database.read(&mut down) => match size? {
                0 => return Ok(()),
                size => node.write_all(&down[..size]).await?,
            },
        }
    }
    std::future::pending().await
}
