//! Random histories against the real actors. A model of the rule says what each step must do, and the vendor's own
//! log must hold exactly the writes that the model allows.

use std::collections::HashSet;

use futures_util::future::join_all;
use graft_actors::{AgentChange, Choices, ConnectionChange, Error};
use graft_storage::{Reason, ToolId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Step {
    /// This many identical calls at once.
    Call {
        input: u8,
        times: usize,
    },
    /// `run_tool` with an ask's id; 0 is the newest ask.
    Replay {
        ask: usize,
    },
    /// Answers from several channels at once. The first comes from the console, with the switch.
    Answer {
        ask: usize,
        allows: Vec<bool>,
        switch: Option<bool>,
    },
    Switch(bool),
    Withdraw,
    Republish(u8),
    RevokeAndRestore,
    Hours(u32),
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    let ask = || prop_oneof![4 => Just(0), 1 => 1..4usize];
    let allows = prop::collection::vec(prop::bool::weighted(0.85), 1..4);
    prop_oneof![
        12 => (0..2u8, 1..4usize).prop_map(|(input, times)| Step::Call { input, times }),
        3 => ask().prop_map(|ask| Step::Replay { ask }),
        9 => (ask(), allows, prop::option::weighted(0.4, prop::bool::weighted(0.7)))
            .prop_map(|(ask, allows, switch)| Step::Answer { ask, allows, switch }),
        1 => any::<bool>().prop_map(Step::Switch),
        3 => Just(Step::Withdraw),
        2 => (0..2u8).prop_map(Step::Republish),
        1 => Just(Step::RevokeAndRestore),
        2 => (1..30u32).prop_map(Step::Hours),
        2 => Just(Step::Restart),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16, max_shrink_iters: 30, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_vendor_sees_exactly_the_writes_that_a_yes_covers(steps in prop::collection::vec(step(), 30..60)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        runtime.block_on(async {
            let mut rig = Rig::start(Duration::ZERO).await;
            let (tool, mut model) = (rig.publish("/code/0").await.id, Model::default());
            for step in steps {
                model.follow(&mut rig, tool, step).await;
                let sent: Vec<_> = rig.vendor.writes().iter().map(|write| (write.path.clone(), write.json())).collect();
                assert_eq!(sent, model.writes);
            }
            rig.graft.drain().await;
        });
    }
}

#[derive(Default)]
struct Model {
    hour: u32,
    code: u8,
    no: bool,
    every_time: bool,
    /// The codes with a standing yes.
    yeses: HashSet<u8>,
    /// Unspent answers for one call, with their asks.
    one_call: Vec<(bool, Asked)>,
    asks: Vec<Asked>,
    writes: Vec<(String, serde_json::Value)>,
}

#[derive(Clone)]
struct Asked {
    id: AskId,
    code: u8,
    input: u8,
    expires: u32,
    open: bool,
    ran: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    Ran,
    Declined,
    Asks(AskId),
    AlreadyRan,
}

impl Model {
    async fn follow(&mut self, rig: &mut Rig, tool: ToolId, step: Step) {
        let (graft, person, agent) = (rig.owner.clone(), rig.agent.person_id, rig.agent.id);
        match step {
            Step::Call { input, times } => {
                let outcomes = join_all((0..times).map(|_| rig.call(input))).await;
                self.check(outcomes.into_iter().map(|outcome| seen(outcome.unwrap())).collect(), input);
            }
            Step::Replay { ask } => {
                let Some(asked) = self.asks.iter().nth_back(ask).cloned() else { return };
                let outcome = seen(rig.handle.collect(asked.id).await);
                if asked.ran { assert_eq!(outcome, Seen::AlreadyRan) } else { self.check(vec![outcome], asked.input) }
            }
            Step::Answer { ask, allows, switch } => self.race(rig, ask, &allows, switch).await,
            Step::Switch(on) => {
                graft.change_agent(person, agent, AgentChange::AskEveryTime { tool, on }).await.unwrap();
                self.switch(on);
            }
            Step::Withdraw => {
                graft.change_agent(person, agent, AgentChange::Withdraw(tool)).await.unwrap();
                (self.no, self.yeses, self.one_call) = Default::default();
            }
            Step::Republish(code) => {
                rig.publish(&format!("/code/{code}")).await;
                if std::mem::replace(&mut self.code, code) != code {
                    self.close_asks();
                }
            }
            Step::RevokeAndRestore => {
                for change in [ConnectionChange::Revoke, ConnectionChange::Secrets([].into())] {
                    graft.change_connection(person, rig.connection, change).await.unwrap();
                }
                self.yeses.clear();
                self.one_call.retain(|(allow, _)| !allow);
                self.close_asks();
            }
            Step::Hours(hours) => {
                rig.advance(Duration::from_secs(u64::from(hours) * 3600)).await;
                self.hour += hours;
                self.asks.iter_mut().for_each(|ask| ask.open &= self.hour < ask.expires);
                self.one_call.retain(|(_, ask)| self.hour < ask.expires);
            }
            Step::Restart => rig.restart().await,
        }
    }

    /// Calls that came at once must have ended as they would have one after another.
    fn check(&mut self, mut outcomes: Vec<Seen>, input: u8) {
        outcomes.sort();
        let opened = outcomes.iter().find_map(|seen| if let Seen::Asks(id) = seen { Some(*id) } else { None });
        let mut expected: Vec<_> = outcomes.iter().map(|_| self.call(input, opened)).collect();
        expected.sort();
        assert_eq!(outcomes, expected);
    }

    fn call(&mut self, input: u8, opened: Option<AskId>) -> Seen {
        let code = self.code;
        let given = self.one_call.iter().position(|(_, ask)| (ask.code, ask.input) == (code, input));
        let answer = match self.no {
            true => Some(false),
            false => given.map(|place| self.one_call.remove(place).0).or(self.yeses.contains(&code).then_some(true)),
        };
        match answer {
            Some(true) => {
                self.asks.iter_mut().for_each(|ask| ask.ran |= ask.input == input && !ask.open);
                self.writes.push((format!("/code/{code}"), json!({ "n": input })));
                Seen::Ran
            }
            Some(false) => Seen::Declined,
            None => {
                if let Some(ask) = self.asks.iter().find(|ask| ask.open && (!self.every_time || ask.input == input)) {
                    return Seen::Asks(ask.id);
                }
                let id = opened.expect("a call that had no answer did not ask");
                assert!(self.asks.iter().all(|ask| ask.id != id), "a call joined an ask that was over");
                self.asks.push(Asked { id, code, input, expires: self.hour + 24, open: true, ran: false });
                Seen::Asks(id)
            }
        }
    }

    async fn race(&mut self, rig: &Rig, newest: usize, allows: &[bool], switch: Option<bool>) {
        let Some(place) = self.asks.len().checked_sub(newest + 1) else { return };
        let asked = self.asks[place].clone();
        let answers = allows.iter().enumerate().map(async |(channel, &allow)| match channel {
            0 => {
                rig.owner
                    .answer_as_owner(
                        rig.answer(asked.id, allow),
                        Choices { ask_every_time: switch, ..Choices::default() },
                    )
                    .await
            }
            _ => rig.channel.answer(rig.answer(asked.id, allow)).await,
        });
        let results = join_all(answers).await;
        assert!(
            results.iter().all(|result| matches!(result, Ok(_) | Err(Error::Settled(_) | Error::Expired))),
            "{results:?}"
        );
        let winners: Vec<_> = (0..allows.len()).filter(|&channel| results[channel].is_ok()).collect();
        assert_eq!(winners.len(), usize::from(asked.open), "one answer wins an open ask, and none wins another");

        let Some(&winner) = winners.first() else { return };
        self.asks[place].open = false;
        if let Some(on) = switch.filter(|_| winner == 0) {
            self.switch(on);
        }
        match (self.every_time, allows[winner]) {
            (true, allow) => self.one_call.push((allow, asked)),
            (false, true) => drop(self.yeses.insert(asked.code)),
            (false, false) => (self.no, self.yeses) = (true, HashSet::new()),
        }
    }

    fn switch(&mut self, on: bool) {
        if std::mem::replace(&mut self.every_time, on) != on {
            (self.yeses, self.one_call) = Default::default();
            self.close_asks();
        }
    }

    fn close_asks(&mut self) {
        self.asks.iter_mut().for_each(|ask| ask.open = false);
    }
}

fn seen(outcome: Result<Ran, Stop>) -> Seen {
    match outcome {
        Ok(_) => Seen::Ran,
        Err(Stop::Declined { .. }) => Seen::Declined,
        Err(Stop::Awaiting { ask, .. }) => Seen::Asks(ask.id),
        Err(Stop::Failed(failure)) if failure.reason == Reason::AlreadyRan => Seen::AlreadyRan,
        Err(stop) => panic!("{stop:?}"),
    }
}
