//! The benchmarks of `docs/performance.md`. They print tables, and assert only that every call did its work.

mod beside_executor;
mod executor;
pub(super) mod measure;
mod open_asks;
mod triage;
mod upstream;
pub(super) mod wire;

use std::time::{Duration, Instant};

use self::measure::{Subject, Times, memory, millis, pause, time};
use self::wire::{Answerer, Client, Direct, KeyedVendor, params};
use crate::support::*;

/// A stopped Graft with a read tool, a write tool and an agent.
struct Setup {
    server: Server,
    vendor: KeyedVendor,
    connection: Connection,
    agent: Agent,
}

impl Setup {
    async fn start() -> Self {
        let server = Server::builder().release().start().await;
        let vendor = KeyedVendor::start();
        let secrets = json!({ "token": KeyedVendor::KEY });
        let connection = json!({ "vendor": "stub", "primaryHost": vendor.url, "scheme": "bearer", "secrets": secrets });
        let connection = server.connection_with(connection).await;
        let agent = server.agent("other").await;
        let list = "export default async (_: Input, ctx: Context) => (await ctx.fetch('/items')).json();";
        server.tool(&connection, "list", list, &[&agent]).await;
        server.tool(&connection, "create", &module("POST", "/items"), &[&agent]).await;
        Self { server, vendor, connection, agent }
    }

    /// Stops the server, for the measures to start it themselves.
    async fn subject(&mut self) -> Subject {
        self.server.stop().await;
        let url = self.server.url.clone();
        let token = self.agent.token.clone();
        Subject { command: self.server.command(), url, token, read: params("stub__list", json!({})) }
    }

    async fn ask_every_time(&self, agent: &Agent) {
        let switch = format!("/agents/{}/approvals/stub__create/ask-every-time", agent.id);
        self.server.put(&switch, json!({ "on": true })).await.ok();
    }

    async fn approve(&self, tool: &str) {
        self.server.put(&format!("/agents/{}/approvals/{tool}", self.agent.id), json!({})).await.ok();
    }

    /// The agent's open ask, once it has one.
    async fn open_ask(&self) -> String {
        let newest = async || self.server.list("/asks?state=open&limit=1").await.pop();
        let own = async || newest().await.filter(|ask| ask["agentId"] == *self.agent.id);
        text(&eventually("the ask", own).await["id"])
    }

    /// Answers 500 waiting calls under Ask every time. Gives the times to their release, and to their result.
    async fn answers(&self, mut client: Client) -> (Times, Times) {
        let mut owner = Answerer::connect(&self.server.url, &self.server.token).unwrap();
        let mut releases = Vec::new();
        let mut results = Vec::new();
        for _ in 0..500 {
            // Right after a kill, a call that is identical to the last would be taken for its resending.
            let write = params("stub__create", json!({ "name": graft_storage::random_token("Cups ") }));
            let call = std::thread::spawn(move || (client.call(&write, KeyedVendor::MARK), Instant::now(), client));
            let ask = self.open_ask().await;
            pause(Duration::from_millis(10));
            let sent = Instant::now();
            // The ask's actor releases its calls before it acknowledges the answer.
            releases.push(time(|| owner.approve(&ask)));
            let returned;
            (_, returned, client) = call.join().unwrap();
            results.push((returned - sent).as_secs_f64() * 1000.0);
        }
        (releases.into_iter().collect(), results.into_iter().collect())
    }
}

#[tokio::test]
#[ignore = "a benchmark, which needs npm"]
async fn an_sdk_and_answers() {
    let mut setup = Setup::start().await;
    let stripe = json!({
        "vendor": "stub", "name": "customer", "description": "Creates a customer.", "connectionId": setup.connection.id,
        "inputSchema": { "type": "object", "properties": { "text": { "type": "string" } } },
        "files": {
            "index.ts": std::fs::read_to_string(script("sdks/stripe.ts")).unwrap(),
            "package.json": json!({ "dependencies": { "stripe": STRIPE } }).to_string(),
        },
    });
    setup.server.post("/tools", stripe).await.ok();
    setup.approve("stub__customer").await;
    setup.server.set("GRAFT_APPROVAL_WAIT_SECONDS", 25);
    let mut subject = setup.subject().await;
    let (_process, mut client, _) = subject.launch();

    let sdk = params("stub__customer", json!({ "text": "A" }));
    let first_sdk_call = time(|| client.call(&sdk, KeyedVendor::MARK));
    let mut rows = vec![("an approved write through Stripe's SDK", Times::of_calls(&mut client, &sdk, 500))];

    setup.ask_every_time(&setup.agent).await;
    let (releases, results) = setup.answers(client).await;
    rows.push(("from an answer to the waiting call's release", releases));
    rows.push(("from an answer to the waiting write's result", results));

    println!("\n| measure | p50, ms | p99, ms |\n|---|---|---|");
    for (name, times) in rows {
        println!("| {name} | {:.2} | {:.2} |", times.percentile(50), times.percentile(99));
    }
    println!("\nThe first call of the SDK tool: {first_sdk_call:.0} ms");
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn memory_over_100_000_calls() {
    let mut setup = Setup::start().await;
    let mut subject = setup.subject().await;
    let (process, ..) = subject.launch();
    println!("\n| calls | calls a second | memory, MiB |\n|---|---|---|");
    for part in 1..=5 {
        println!("| {} | {:.0} | {:.1} |", part * 20_000, subject.throughput(20_000), memory(process.id()));
    }
    assert_eq!(setup.vendor.served(), 100_000);
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn reads_beside_a_flood() {
    let mut setup = Setup::start().await;
    let flooder = setup.server.agent("other").await;
    setup.server.tool(&setup.connection, "spin", "export default async () => { for (;;); };", &[&flooder]).await;
    setup.server.set("GRAFT_RUN_TIMEOUT_SECONDS", 300);
    let mut subject = setup.subject().await;
    let (_process, mut client, _) = subject.launch();
    let mcp = flooder.connect().await;
    let flood = (0..32).map(|_| mcp.call("stub__spin", json!({})));
    let reads = tokio::task::spawn_blocking(move || {
        pause(Duration::from_secs(3));
        Times::of_calls(&mut client, &subject.read, 1_000)
    });
    let reads = tokio::select! {
        reads = reads => reads.unwrap(),
        (ended, ..) = futures_util::future::select_all(flood.map(Box::pin)) => panic!("a loop ended: {}", ended.json),
    };
    println!(
        "\nBeside 32 endless loops, a read: p50 {:.2} ms, p99 {:.2} ms",
        reads.percentile(50),
        reads.percentile(99)
    );
}

const READS: usize = 5_000;
const STRIPE: &str = "23.4.0";
