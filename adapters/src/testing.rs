//! Records for unit tests.

use graft_storage::*;
use serde_json::json;

pub(crate) fn run_ask() -> Ask {
    let digest = Digest::of_parts(["test"]);
    let write = PlannedWrite {
        method: "POST".into(),
        url: "https://api.acme.example/orders".into(),
        content_type: None,
        body: None,
        body_bytes: 0,
        ..PlannedWrite::default()
    };
    Ask {
        id: AskId::generate(),
        person_id: PersonId::generate(),
        agent_id: AgentId::generate(),
        agent_name: "Helper".into(),
        connection_id: Some(ConnectionId::generate()),
        connection_revision: 1,
        connection: Setup {
            vendor: "acme".into(),
            display_name: "Acme".into(),
            primary_host: "https://api.acme.example".into(),
            hosts: Vec::new(),
            scheme: Scheme::Bearer,
            ..Setup::default()
        },
        question: Question::Run(Box::new(RunFacts {
            tool_id: ToolId::generate(),
            tool: "acme__create-order".into(),
            version: 1,
            digest: digest.clone(),
            methods: Methods::of(["POST"]),
            description: "Creates an order.".into(),
            input: json!({"item": "tea", "count": 2}),
            ask_every_time: false,
            last_approved_version: None,
            preview: Preview::new(vec![write], true, None),
            author: Author::Model,
            asks_because: None,
            needs_own_answer: false,
            script: None,
            calls_in_script: 0,
            call: CallProgress::default(),
        })),
        key: digest,
        state: AskState::Open,
        asked_at: Timestamp::from_millis(0),
        expires_at: Timestamp::from_millis(86_400_000),
        settlement: None,
        last_attempt: None,
    }
}

pub(crate) fn run_mut(ask: &mut Ask) -> &mut RunFacts {
    match &mut ask.question {
        Question::Run(run) => run,
        _ => panic!("not a run ask"),
    }
}
