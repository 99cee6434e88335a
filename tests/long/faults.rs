//! Calls, answers and publishes go on through faults, and the vendor's log is then held against what Graft acknowledged.

mod audit;
mod ledger;
pub(super) mod machine;
mod nodes;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};
use reqwest::Method;

use self::ledger::{Ledger, Mood};
use self::machine::{Database, Disk};
use self::nodes::Nodes;
use self::traffic::Worker;
use crate::support::*;

#[tokio::test]
#[ignore = "long, and mounts a tmpfs"]
async fn nothing_is_lost_or_repeated_on_sqlite() {
    Site::start(Disk::mount().await, None).await.endure().await;
}

#[tokio::test]
#[ignore = "long, mounts a tmpfs, and needs PostgreSQL's programs"]
async fn nothing_is_lost_or_repeated_on_two_nodes() {
    let disk = Disk::mount().await;
    let database = Database::create(disk.path().join("postgres")).await;
    Site::start(disk, Some(database)).await.endure().await;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    FullDisk,
    DatabaseRestart,
    Vendor(Mood),
}

/// The fields end in this order, so the disk is idle when it is unmounted.
struct Site {
    servers: Vec<Server>,
    database: Option<Database>,
    disk: Disk,
    nodes: Arc<Nodes>,
    ledger: Arc<Ledger>,
    dice: Dice,
}

impl Site {
    async fn start(disk: Disk, database: Option<Database>) -> Self {
        let mut settings = Server::builder()
            .release()
            .env("GRAFT_DATA_DIR", disk.path().join("data").display())
            .env("GRAFT_RUN_TIMEOUT_SECONDS", 2)
            .env("GRAFT_CARD_WAIT_SECONDS", 10);
        if let Some(database) = &database {
            let key = graft_storage::random_token("");
            settings = settings.env("GRAFT_DATABASE_URL", &database.url).env("GRAFT_KEYRING_SECRET", key);
        }
        let count = if database.is_some() { 2 } else { 1 };
        let servers = join_all((0..count).map(|_| settings.clone().start())).await;
        let nodes = Arc::new(Nodes::new(&servers));
        Self { servers, database, disk, nodes, ledger: Arc::default(), dice: Dice::new(0) }
    }

    async fn endure(mut self) {
        let (vendor, _serving) = self.ledger.open_vendor().await;
        let connection = self.servers[0].connection("acme", &vendor).await;
        let mut workers = Vec::new();
        for number in 1..=4 {
            workers.push(Worker::hire(number, &self.servers[0], &connection, &self.nodes, &self.ledger).await);
        }
        let (faults, _) = tokio::join!(self.rounds(&connection), join_all(workers.into_iter().map(Worker::work)));
        let entries = std::mem::take(&mut *self.ledger.entries());
        let figures = audit::audit(entries, &self.servers[0]).await;
        println!("{} node(s): {faults:?}\n{figures:#?}", self.servers.len());
    }

    async fn rounds(&mut self, connection: &Connection) -> BTreeMap<Fault, u32> {
        let spare = self.servers[0].agent("other").await;
        self.servers[0].tool(connection, "probe", &module("POST", "/never"), &[]).await;
        let probe = format!("/agents/{}/approvals/acme__probe", spare.id);
        let mut met = BTreeMap::new();
        for _ in 0..setting("GRAFT_TEST_ROUNDS", 200) {
            let fault = match self.dice.below(16) {
                0 => Some(Fault::FullDisk),
                1 if self.database.is_some() => Some(Fault::DatabaseRestart),
                2 => Some(Fault::Vendor(Mood::Stalls)),
                3 | 4 => Some(Fault::Vendor(Mood::Resets)),
                _ => None,
            };
            if let Some(fault) = fault {
                *met.entry(fault).or_default() += 1;
                self.suffer(fault, &probe).await;
                self.recover(&probe).await;
            }
            self.ledger.next_write().await;
            self.dice.pause(150).await;
            self.kill_one().await;
        }
        self.nodes.close();
        met
    }

    async fn suffer(&mut self, fault: Fault, probe: &str) {
        match (fault, &self.database) {
            (Fault::FullDisk, _) => {
                self.disk.fill();
                // The database has room of its own for a while. Each probe adds a row.
                let url = &self.servers[0].url;
                within("a refused write", async { while self.nodes.accepts(url, Method::DELETE, probe).await {} })
                    .await;
                self.dice.pause(300).await;
                self.disk.free();
            }
            (Fault::DatabaseRestart, Some(database)) => {
                database.stop(["fast", "immediate"][self.dice.below(2)]).await;
                self.dice.pause(300).await;
            }
            (Fault::DatabaseRestart, None) => unreachable!("SQLite restarts with its node"),
            (Fault::Vendor(mood), _) => {
                self.ledger.set_mood(mood);
                self.ledger.next_write().await;
                self.dice.pause(100).await;
                self.ledger.set_mood(Mood::Answers);
            }
        }
    }

    /// Every node has to take a write again, without a restart.
    async fn recover(&self, probe: &str) {
        for server in &self.servers {
            eventually("a node to recover", async || {
                if let Some(database) = &self.database {
                    database.keep_running().await;
                }
                self.nodes.accepts(&server.url, Method::DELETE, probe).await.then_some(())
            })
            .await;
        }
    }

    async fn kill_one(&mut self) {
        let victim = self.dice.below(self.servers.len());
        let server = &mut self.servers[victim];
        self.nodes.set_down(&server.url);
        server.restart().await;
        self.nodes.set_up(&server.url);
    }
}

/// One stream of seeded choices.
struct Dice(TestRng);

impl Dice {
    fn new(stream: u32) -> Self {
        let seed = [setting("GRAFT_TEST_SEED", 1), stream].map(u32::to_le_bytes).concat().repeat(4);
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    async fn pause(&mut self, most_millis: usize) {
        tokio::time::sleep(Duration::from_millis(self.below(most_millis) as u64)).await;
    }
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.trim().parse().unwrap_or_else(|_| panic!("{name} is no number")))
}
