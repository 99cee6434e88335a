use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::ask_life::{Ending, settle};
use crate::call_life::{self, CallEvent};
use crate::*;
use std::sync::Arc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

/// One agent and one tool, with two connections, two versions and two inputs to choose from.
pub(crate) struct World {
    inputs: DecisionInputs,
    connections: [ConnectionId; 2],
    now: Timestamp,
}

impl World {
    pub(crate) fn new(methods: &[&str]) -> Self {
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
            imported: false,
            served: None,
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
        let (ruling, spent) = decide(&self.inputs, &json!({ "n": input }), self.now);
        if let Some(approvals) = spent {
            self.inputs.approvals = approvals;
        }
        ruling
    }

    pub(crate) fn ask(&self, input: u8) -> Ask {
        let DecisionInputs { agent, tool, connection, approvals } = &self.inputs;
        let facts = RunFacts {
            tool_id: tool.id,
            tool: tool.wire_name(),
            version: tool.current.number,
            digest: tool.current.digest.clone(),
            methods: tool.current.methods.clone(),
            description: String::new(),
            input: json!({ "n": input }),
            ask_every_time: approvals.ask_every_time,
            last_approved_version: None,
            preview: Preview::default(),
            asks_because: None,
            needs_own_answer: false,
            script: None,
            calls_in_script: 0,
            author: Default::default(),
            call: CallProgress::default(),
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
            key: question_key(&self.inputs, &json!({ "n": input })),
            state: AskState::Open,
            asked_at: self.now,
            expires_at: self.now + 24 * HOUR,
            settlement: None,
            last_attempt: None,
        }
    }

    fn answer(&mut self, ask: &Ask, allow: bool, once: bool, limits: YesLimits) -> Option<String> {
        let given = Given { ask_id: Some(ask.id), channel: "console".into(), at: self.now };
        let said = RunAnswer { allow, note: None, once, limits, given };
        answer(&mut self.inputs.approvals, ask.run().unwrap(), ask.connection_id.unwrap(), said)
    }

    fn say(&mut self, allow: bool, limits: serde_json::Value) -> Option<String> {
        self.answer(&self.ask(0), allow, false, serde_json::from_value(limits).unwrap())
    }

    fn permit(&mut self, input: u8) -> Permit {
        match self.call(0, input) {
            Ruling::Run(permit) => permit,
            other => panic!("expected a permit, got {other:?}"),
        }
    }

    fn asks_because(&mut self, input: u8) -> String {
        match self.call(0, input) {
            Ruling::Ask(why) => why.unwrap_or_default(),
            other => panic!("expected an ask, got {other:?}"),
        }
    }

    fn dry_run(&self) -> Result<Permit, StandingNo> {
        let DecisionInputs { agent, tool, connection, approvals } = self.inputs.clone();
        decide_dry_run(Some((agent.id, &approvals)), tool, connection, self.now)
    }

    fn may_write(&self, permit: &Permit) -> bool {
        let check =
            WriteCheck { write: &write("POST", 0), approvals: &self.inputs.approvals, call: None, now: self.now };
        permit.permit_write(&check, &mut permit.allowance()).is_ok()
    }

    /// Makes an ask with this preview, whose call is approved and started.
    fn started(&self, preview: Preview) -> Ask {
        let mut ask = self.ask(0);
        if let Question::Run(run) = &mut ask.question {
            run.preview = preview;
        }
        let run = CallRun { activity_id: ActivityId::generate(), node: String::new(), deadline: self.now };
        call_life::step(&settle(&ask, answered(true), self.now).unwrap(), CallEvent::Start(run), self.now).unwrap()
    }
}

pub(crate) fn answered(allow: bool) -> Ending {
    Ending::Answered { allow, channel: "console".into(), note: None, one_call: true, call_waiting: false, yes: None }
}

fn code(number: u8) -> Digest {
    Digest::of_parts([[number]])
}

fn write(method: &str, id: u8) -> PlannedWrite {
    PlannedWrite { method: method.into(), url: format!("https://acme.example/{id}"), ..PlannedWrite::default() }
}

#[test]
fn a_read_asks_only_under_ask_every_time_and_its_permit_covers_no_write() {
    let mut world = World::new(&["GET"]);
    let permit = world.permit(0);
    assert!(!world.may_write(&permit));
    set_ask_every_time(&mut world.inputs.approvals, true);
    assert_eq!(world.asks_because(0), "");
}

#[test]
fn a_standing_no_refuses_reads_and_dry_runs_too_until_it_ends() {
    let mut world = World::new(&["GET"]);
    world.say(false, json!({ "until": world.now + HOUR }));
    assert!(matches!(world.call(0, 0), Ruling::Refuse(_)));
    assert!(world.dry_run().is_err());
    world.now = world.now + HOUR;
    world.permit(0);
}

#[test]
fn a_dry_run_covers_no_write_even_under_a_yes() {
    let mut world = World::new(&["DELETE"]);
    world.say(true, json!({}));
    assert!(!world.may_write(&world.dry_run().unwrap()));
}

#[test]
fn a_withdrawal_stops_the_writes_of_a_run_that_has_begun_and_leaves_other_yeses() {
    let mut world = World::new(&["POST"]);
    let first = world.say(true, json!({ "only": { "n": 0 } })).unwrap();
    world.say(true, json!({ "only": { "n": 1 } }));
    let permits = [world.permit(0), world.permit(1)];
    assert!(withdraw_yes(&mut world.inputs.approvals, &first));
    assert_eq!(permits.each_ref().map(|permit| world.may_write(permit)), [false, true]);
    withdraw(&mut world.inputs.approvals);
    assert!(!world.may_write(&permits[1]));
}

#[test]
fn a_call_outside_a_yes_is_told_which_limit_it_passed() {
    let mut world = World::new(&["POST"]);
    world.say(true, json!({ "only": { "n": 0 }, "uses": 1 }));
    assert_eq!(world.asks_because(1), "Your yes is only for calls whose n is 0.");
    let last = world.permit(0);
    assert!(world.may_write(&last) && world.asks_because(0).contains("used up"));
    world.say(true, json!({ "only": { "n": 0 }, "until": world.now + HOUR }));
    world.now = world.now + HOUR;
    assert!(world.asks_because(0).contains("ended at"));
}

#[test]
fn a_run_on_a_card_is_held_to_a_complete_preview() {
    let world = World::new(&["POST", "DELETE"]);
    let sends = |complete, writes: &[PlannedWrite]| {
        let ask = world.started(Preview::new(vec![write("POST", 0), write("DELETE", 1)], complete, None));
        let permit = permit_approved(&world.inputs, &ask).unwrap();
        let mut allowance = permit.allowance();
        let check = |write| WriteCheck { write, approvals: &world.inputs.approvals, call: ask.call(), now: world.now };
        writes.iter().map(|write| permit.permit_write(&check(write), &mut allowance).is_ok()).collect::<Vec<_>>()
    };
    assert_eq!(sends(true, &[write("DELETE", 1), write("POST", 5), write("POST", 0)]), [true, true, false]);
    assert_eq!(sends(true, &[write("DELETE", 1), write("DELETE", 1)]), [true, false]);
    assert_eq!(sends(true, &[write("DELETE", 7), write("POST", 0)]), [false, false]);
    assert_eq!(sends(false, &[write("DELETE", 7), write("POST", 0), write("POST", 0)]), [true; 3]);
}

#[test]
fn a_cards_yes_is_for_the_code_and_the_connection_that_it_showed() {
    let mut world = World::new(&["POST"]);
    let ask = world.started(Preview::default());
    assert!(permit_approved(&world.inputs, &ask).is_some() && permit_approved(&world.inputs, &world.ask(0)).is_none());
    let mut republished = world.inputs.clone();
    Arc::make_mut(&mut republished.tool).current.digest = code(1);
    Arc::make_mut(&mut world.inputs.connection).revision += 1;
    assert!(permit_approved(&republished, &ask).is_none() && permit_approved(&world.inputs, &ask).is_none());
}

#[derive(Clone, Debug)]
enum Step {
    Call { connection: usize, input: u8 },
    Answer { allow: bool, once: bool, only: Option<u8>, hours: Option<u32>, uses: Option<u32> },
    Switch(bool),
    Withdraw,
    Republish(u8),
    Revoke(usize),
    Hours(u32),
}

fn step() -> impl Strategy<Value = Step> {
    let limits = (prop::option::of(0..2u8), prop::option::of(1..30u32), prop::option::of(1..4u32));
    prop_oneof![
        12 => (0..2usize, 0..2u8).prop_map(|(connection, input)| Step::Call { connection, input }),
        6 => (prop::bool::weighted(0.85), prop::bool::weighted(0.2), limits)
            .prop_map(|(allow, once, (only, hours, uses))| Step::Answer { allow, once, only, hours, uses }),
        1 => prop::bool::weighted(0.3).prop_map(Step::Switch),
        1 => Just(Step::Withdraw),
        1 => (0..2u8).prop_map(Step::Republish),
        1 => (0..2usize).prop_map(Step::Revoke),
        2 => (1..30u32).prop_map(Step::Hours),
    ]
}

/// A standing yes as the test remembers it.
struct Said {
    ask: Ask,
    only: Option<u8>,
    until: Option<Timestamp>,
    uses: Option<u32>,
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The test keeps its own list of the yeses that stand, and each write must name one of them that fits.
    #[test]
    fn no_write_runs_without_a_yes_that_covers_it(steps in prop::collection::vec(step(), 1..60)) {
        let mut world = World::new(&["POST"]);
        let mut yeses = Vec::<Said>::new();
        for step in steps {
            match step {
                Step::Call { connection, input } => {
                    let Ruling::Run(permit) = world.call(connection, input) else { continue };
                    prop_assert!(world.may_write(&permit) && !world.inputs.approvals.ask_every_time);
                    let yes = yeses.iter_mut().find(|yes| Some(yes.ask.id) == permit.given().unwrap().ask_id);
                    let yes = yes.expect("it ran under a yes that was taken back, or was for one call");
                    prop_assert_eq!(yes.ask.connection_id, Some(world.connections[connection]));
                    prop_assert_eq!(&yes.ask.run().unwrap().digest, &world.inputs.tool.current.digest);
                    prop_assert!(yes.only.is_none_or(|only| only == input));
                    prop_assert!(yes.until.is_none_or(|until| world.now < until) && yes.uses != Some(0));
                    yes.uses = yes.uses.map(|uses| uses - 1);
                }
                Step::Answer { allow, once, only, hours, uses } => {
                    let ask = world.ask(0);
                    let until = hours.map(|hours| world.now + hours * HOUR);
                    let fields = only.map(|n| ("n".to_owned(), json!(n))).into_iter().collect();
                    world.answer(&ask, allow, once, YesLimits { only: fields, until, uses });
                    match (once, allow) {
                        (true, _) => {}
                        (false, true) => yeses.push(Said { ask, only, until, uses }),
                        (false, false) => yeses.clear(),
                    }
                }
                Step::Switch(on) => {
                    yeses.retain(|_| world.inputs.approvals.ask_every_time == on);
                    set_ask_every_time(&mut world.inputs.approvals, on);
                }
                Step::Withdraw => {
                    withdraw(&mut world.inputs.approvals);
                    yeses.clear();
                }
                Step::Republish(number) => Arc::make_mut(&mut world.inputs.tool).current.digest = code(number),
                Step::Revoke(connection) => {
                    forget_connection(&mut world.inputs.approvals, world.connections[connection]);
                    yeses.retain(|yes| yes.ask.connection_id != Some(world.connections[connection]));
                }
                Step::Hours(hours) => world.now = world.now + hours * HOUR,
            }
        }
    }
}
