use crate::{AskId, AskState, Methods, PersonId, Preview, Question, ToolId, Version};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::ask_life::{Ending, settle};

const HOUR: Duration = Duration::from_secs(3600);

/// One agent and one tool, with two connections, two versions and two inputs to choose from.
struct World {
    inputs: DecisionInputs,
    connections: [ConnectionId; 2],
    now: Timestamp,
}

impl World {
    fn new(methods: &[&str]) -> Self {
        let person = PersonId::generate();
        let now = Timestamp::from_millis(1_800_000_000_000);
        let connections = [ConnectionId::generate(), ConnectionId::generate()];
        let agent = json!({
            "id": AgentId::generate(), "personId": person, "name": "agent", "harness": "other", "cards": "off",
            "scope": "all", "buildApprovals": [], "createdAt": now,
        });
        let connection = json!({
            "id": connections[0], "personId": person, "vendor": "acme", "displayName": "Acme", "scheme": "none",
            "primaryHost": "https://acme.example", "hosts": [], "health": "working", "revision": 0,
            "credentialRevision": 0, "createdAt": now,
        });
        let current = Version {
            number: 1,
            digest: code(0),
            description: String::new(),
            input_schema: json!({}),
            methods: Methods::of(methods.iter().copied()),
            published_by: None,
            published_at: now,
        };
        let vendor = "acme".into();
        let name = "act".into();
        let tool =
            Tool { id: ToolId::generate(), person_id: person, vendor, name, connection_id: connections[0], current };
        let inputs = DecisionInputs {
            agent: serde_json::from_value(agent).unwrap(),
            tool: Arc::new(tool),
            connection: serde_json::from_value(connection).unwrap(),
            approvals: Approvals::default(),
        };
        Self { inputs, connections, now }
    }

    fn call(&mut self, connection: usize, input: u8) -> Ruling {
        Arc::make_mut(&mut self.inputs.connection).id = self.connections[connection];
        let (ruling, spent) = decide(&self.inputs, &Digest::of_json(&json!(input)), self.now);
        if let Some(approvals) = spent {
            self.inputs.approvals = approvals;
        }
        ruling
    }

    fn ask(&self, input: u8) -> Ask {
        let DecisionInputs { agent, tool, connection, approvals } = &self.inputs;
        let facts = RunFacts {
            tool_id: tool.id,
            tool: tool.wire_name(),
            version: tool.current.number,
            digest: tool.current.digest.clone(),
            methods: tool.current.methods.clone(),
            description: String::new(),
            input: json!(input),
            ask_every_time: approvals.ask_every_time,
            last_approved_version: None,
            preview: Preview::default(),
        };
        Ask {
            id: AskId::generate(),
            person_id: agent.person_id,
            agent_id: agent.id,
            agent_name: agent.name.clone(),
            connection_id: Some(connection.id),
            connection_revision: 0,
            connection: connection.setup.clone(),
            question: Question::Run(Box::new(facts)),
            key: question_key(&self.inputs, &Digest::of_json(&json!(input))),
            state: AskState::Open,
            asked_at: self.now,
            expires_at: self.now + 24 * HOUR,
            settlement: None,
            last_attempt: None,
        }
    }

    fn answer(&mut self, ask: &Ask, allow: bool, ask_every_time: Option<bool>) {
        let given = Given { ask_id: Some(ask.id), channel: "console".into(), at: self.now };
        let verdict = RunAnswer { allow, note: None, ask_every_time, given };
        answer(&mut self.inputs.approvals, ask, ask.run().unwrap(), ask.connection_id.unwrap(), verdict);
    }

    fn permit(&mut self, input: u8) -> Permit {
        match self.call(0, input) {
            Ruling::Run(permit) => permit,
            other => panic!("expected a permit, got {other:?}"),
        }
    }
}

fn code(number: u8) -> Digest {
    Digest::of_parts([[number]])
}

#[test]
fn a_read_never_asks_and_its_permit_covers_no_write() {
    let mut world = World::new(&["GET"]);
    set_ask_every_time(&mut world.inputs.approvals, true);
    assert!(world.permit(0).permit_write(&world.inputs.approvals).is_none());
}

#[test]
fn a_standing_no_refuses_reads_and_dry_runs_too() {
    let mut world = World::new(&["GET"]);
    world.answer(&world.ask(0), false, None);
    assert!(matches!(world.call(0, 0), Ruling::Refuse(OwnersNo { standing: true, .. })));
    assert!(world.inputs.dry_run().is_err());
}

#[test]
fn a_dry_run_covers_no_write_even_under_a_yes() {
    let mut world = World::new(&["DELETE"]);
    world.answer(&world.ask(0), true, None);
    assert!(world.inputs.dry_run().unwrap().permit_write(&world.inputs.approvals).is_none());
}

#[test]
fn a_withdrawal_stops_the_writes_of_a_run_that_has_begun() {
    for every_time in [false, true] {
        let mut world = World::new(&["POST"]);
        world.answer(&world.ask(0), true, Some(every_time));
        let permit = world.permit(0);
        assert!(permit.permit_write(&world.inputs.approvals).is_some());
        withdraw(&mut world.inputs.approvals);
        assert!(permit.permit_write(&world.inputs.approvals).is_none());
    }
}

#[test]
fn only_under_ask_every_time_does_another_input_raise_another_question() {
    let mut world = World::new(&["POST"]);
    assert_eq!(world.ask(0).key, world.ask(1).key);
    set_ask_every_time(&mut world.inputs.approvals, true);
    assert_ne!(world.ask(0).key, world.ask(1).key);
}

#[derive(Clone, Debug)]
enum Step {
    Call { connection: usize, input: u8 },
    Answer { ask: prop::sample::Index, allow: bool, switch: Option<bool> },
    Switch(bool),
    Withdraw,
    Republish(u8),
    Revoke(usize),
    Hours(u32),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (0..2usize, 0..2u8).prop_map(|(connection, input)| Step::Call { connection, input }),
        6 => (any::<prop::sample::Index>(), prop::bool::weighted(0.8), prop::option::weighted(0.3, any::<bool>()))
            .prop_map(|(ask, allow, switch)| Step::Answer { ask, allow, switch }),
        1 => any::<bool>().prop_map(Step::Switch),
        1 => Just(Step::Withdraw),
        1 => (0..2u8).prop_map(Step::Republish),
        1 => (0..2usize).prop_map(Step::Revoke),
        1 => (1..30u32).prop_map(Step::Hours),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// The test keeps its own list of the yeses that stand, and each write must name one of them that fits.
    #[test]
    fn no_write_runs_without_a_yes_that_covers_it(steps in prop::collection::vec(step(), 1..60)) {
        let mut world = World::new(&["POST"]);
        let mut asks = Vec::<Ask>::new();
        let mut yeses = Vec::<Ask>::new();
        let mut every_time = false;
        for step in steps {
            match step {
                Step::Call { connection, input } => match world.call(connection, input) {
                    Ruling::Ask => asks.push(world.ask(input)),
                    Ruling::Refuse(_) => {}
                    Ruling::Run(permit) => {
                        prop_assert!(permit.permit_write(&world.inputs.approvals).is_some());
                        let place = yeses.iter().position(|yes| Some(yes.id) == permit.yes().unwrap().ask_id);
                        prop_assert!(place.is_some(), "ran under a yes that was spent or taken back");
                        let yes = yeses[place.unwrap()].clone();
                        prop_assert_eq!(yes.connection_id, Some(world.connections[connection]));
                        prop_assert_eq!(&yes.run().unwrap().digest, &world.inputs.tool.current.digest);
                        if every_time {
                            prop_assert_eq!(&yes.run().unwrap().input, &json!(input));
                            prop_assert!(world.now < yes.expires_at);
                            yeses.remove(place.unwrap());
                        }
                    }
                },
                Step::Answer { ask, allow, switch } if !asks.is_empty() => {
                    let ask = ask.get_mut(&mut asks);
                    let was_open = ask.is_open(world.now);
                    let tool = &world.inputs.tool;
                    let approvals = &world.inputs.approvals;
                    let ending = match outdated(ask.run().unwrap(), ask.connection_id.unwrap(), tool, approvals) {
                        Some(why) => Ending::Closed { why },
                        None => Ending::Answered { allow, channel: String::new(), note: None, one_call: false, call_waiting: false },
                    };
                    let Some(settled) = settle(ask, ending, world.now) else { continue };
                    *ask = settled;
                    if matches!(ask.state, AskState::Approved | AskState::Declined) {
                        prop_assert!(was_open, "a second or a late answer won");
                        world.answer(ask, allow, switch);
                        if std::mem::replace(&mut every_time, world.inputs.approvals.ask_every_time) != every_time || !(allow || every_time) {
                            yeses.clear();
                        }
                        yeses.extend(allow.then(|| ask.clone()));
                    }
                }
                Step::Answer { .. } => {}
                Step::Switch(on) => {
                    set_ask_every_time(&mut world.inputs.approvals, on);
                    if std::mem::replace(&mut every_time, on) != on {
                        yeses.clear();
                    }
                }
                Step::Withdraw => {
                    withdraw(&mut world.inputs.approvals);
                    yeses.clear();
                }
                Step::Republish(number) => Arc::make_mut(&mut world.inputs.tool).current.digest = code(number),
                Step::Revoke(connection) => {
                    forget_connection(&mut world.inputs.approvals, world.connections[connection]);
                    yeses.retain(|yes| yes.connection_id != Some(world.connections[connection]));
                }
                Step::Hours(hours) => world.now = world.now + hours * HOUR,
            }
        }
    }
}
