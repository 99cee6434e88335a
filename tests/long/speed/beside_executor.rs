//! Graft and Executor side by side. They take turns, so that a machine whose speed drifts treats both alike.

use super::*;

const STARTS: usize = 15;
const ROUNDS: usize = 20;
const READS_EACH: usize = READS / ROUNDS;
const WRITES_EACH: usize = 100;
const AT_ONCE_EACH: usize = 400;
/// In each round: a warm-up, the timed reads, and those for the rate.
const CALLS_EACH: usize = READS_EACH / 10 + READS_EACH + AT_ONCE_EACH;

/// One server's samples.
#[derive(Default)]
struct Side {
    starts: Vec<f64>,
    first_calls: Vec<f64>,
    reads: Vec<f64>,
    rates: Vec<f64>,
    idle: f64,
    loaded: f64,
}

#[tokio::test]
#[ignore = "a benchmark, which needs Executor"]
async fn reads_starts_and_memory() {
    let mut setup = Setup::start().await;
    let home = tempfile::tempdir().unwrap();
    setup.approve("stub__create").await;
    let mut subjects = [setup.subject().await, executor::set_up(home.path(), &setup.vendor).await];
    let ([ours, theirs], writes, floor) = take_turns(&mut subjects, &setup.vendor);

    setup.server.restart().await;
    let rows = setup.server.whole_list("/activity?kind=run").await.len();
    assert!(rows > ROUNDS * (CALLS_EACH + WRITES_EACH), "each call left its row");
    let health: Value =
        http().get(format!("{}/api/health", setup.server.url)).send().await.unwrap().json().await.unwrap();
    assert!(health["confinement"].as_array().unwrap().contains(&json!("seccomp")), "{health}");

    let mut ours = ours.figures();
    let mut theirs = theirs.figures();
    ours.push(("an approved write beside Executor's read, p50, ms", writes.percentile(50)));
    ours.push(("an approved write beside Executor's read, p99, ms", writes.percentile(99)));
    theirs.extend_from_within(..2);
    println!("\n| measure | Graft | Executor | ratio |\n|---|---|---|---|");
    for ((name, ours), (_, theirs)) in ours.into_iter().zip(theirs) {
        let ratio = if name.starts_with("calls") { ours / theirs } else { theirs / ours };
        println!("| {name} | {ours:.2} | {theirs:.2} | {ratio:.1} |");
    }
    println!("\nStraight to the vendor: p50 {:.3} ms, p99 {:.3} ms", floor.percentile(50), floor.percentile(99));
}

/// Gives both sides, the times of the first one's writes, and those of requests straight to the vendor.
fn take_turns(subjects: &mut [Subject; 2], vendor: &KeyedVendor) -> ([Side; 2], Times, Times) {
    let mut sides = <[Side; 2]>::default();
    for _ in 0..STARTS {
        for (subject, side) in subjects.iter_mut().zip(&mut sides) {
            let (_process, mut client, start) = subject.launch();
            side.starts.push(start);
            side.first_calls.push(time(|| client.call(&subject.read, KeyedVendor::MARK)));
        }
    }
    let processes = [0, 1].map(|at| {
        let (process, mut client, _) = subjects[at].launch();
        client.call(&subjects[at].read, KeyedVendor::MARK);
        pause(Duration::from_secs(3));
        sides[at].idle = memory(process.id());
        process
    });
    let before = vendor.served();
    let mut writes = Vec::new();
    let mut floor = Vec::new();
    let mut direct = Direct::connect(vendor).unwrap();
    for _ in 0..ROUNDS {
        for ((subject, side), process) in subjects.iter().zip(&mut sides).zip(&processes) {
            side.reads.extend(Times::of_calls(&mut subject.client(), &subject.read, READS_EACH).0);
            side.rates.push(subject.throughput(AT_ONCE_EACH));
            side.loaded = memory(process.id());
            // What it has put off, such as a collection or a batch of rows, is not to run in the other's turn.
            pause(Duration::from_millis(500));
        }
        let write = params("stub__create", json!({ "name": "Cups" }));
        writes.extend(Times::of_calls(&mut subjects[0].client(), &write, WRITES_EACH).0);
        pause(Duration::from_millis(500));
        floor.extend(Times::of(READS_EACH, || direct.get()).0);
    }
    let calls = ROUNDS * (2 * CALLS_EACH + (WRITES_EACH + READS_EACH) * 11 / 10);
    assert_eq!(vendor.served() - before, calls, "each call reached the vendor once");
    (sides, writes.into_iter().collect(), floor.into_iter().collect())
}

impl Side {
    fn figures(self) -> Vec<(&'static str, f64)> {
        let median = |samples| Times::from_iter(samples).percentile(50);
        let reads = Times::from_iter(self.reads);
        vec![
            ("a read call, p50, ms", reads.percentile(50)),
            ("a read call, p99, ms", reads.percentile(99)),
            ("calls a second, 8 at once", median(self.rates)),
            ("start to first MCP reply, ms", median(self.starts)),
            ("the first call after a start, ms", median(self.first_calls)),
            ("memory when idle, MiB", self.idle),
            ("memory after load, MiB", self.loaded),
        ]
    }
}
