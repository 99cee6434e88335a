//! The life of an ask, as a pure function from a state, an event and the time to the next state and its effects.

use std::time::Duration;

use crate::records::{Ask, AskState, CallProgress, CallState, Question, Settlement};
use crate::time::Timestamp;

/// What an ask's actor knows: whether the ask is open, and who waits until when.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Life {
    phase: Phase,
    waiting: Vec<(WaiterId, Timestamp)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Unread,
    /// The actor has restarted and has not read the row yet. The failure may have lost a notice to the adapters.
    Recovering,
    Open {
        expires_at: Timestamp,
    },
    Settled,
}

pub type WaiterId = u64;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// The ask was open before this process started, so the adapters find it themselves.
    Restored {
        expires_at: Timestamp,
    },
    Restarted,
    /// The ask's row was read or written.
    Seen {
        state: AskState,
        expires_at: Timestamp,
    },
    Joined {
        call: WaiterId,
        until: Timestamp,
    },
    Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Offer,
    OfferCall(WaiterId),
    /// The ask has settled, so the call stops waiting for an answer.
    Release(WaiterId),
    GiveLink(WaiterId),
    /// The actor must store that the ask has expired. The stored row comes back as `Seen`.
    Expire,
    TellSettled,
    Stop,
}

impl Life {
    pub fn step(mut self, event: Event, now: Timestamp) -> (Self, Vec<Effect>) {
        let mut effects = Vec::new();
        match (self.phase, event) {
            (Phase::Unread, Event::Restored { expires_at }) => self.phase = Phase::Open { expires_at },
            (Phase::Unread, Event::Restarted) => self.phase = Phase::Recovering,
            (Phase::Unread | Phase::Recovering, Event::Seen { state: AskState::Open, expires_at }) => {
                self.phase = Phase::Open { expires_at };
                effects.extend((now < expires_at).then_some(Effect::Offer));
            }
            (Phase::Settled, Event::Seen { .. }) | (_, Event::Seen { state: AskState::Open, .. }) => {}
            (phase, Event::Seen { .. }) => {
                self.phase = Phase::Settled;
                effects.extend(self.waiting.drain(..).map(|(call, _)| Effect::Release(call)));
                // If the ask had settled before this actor started, the adapters need not be told again.
                effects.extend((phase != Phase::Unread).then_some(Effect::TellSettled));
                effects.push(Effect::Stop);
            }
            (Phase::Settled, Event::Joined { call, .. }) => effects.push(Effect::Release(call)),
            (_, Event::Joined { call, until }) => {
                self.waiting.push((call, until));
                effects.push(Effect::OfferCall(call));
            }
            (_, Event::Restored { .. } | Event::Restarted | Event::Tick) => {}
        }
        if matches!(event, Event::Tick | Event::Joined { .. }) {
            effects.extend(self.is_overdue(now).then_some(Effect::Expire));
            let over = self.waiting.extract_if(.., |&mut (_, until)| until <= now);
            effects.extend(over.map(|(call, _)| Effect::GiveLink(call)));
        }
        (self, effects)
    }

    /// Whether the row has yet to be read.
    pub fn is_unread(&self) -> bool {
        matches!(self.phase, Phase::Unread | Phase::Recovering)
    }

    /// Returns when the next `Tick` is due.
    pub fn next_tick(&self, now: Timestamp) -> Option<Timestamp> {
        let own = match self.phase {
            Phase::Settled => return None,
            Phase::Open { expires_at } if now < expires_at => expires_at,
            Phase::Open { .. } | Phase::Unread | Phase::Recovering => now + RETRY,
        };
        self.waiting.iter().map(|&(_, until)| until).chain([own, now + LONGEST_SLEEP]).min()
    }

    fn is_overdue(&self, now: Timestamp) -> bool {
        matches!(self.phase, Phase::Open { expires_at } if expires_at <= now)
    }
}

/// A way for an open ask to end.
#[derive(Clone, Debug)]
pub enum Ending {
    Answered {
        allow: bool,
        channel: String,
        note: Option<String>,
        one_call: bool,
        call_waiting: bool,
        /// The standing yes that the answer gave, if it gave one.
        yes: Option<String>,
    },
    Expired,
    Closed {
        why: &'static str,
    },
    /// The agent gave the call up.
    Cancelled,
    /// Another answer was a standing no to the call's tool.
    ToolDeclined,
    /// The agent sent the call again, and this standing yes covers it.
    SentAgain {
        yes: String,
    },
}

/// Returns the ask as `ending` leaves it, or `None` if nothing changes. Past its deadline an ask can only expire.
pub fn settle(ask: &Ask, ending: Ending, now: Timestamp) -> Option<Ask> {
    let silent = |at, note| Settlement { at, channel: None, note, one_call: false, call_waiting: false };
    let closed = |why: &str, call| (AskState::Closed, silent(now, Some(why.to_owned())), call);
    let in_state = |state| CallProgress { state, ..CallProgress::default() };
    let (state, settlement, mut call) = match ending {
        _ if ask.state != AskState::Open => return None,
        _ if ask.expires_at <= now => (AskState::Expired, silent(ask.expires_at, None), in_state(CallState::Expired)),
        Ending::Expired => return None,
        Ending::Closed { why } => closed(why, in_state(CallState::Cancelled)),
        Ending::Cancelled => {
            // An agent that gives up on a call must still hear of the writes that it had sent.
            let collected = ask.run().is_none_or(|run| run.preview.sent_before.is_empty());
            closed("The agent cancelled it.", CallProgress { collected, ..in_state(CallState::Cancelled) })
        }
        Ending::ToolDeclined => closed("The tool was declined for this agent.", in_state(CallState::Declined)),
        Ending::SentAgain { yes } => closed(
            "The agent sent it again, under your standing yes.",
            CallProgress { yes: Some(yes), ..in_state(CallState::Queued) },
        ),
        Ending::Answered { allow, channel, note, one_call, call_waiting, yes } => (
            if allow { AskState::Approved } else { AskState::Declined },
            Settlement { at: now, channel: Some(channel), note, one_call, call_waiting },
            CallProgress { yes, ..in_state(if allow { CallState::Queued } else { CallState::Declined }) },
        ),
    };
    call.ended_at = call.state.has_ended().then_some(settlement.at);
    let mut settled = Ask { state, settlement: Some(settlement), ..ask.clone() };
    if let Question::Run(run) = &mut settled.question {
        run.call = CallProgress { shared: run.call.shared, ..call };
    }
    Some(settled)
}

/// The actor waits this long before it retries a failed read or write of the row.
pub const RETRY: Duration = Duration::from_millis(500);
/// The actor checks the clock at least this often, because timers stop while a laptop sleeps and deadlines do not.
const LONGEST_SLEEP: Duration = Duration::from_secs(600);

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Clone, Debug)]
    enum Step {
        Join {
            wait: u64,
        },
        /// Something other than the actor settles the row, and the change feed reports it.
        Settle,
        Read,
        Pass {
            seconds: u64,
        },
    }

    /// An ask's row, its life, and what the effects have done.
    struct Simulation {
        life: Life,
        state: AskState,
        expires_at: Timestamp,
        now: Timestamp,
        deadlines: Vec<Timestamp>,
        ended: HashMap<WaiterId, (Effect, Timestamp)>,
        told: Vec<Effect>,
    }

    impl Simulation {
        fn read(&mut self) {
            self.apply(Event::Seen { state: self.state, expires_at: self.expires_at });
        }

        fn apply(&mut self, event: Event) {
            let (life, effects) = std::mem::take(&mut self.life).step(event, self.now);
            self.life = life;
            for effect in effects {
                match effect {
                    Effect::Expire => {
                        assert!(self.now >= self.expires_at);
                        self.state = AskState::Expired;
                        self.read();
                    }
                    Effect::Release(call) | Effect::GiveLink(call) => {
                        assert!(effect == Effect::GiveLink(call) || self.state != AskState::Open);
                        assert!(self.ended.insert(call, (effect, self.now)).is_none(), "a wait ended twice");
                    }
                    Effect::Offer | Effect::TellSettled | Effect::Stop => self.told.push(effect),
                    Effect::OfferCall(_) => assert_eq!(self.state, AskState::Open),
                }
            }
        }

        /// Lets time pass, and sends a `Tick` only at the times that `next_tick` asked for.
        fn pass(&mut self, seconds: u64) {
            let end = self.now + Duration::from_secs(seconds);
            while let Some(due) = self.life.next_tick(self.now).filter(|due| *due <= end) {
                self.now = due;
                self.apply(Event::Tick);
            }
            self.now = end;
        }
    }

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            6 => (0..90u64).prop_map(|wait| Step::Join { wait }),
            1 => Just(Step::Settle),
            2 => Just(Step::Read),
            6 => (0..40u64).prop_map(|seconds| Step::Pass { seconds }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn every_wait_ends_once_and_on_time(steps in prop::collection::vec(step(), 0..30)) {
            let now = Timestamp::from_millis(0);
            let mut ask = Simulation {
                life: Life::default(),
                state: AskState::Open,
                expires_at: now + Duration::from_secs(200),
                now,
                deadlines: Vec::new(),
                ended: HashMap::new(),
                told: Vec::new(),
            };
            ask.read();
            for step in steps {
                match step {
                    Step::Join { wait } => {
                        let until = ask.now + Duration::from_secs(wait);
                        ask.deadlines.push(until);
                        ask.apply(Event::Joined { call: ask.deadlines.len() as WaiterId, until });
                    }
                    Step::Settle => {
                        ask.state = AskState::Approved;
                        ask.read();
                        prop_assert_eq!(ask.ended.len(), ask.deadlines.len());
                    }
                    Step::Read => ask.read(),
                    Step::Pass { seconds } => ask.pass(seconds),
                }
            }
            ask.pass(200);

            prop_assert_eq!(&ask.told, &[Effect::Offer, Effect::TellSettled, Effect::Stop]);
            for (call, deadline) in (1..).zip(ask.deadlines) {
                let (effect, at) = ask.ended[&call];
                let on_time = if effect == Effect::GiveLink(call) { at == deadline } else { at <= deadline };
                prop_assert!(on_time);
            }
        }
    }
}
