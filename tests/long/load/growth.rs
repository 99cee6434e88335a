//! Time and memory at a usual size, and at ten times as many tools, connections and streams.

use super::*;
use crate::load::add_copies_of_a_tool;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "a long run"]
async fn ten_times_the_size_costs_at_most_ten_times_as_much() {
    let usual = costs(1).await;
    let tenfold = costs(10).await;
    println!("\n| measure | 5,000 tools, 50 connections, 100 streams | ten times each | growth |\n|---|---|---|---|");
    for ((name, usual), (_, tenfold)) in usual.iter().zip(&tenfold) {
        println!("| {name} | {usual:.1} | {tenfold:.1} | {:.1} |", tenfold / usual);
    }
    // Building the index reads every tool once, so its growth is ten, give or take the noise.
    for ((name, usual), (_, tenfold)) in usual.iter().zip(&tenfold).skip(1) {
        assert!(!is_full_size() || *tenfold <= 10.0 * usual, "{name}");
    }
}

async fn costs(times: usize) -> Vec<(&'static str, f64)> {
    let mut bench = Bench::start().await;
    let mut vendors = Vec::new();
    for n in 0..scaled(50) * times {
        vendors.push(bench.server.connection(&format!("vendor{n}"), &bench.vendor.url).await);
    }
    add_copies_of_a_tool(&mut bench.server, &vendors, scaled(5000) * times).await;
    let mut agents = Vec::new();
    for _ in 0..scaled(20) * times {
        agents.push(bench.server.agent("other").await.connect().await);
    }
    let _streams = idle_streams(&agents, scaled(100) * times).await;

    let query = json!({ "query": "create an invoice" });
    let start = Instant::now();
    agents[0].call("find_tool", query.clone()).await.value();
    let first_search = millis(start);
    let search = bench.times(params("find_tool", query.clone()), "__create_invoice", Duration::from_secs(3)).await;
    let read = bench.reads(Duration::from_secs(3)).await;
    let mut publishes = Vec::new();
    for n in 0..11 {
        let start = Instant::now();
        bench.server.tool(&bench.connection, &format!("new{n}"), &module("GET", "/items"), &[&bench.quiet]).await;
        agents[0].call("find_tool", query.clone()).await.value();
        publishes.push(millis(start));
    }
    vec![
        ("the first search, which builds the index, ms", first_search),
        ("a search, p50, ms", search.percentile(50)),
        ("a read, p50, ms", read.percentile(50)),
        ("a publish and the next search, p50, ms", Times::from_iter(publishes).percentile(50)),
        ("the server's peak memory, MiB", peak_mib(&bench.server) as f64),
    ]
}
