//! What open asks cost: memory, the time to serve again after a restart, and the speed of reads beside them.

use graft_storage::{Ask, AskFilter, Database, Keyring, Store};

use super::*;
use crate::long::copies::copy_of_ask;

const ASKS_EACH: usize = 100;
/// The most that one agent may have open.
const MOST_ASKS_EACH: usize = 1_000;

// The measures block this thread, and the operator's connections must notice each kill meanwhile.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn many_open_asks() {
    let mut setup = Setup::start().await;
    let mut agents = Vec::new();
    for _ in 0..1_000 {
        agents.push(setup.server.agent("other").await);
    }
    setup.ask_every_time(&setup.agent).await;
    println!(
        "\n| open asks | serving again, ms | a new ask is open, ms | memory, MiB | read p50, ms | read p99, ms \
         | release p99, ms |\n|---|---|---|---|---|---|---|"
    );
    after_restart(&mut setup, 0).await;

    let raised = open_by_calls(&mut setup, &agents[..100], ASKS_EACH).await;
    after_restart(&mut setup, 10_000).await;

    copy_asks(&setup.server, &agents[100..]).await;
    after_restart(&mut setup, 100_000).await;
    println!("\nMemory right after 100 agents opened the first 10,000: {raised:.0} MiB (limit: 150)");
    // Searching all those rows for a thousand tokens would take longer than the benchmark.
    std::fs::remove_dir_all(setup.server.data_dir()).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn ten_agents_at_their_limit() {
    let mut setup = Setup::start().await;
    let mut agents = Vec::new();
    for _ in 0..10 {
        agents.push(setup.server.agent("other").await);
    }
    let raised = open_by_calls(&mut setup, &agents, MOST_ASKS_EACH).await;
    println!("\nMemory right after 10 agents opened 1,000 asks each: {raised:.0} MiB (limit: 150)");
}

/// Gives the memory in MiB right after the last call, with the workers that the cards' previews have left.
async fn open_by_calls(setup: &mut Setup, agents: &[Agent], each: usize) -> f64 {
    let mut subject = setup.subject().await;
    let (process, ..) = subject.launch();
    for agent in agents {
        let mut client = Client::initialize(&subject.url, &agent.token).unwrap();
        for n in 0..each {
            client.call(&params("stub__create", json!({ "n": n })), "awaiting_approval");
        }
    }
    let raised = memory(process.id());
    assert_eq!(setup.server.whole_list("/asks?state=open").await.len(), agents.len() * each);
    raised
}

async fn after_restart(setup: &mut Setup, asks: usize) {
    let mut subject = setup.subject().await;
    let start = Instant::now();
    let (process, mut client, _) = subject.launch();
    client.call(&subject.read, KeyedVendor::MARK);
    let serving = millis(start);
    client.call(&params("stub__create", json!({ "beside": asks })), "awaiting_approval");
    let asking = millis(start);
    pause(Duration::from_secs(5));
    let memory = memory(process.id());
    let reads = Times::of_calls(&mut client, &subject.read, READS);
    setup.server.answer(&setup.open_ask().await, false).await;
    drop(process);

    subject.command.env("GRAFT_APPROVAL_WAIT_SECONDS", "25");
    let (_process, client, _) = subject.launch();
    pause(Duration::from_secs(5));
    let (releases, _) = setup.answers(client).await;
    println!(
        "| {asks} | {serving:.0} | {asking:.0} | {memory:.0} | {:.2} | {:.2} | {:.2} |",
        reads.percentile(50),
        reads.percentile(99),
        releases.percentile(99)
    );
}

/// Gives more agents copies of a real ask, which is quicker than calling.
async fn copy_asks(server: &Server, agents: &[Agent]) {
    let database = Database::Sqlite(server.data_dir().join("graft.db"));
    let keyring = Keyring::File(server.data_dir().join("keyring.key"));
    let store = Store::open(&database, &keyring).await.unwrap();
    let person = store.read().people().await.unwrap()[0].id;
    let real = store.read().asks(person, AskFilter::open(), 1).await.unwrap().items.remove(0);
    let mut tx = store.begin(person).await.unwrap();
    for agent in agents {
        for n in 0..ASKS_EACH {
            tx.insert_ask(&Ask { agent_id: agent.id.parse().unwrap(), ..copy_of_ask(&real, n) }).await.unwrap();
        }
    }
    tx.commit().await.unwrap();
    assert!(store.read().count_open_asks(person).await.unwrap() >= 100_000);
    store.close().await;
}
