//! Which nodes are up, and the owner's requests to them.

use reqwest::Method;
use tokio::sync::watch;

use super::Dice;
use crate::support::*;

/// The way to the nodes that are up.
pub(super) struct Nodes {
    state: watch::Sender<State>,
    token: String,
    http: reqwest::Client,
}

#[derive(Default)]
struct State {
    up: Vec<String>,
    kills: u32,
    closed: bool,
}

impl Nodes {
    pub(super) fn new(servers: &[Server]) -> Self {
        let state = State { up: servers.iter().map(|server| server.url.clone()).collect(), ..State::default() };
        Self { state: watch::Sender::new(state), token: servers[0].token.clone(), http: http() }
    }

    pub(super) fn set_down(&self, url: &str) {
        self.state.send_modify(|state| {
            state.up.retain(|other| other != url);
            state.kills += 1;
        });
    }

    pub(super) fn set_up(&self, url: &str) {
        self.state.send_modify(|state| state.up.push(url.to_owned()));
    }

    /// Lets each worker finish what it began.
    pub(super) fn close(&self) {
        self.state.send_modify(|state| state.closed = true);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.borrow().closed
    }

    /// Whether this node acknowledges an owner's request.
    pub(super) async fn accepts(&self, url: &str, method: Method, path: &str) -> bool {
        self.send(url, method, path, &json!({})).await.is_some_and(|(status, _)| status < 300)
    }

    /// `None` if the node failed or died.
    pub(super) async fn send(&self, url: &str, method: Method, path: &str, body: &Value) -> Option<(u16, Value)> {
        let request = self.http.request(method, format!("{url}/api/v1{path}")).bearer_auth(&self.token).json(body);
        let response = request.send().await.ok().filter(|response| !response.status().is_server_error())?;
        let status = response.status().as_u16();
        Some((status, serde_json::from_slice(&response.bytes().await.ok()?).unwrap_or_default()))
    }

    pub(super) async fn any(&self, dice: &mut Dice) -> String {
        let mut states = self.state.subscribe();
        let state = states.wait_for(|state| !state.up.is_empty()).await.unwrap();
        state.up[dice.below(state.up.len())].clone()
    }

    /// Says whether one came.
    pub(super) async fn next_kill(&self) -> bool {
        let before = self.state.borrow().kills;
        self.state.subscribe().wait_for(|state| state.kills > before || state.closed).await.unwrap().kills > before
    }
}
