//! Loopback servers and fixtures for this crate's tests.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use graft_domain::{ConnectionId, Credential, Effect, Methods, PersonId, Secrets, Setup, Timestamp};
use http::{HeaderMap, Method, Uri};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::{HostRules, Proposal, Proxy, ProxyConfig, Reach, Request};

pub const PROXY_KEY: &str = "run-key-5f1c9a7e";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

pub fn rules(private_hosts: &str) -> HostRules {
    let public_url = "https://graft.example.org".parse().unwrap();
    HostRules::new(private_hosts, "127.0.0.1:3000".parse().unwrap(), &public_url).unwrap()
}

pub fn config(private_hosts: &str) -> ProxyConfig {
    ProxyConfig {
        rules: rules(private_hosts),
        upstream: None,
        pipedream: None,
        clock: Arc::new(|| Timestamp::from_millis(1_800_000_000_000)),
    }
}

/// A proxy for which every name resolves to `addresses`, so that no real resolver is asked.
pub fn resolving(config: ProxyConfig, addresses: &[&str]) -> Proxy {
    let addresses: Vec<IpAddr> = addresses.iter().map(|address| address.parse().unwrap()).collect();
    let lookup = move |_| -> crate::dial::LookupFuture {
        let found = Some(addresses.clone()).filter(|found| !found.is_empty());
        Box::pin(async { found.ok_or_else(|| std::io::Error::other("no such name")) })
    };
    Proxy::with_resolver(config, Arc::new(lookup)).unwrap()
}

pub fn proxy() -> Proxy {
    resolving(config("127.0.0.1"), &[])
}

pub fn setup(proposal: Value) -> Setup {
    Proposal::from_json(&proposal).unwrap().check(&rules("127.0.0.1")).unwrap()
}

pub fn reach(setup: Setup) -> Reach {
    let methods = Methods { any: true, ..Methods::default() };
    Reach {
        connection: ConnectionId::generate(),
        person: PersonId::generate(),
        setup,
        methods,
        least_effect: Effect::Read,
        proxy_key: PROXY_KEY.to_owned(),
    }
}

pub fn request(method: &str, path: &str) -> Request {
    Request { method: method.to_owned(), path: path.to_owned(), ..Request::default() }
}

pub fn pairs(given: &[(&str, &str)]) -> Vec<(String, String)> {
    given.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

pub fn secrets(given: &[(&str, &str)]) -> Secrets {
    pairs(given).into_iter().map(|(name, value)| (name, value.into())).collect()
}

pub fn credential(given: &[(&str, &str)]) -> Credential {
    Credential { secrets: secrets(given), tokens: None }
}

/// A request as a [`Peer`] received it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: Method,
    pub target: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn form(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.body.as_bytes()).find(|(own, _)| own == name).map(|(_, value)| value.into())
    }
}

/// A loopback server that records what it gets. It stops when dropped.
pub struct Peer {
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
    task: JoinHandle<()>,
}

impl Peer {
    pub async fn start<R: IntoResponse>(answer: impl Fn(&Seen) -> R + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let answer = Arc::new(answer);
        let handle = move |method, uri: Uri, headers, body: Bytes| {
            let seen = Seen { method, target: uri.to_string(), headers, body: String::from_utf8_lossy(&body).into() };
            let response: Response = answer(&seen).into_response();
            log.lock().unwrap().push(seen);
            std::future::ready(response)
        };
        let task = tokio::spawn(async { axum::serve(listener, Router::new().fallback(handle)).await.unwrap() });
        Self { address, seen, task }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.task.abort();
    }
}
