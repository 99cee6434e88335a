use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ask_life::{Ending, settle};
use crate::rule::tests::{World, answered};

#[derive(Clone, Debug)]
enum Step {
    Answer(bool),
    Cancel,
    Start,
    /// The latest run sends a write, or the run before it does, which may have been wrongly marked as cut off.
    Write(usize),
    Finish {
        run: usize,
        failure: Option<Reason>,
    },
    CutOff,
    TryAgain,
    Withdraw,
    Collect,
    Hours(u64),
}

fn any_step() -> impl Strategy<Value = Step> {
    let failure = prop::sample::select(vec![None, Some(Reason::VendorError), Some(Reason::OutcomeUnknown)]);
    prop_oneof![
        4 => prop::bool::weighted(0.9).prop_map(Step::Answer),
        1 => Just(Step::Cancel),
        8 => Just(Step::Start),
        4 => (0..2usize).prop_map(Step::Write),
        4 => (0..2usize, failure).prop_map(|(run, failure)| Step::Finish { run, failure }),
        4 => Just(Step::CutOff),
        4 => Just(Step::TryAgain),
        1 => Just(Step::Withdraw),
        1 => Just(Step::Collect),
        1 => (1..30u64).prop_map(Step::Hours),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn at_most_one_run_writes_and_only_under_a_yes_that_stands(steps in prop::collection::vec(any_step(), 1..40)) {
        let mut ask = World::new(&["POST"]).ask(0);
        let mut now = ask.asked_at;
        let mut runs: Vec<(ActivityId, usize)> = Vec::new();
        let mut withdrawn = false;
        for next in steps {
            let after = match next {
                Step::Answer(allow) => settle(&ask, answered(allow), now),
                Step::Cancel => settle(&ask, Ending::Cancelled, now),
                Step::Start => {
                    let activity_id = ActivityId::generate();
                    let run = CallRun { activity_id, node: String::new(), deadline: now };
                    step(&ask, CallEvent::Start(run), now).inspect(|_| runs.insert(0, (activity_id, 0)))
                }
                Step::Write(run) => runs.get_mut(run).and_then(|(id, writes)| {
                    step(&ask, CallEvent::Write(*id), now).inspect(|_| {
                        assert!(ask.state == AskState::Approved && !withdrawn);
                        *writes += 1;
                    })
                }),
                Step::Finish { run, failure } => runs.get(run).and_then(|&(activity_id, writes_sent)| {
                    let end = RunEnd {
                        activity_id,
                        failure,
                        writes_sent,
                        writes_refused: 0,
                        retry_at: None,
                        others_queued: false,
                        asked_again: None,
                    };
                    step(&ask, CallEvent::Finish(end), now)
                }),
                Step::CutOff => step(&ask, CallEvent::CutOff { others_queued: false }, now),
                Step::TryAgain => step(&ask, CallEvent::TryAgain, now),
                Step::Withdraw => step(&ask, CallEvent::Withdraw("Withdrawn."), now).inspect(|_| withdrawn = true),
                Step::Collect => step(&ask, CallEvent::Collect, now),
                Step::Hours(hours) => {
                    now = now + Duration::from_secs(hours * 3600);
                    None
                }
            };
            if let Some(after) = after {
                prop_assert!(ask.state == AskState::Open || after.state == ask.state, "a second answer won");
                prop_assert!(ask.state != AskState::Open || after.state != AskState::Approved || now < ask.expires_at);
                ask = after;
            }
            let call = ask.call().unwrap();
            prop_assert!(runs.iter().filter(|(_, writes)| *writes > 0).count() <= 1);
            prop_assert_eq!(call.state.has_ended(), call.ended_at.is_some());
            prop_assert!(!is_uncollected(call, now) || pending_until(&ask) > Some(now));
        }
    }
}
