//! How long a page takes with a full store, or with a card of many calls. Each benchmark prints a table.

use std::time::Instant;

use graft_storage::{Activity, ActivityKind, Ask, Clock, Database, Keyring, PersonId, RequestLine, Store};

use super::copies::copy_of_ask;
use crate::console::Session;
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn pages_with_a_full_store() {
    let mut server = Server::builder().release().start().await;
    let vendor = Vendor::start().await;
    let connection = server.connection("acme", &vendor.url).await;
    let mut agents = Vec::new();
    for number in 0..AGENTS {
        agents.push(server.agent_with(json!({ "name": format!("Agent {number}") })).await);
    }
    server.tool(&connection, "create", &module("POST", "/orders"), &agents.iter().collect::<Vec<_>>()).await;
    let mut asks = Vec::new();
    for agent in &agents {
        let input = json!({ "customer": "Northwind Cafe", "item": "Espresso beans, 1 kg", "quantity": 12 });
        let ask = agent.connect().await.call("acme__create", input).await.awaiting();
        asks.push(server.get(&format!("/asks/{}", ask.id)).await.ok());
    }
    server.stop().await;
    let (tool, middle) = fill(&server, &asks).await;
    server.restart().await;

    let owner = Session::of(&server).await;
    owner.get("/pending").await.says(200, &["(1000) Pending"]);
    let agent = &agents[0].id;
    let ask = text(&asks[0]["id"]);
    let pages = [
        ("open asks", "/pending".to_owned()),
        ("answered asks", "/pending?show=answered".to_owned()),
        ("a card of 200 calls", format!("/pending/{ask}")),
        ("an agent", format!("/agents/{agent}")),
        ("an agent's setup", format!("/agents/{agent}/setup")),
        ("a tool", format!("/tools/{tool}")),
        ("activity", "/activity".to_owned()),
        ("activity, 500,000 rows in", format!("/activity?before={middle}")),
        ("activity of one agent", format!("/activity?agent={agent}")),
        ("activity with a rare outcome", "/activity?outcome=outcome_unknown".to_owned()),
        ("activity of an unused tool", "/activity?tool=acme__unused".to_owned()),
        ("one agent's asks", format!("/activity?kind=ask&agent={agent}")),
        ("a connection's asks", format!("/activity?kind=ask&connection={}", connection.id)),
        ("a tool's answers", "/activity?kind=answer&tool=acme__create".to_owned()),
        ("an agent's runs of an unused tool", format!("/activity?kind=run&agent={agent}&tool=acme__unused")),
        (
            "a quiet agent's runs of a busy tool",
            format!("/activity?kind=run&agent={}&tool=acme__create", agents[AGENTS - 1].id),
        ),
        ("an agent's use of a tool", format!("/activity?agent={agent}&tool=acme__create")),
        (
            "a quiet agent's use of a connection",
            format!("/activity?agent={}&connection={}", agents[AGENTS - 1].id, connection.id),
        ),
    ];
    print_times(&owner, &pages).await;
    // Or dropping the server would search all of it for secrets.
    server.kill();
    std::fs::remove_file(server.data_dir().join("graft.db")).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_card_of_200_calls() {
    let server = Server::builder().release().start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    server.tool(&server.connection("acme", &vendor.url).await, "create", &module("POST", "/orders"), &[&agent]).await;
    let mcp = agent.connect().await;
    let mut asks = Vec::new();
    for n in 0..200 {
        let note = format!("Delivery {n} is for the back door. ").repeat(8);
        let input = json!({ "customer": format!("Cafe {n}"), "item": "Espresso beans", "quantity": n, "note": note });
        asks.push(mcp.call("acme__create", input).await.awaiting().id);
    }

    let owner = Session::of(&server).await;
    let card = format!("/pending/{}", asks[0]);
    owner.get(&card).await.says(200, &["Cafe 0", "Cafe 100", "Cafe 199"]);
    print_times(
        &owner,
        &[("a card of 200 calls (limit: 50)", card), ("Pending with that card", "/pending".to_owned())],
    )
    .await;
}

async fn print_times(owner: &Session, pages: &[(&str, String)]) {
    println!("| page | median, ms | 95th percentile, ms |\n|---|---|---|");
    for (name, path) in pages {
        let mut times = Vec::new();
        for _ in 0..SAMPLES {
            let start = Instant::now();
            assert_eq!(owner.get(path).await.status, 200);
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
        times.sort_by(f64::total_cmp);
        println!("| {name} | {:.1} | {:.1} |", times[SAMPLES / 2], times[SAMPLES * 95 / 100]);
    }
}

/// Copies each agent's real ask, and writes runs for all agents but the last. Gives the tool's id and the middle row's.
async fn fill(server: &Server, asks: &[Value]) -> (String, String) {
    let folder = server.data_dir();
    let store =
        Store::open(&Database::Sqlite(folder.join("graft.db")), &Keyring::File(folder.join("keyring.key"))).await;
    let store = store.unwrap();
    let person = text(&asks[0]["personId"]).parse::<PersonId>().unwrap();
    let mut tx = store.begin(person).await.unwrap();
    let mut originals = Vec::new();
    for ask in asks {
        let ask = tx.read().ask(person, text(&ask["id"]).parse().unwrap()).await.unwrap().unwrap();
        // The first agent has one large card, and the others share the rest.
        let calls = if originals.is_empty() { LARGE_CARD } else { (OPEN_ASKS - LARGE_CARD) / (AGENTS - 1) };
        for copy in 1..calls {
            tx.insert_ask(&copy_of_ask(&ask, copy)).await.unwrap();
        }
        originals.push(ask);
    }
    let mut middle = String::new();
    for start in (0..ROWS).step_by(1000) {
        let rows: Vec<_> = (start..start + 1000).map(|index| run(&originals[index % (AGENTS - 1)])).collect();
        if start == ROWS / 2 {
            middle = rows[0].id.to_string();
        }
        tx.put_activities(&rows.iter().collect::<Vec<_>>()).await.unwrap();
    }
    tx.commit().await.unwrap();
    store.close().await;
    (originals[0].run().unwrap().tool_id.to_string(), middle)
}

fn run(ask: &Ask) -> Activity {
    let request = RequestLine {
        method: "POST".into(),
        host: "api.acme.example".into(),
        path: "/orders".into(),
        status: Some(201),
        ..RequestLine::default()
    };
    Activity {
        agent_id: Some(ask.agent_id),
        connection_id: ask.connection_id,
        tool: Some("acme__create".into()),
        version: Some(1),
        requests: vec![request],
        duration_ms: Some(42),
        ..Activity::new(ask.person_id, ActivityKind::Run, "ok", Clock::system().now())
    }
}

const AGENTS: usize = 11;
const LARGE_CARD: usize = 200;
const OPEN_ASKS: usize = 1000;
const ROWS: usize = 1_000_000;
const SAMPLES: usize = 40;
