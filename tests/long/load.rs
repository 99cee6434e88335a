//! The server under heavy load and a memory cap, and how its costs grow with its size.
//!
//! `GRAFT_TEST_LOAD_PERCENT` makes both runs smaller, and then no time is judged.
#![cfg(target_os = "linux")]

mod crowd;
mod growth;
mod operations;

use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::crowd::Crowd;
use super::speed::measure::{Times, memory, millis, pause, time};
use super::speed::wire::{Client, KeyedVendor, params};
use crate::support::*;

/// A release server with a read tool, and the agent whose reads are timed.
struct Bench {
    server: Server,
    vendor: KeyedVendor,
    connection: Connection,
    quiet: Agent,
}

impl Bench {
    async fn start() -> Self {
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
        let server = Server::builder().release().start().await;
        let vendor = KeyedVendor::start();
        let secrets = json!({ "token": KeyedVendor::KEY });
        let connection = json!({ "vendor": "stub", "primaryHost": vendor.url, "scheme": "bearer", "secrets": secrets });
        let connection = server.connection_with(connection).await;
        let quiet = server.agent("other").await;
        server.tool(&connection, "list", &module("GET", "/items"), &[&quiet]).await;
        Self { server, vendor, connection, quiet }
    }

    /// Times the quiet agent's calls for a while, with a pause before each.
    async fn times(&self, params: String, expected: &'static str, span: Duration) -> Times {
        let mut client = Client::initialize(&self.server.url, &self.quiet.token).unwrap();
        let calls = move || {
            client.call(&params, expected);
            let start = Instant::now();
            let one = || {
                pause(Duration::from_millis(20));
                time(|| client.call(&params, expected))
            };
            std::iter::repeat_with(one).take_while(|_| start.elapsed() < span).collect()
        };
        tokio::task::spawn_blocking(calls).await.unwrap()
    }

    async fn reads(&self, span: Duration) -> Times {
        self.times(params("stub__list", json!({})), KeyedVendor::MARK, span).await
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "a long run"]
async fn a_crowd_under_a_memory_cap() {
    let bench = Bench::start().await;
    crate::load::limit(&bench.server, Resource::Data, Some(512 << 20));
    let idle = bench.reads(Duration::from_secs(scaled(20) as u64)).await;

    let crowd = Crowd::gather(&bench).await;
    let loaded = bench.reads(Duration::from_secs(scaled(70) as u64)).await;
    let with_workers = memory(bench.server.pid());
    let refusals = crowd.refusals().await;
    let outcomes = crowd.leave();
    bench.reads(Duration::from_secs(1)).await;

    println!("\n| a quiet agent's read | calls | p50, ms | p99, ms |\n|---|---|---|---|");
    for (name, times) in [("on an idle server", &idle), ("in the crowd", &loaded)] {
        println!("| {name} | {} | {:.2} | {:.2} |", times.0.len(), times.percentile(50), times.percentile(99));
    }
    println!("\n| limit | slowest refusal, ms |\n|---|---|");
    refusals.iter().for_each(|(limit, slowest)| println!("| {limit} | {slowest:.1} |"));
    println!("\n| the crowd's calls | count |\n|---|---|");
    outcomes.iter().for_each(|(outcome, count)| println!("| {outcome} | {count} |"));
    println!(
        "\nThe server's peak: {} MiB. With its workers, near the end: {with_workers:.0} MiB",
        peak_mib(&bench.server)
    );

    assert!(outcomes.contains_key("9 MiB reply: ok") && bench.vendor.served() > loaded.0.len());
    assert!(!outcomes.keys().any(|outcome| outcome.contains("internal") || outcome.contains("cut off")));
    if is_full_size() {
        assert!(loaded.percentile(99) <= 5.0 * idle.percentile(99));
        assert!(refusals.iter().all(|(_, slowest)| *slowest < 100.0));
    }
}

pub(super) fn peak_mib(server: &Server) -> usize {
    status_mib(server, "VmHWM:")
}

fn status_mib(server: &Server, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    kib.unwrap().parse::<usize>().unwrap() >> 10
}

fn scaled(count: usize) -> usize {
    let percent = std::env::var("GRAFT_TEST_LOAD_PERCENT").map_or(100, |percent| percent.parse().unwrap());
    (count * percent).div_ceil(100)
}

fn is_full_size() -> bool {
    scaled(100) >= 100
}

/// Opens streams that stay open until they are dropped, shared out among the agents.
async fn idle_streams(agents: &[Mcp], count: usize) -> Vec<Call> {
    let mut streams = Vec::new();
    for mcp in agents.iter().cycle().take(count) {
        streams.push(mcp.listen().await);
    }
    streams
}
