//! Random histories of several agents against the real actors. After each step, the vendor's own log is held against
//! what the owner has allowed and what the agents have been told.

mod history;
mod ledger;
mod steps;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use self::history::History;
use self::ledger::Path;

#[test]
fn each_write_is_allowed_is_sent_once_and_can_be_collected() {
    let config = ProptestConfig {
        cases: 8,
        max_shrink_iters: 5,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let taken = std::cell::RefCell::new(Vec::new());
    let passed = TestRunner::new(config).run(&steps::history(), |steps| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        taken.borrow_mut().extend(runtime.block_on(async {
            let mut history = History::start().await;
            for step in steps {
                history.take(step).await;
            }
            history.finish().await
        }));
        Ok(())
    });
    passed.unwrap();

    let taken = taken.into_inner();
    let counts = Path::ALL.map(|path| (path, taken.iter().filter(|other| **other == path).count()));
    println!("{counts:?}");
    assert!(counts.iter().all(|(_, count)| *count > 0), "the histories never take some path: {counts:?}");
}
