//! The dry run that a card shows, and the ask that holds it.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::rule::{DecisionInputs, Permit};
use graft_domain::{
    Ask, CallProgress, Connection, Label, Preview, Question, RunFacts, SentWrite, Served, StandingNo, Timestamp, rule,
};
use graft_proxy::author_of;
use graft_toolbox::Loaded;
use serde_json::Value;

use crate::agent::in_flight::CallsInFlight;
use crate::ask::rows::{About, NewAsk};
use crate::files::input::NamedFiles;
use crate::run::execute::execute;
use crate::run::outlet::RunOrigin;
use crate::system::System;

pub(crate) async fn preview(
    system: &System,
    in_flight: &CallsInFlight,
    inputs: &DecisionInputs,
    loaded: &Loaded,
    input: &Value,
    sent_before: Vec<SentWrite>,
) -> Preview {
    // A read-only tool gets no dry run, because that would send the very reads that must wait for the owner's yes.
    if inputs.tool.current.methods.label() == Label::ReadOnly {
        let files = NamedFiles::facts_of(system, &inputs.agent, loaded, input).await;
        return Preview { files, ..Preview::new(Vec::new(), true, None) };
    }
    let Ok(permit) = dry_run_permit(inputs, system.now()) else { return Preview { sent_before, ..Preview::default() } };
    let timeout = PREVIEW_TIME.min(system.settings.run_timeout);
    let origin = RunOrigin::Preview { in_flight, sent_before: &sent_before };
    let execution = execute(system, origin, &permit, loaded, input, timeout).await;
    let replayed = execution.sent.replayed;
    let files = execution.files.clone();
    let run = execution.into_dry_run(system);
    let failure = run.fault().map(|failure| failure.message.clone());
    Preview { sent_before, replayed, files, ..Preview::new(run.writes, run.result.is_ok(), failure) }
}

pub(crate) fn dry_run_permit(inputs: &DecisionInputs, now: Timestamp) -> Result<Permit, StandingNo> {
    let agent = Some((inputs.agent.id, &inputs.approvals));
    rule::decide_dry_run(agent, Arc::clone(&inputs.tool), Arc::clone(&inputs.connection), now)
}

/// The facts of a call's card. Its label is the gravest of the tool's own and of what the dry run tried.
pub(crate) fn run_facts(inputs: &DecisionInputs, input: &Value, preview: Preview) -> RunFacts {
    let version = &inputs.tool.current;
    let served = version.served.as_ref();
    let awaits_acceptance = inputs.connection.setup.trust_hints && served.is_some_and(Served::awaits_acceptance);
    RunFacts {
        tool_id: inputs.tool.id,
        tool: inputs.tool.wire_name(),
        version: version.number,
        digest: version.digest.clone(),
        methods: version.methods.raised_to(preview.effect()),
        description: version.description.clone(),
        author: author_of(version),
        input: input.clone(),
        ask_every_time: inputs.approvals.ask_every_time,
        last_approved_version: inputs.approvals.last_approved_version.max(served.and_then(|it| it.last_accepted)),
        preview,
        asks_because: awaits_acceptance.then(|| UNSEEN.to_owned()),
        needs_own_answer: false,
        script: None,
        calls_in_script: 0,
        call: CallProgress::default(),
    }
}

pub(crate) fn run_ask(system: &System, inputs: &DecisionInputs, facts: RunFacts, now: Timestamp) -> Ask {
    let new = NewAsk {
        key: rule::question_key(inputs, &facts.input),
        about: About::Connection(Connection::clone(&inputs.connection)),
        question: Question::Run(Box::new(facts)),
    };
    new.asked_by(&inputs.agent, now, system.settings.ask_ttl)
}

const UNSEEN: &str = "The server marks this tool read-only, but has added or changed it since you trusted its marks. \
    After Approve in the console, it runs unasked.";
const PREVIEW_TIME: Duration = Duration::from_secs(2);
