//! The card for a call whose run was stopped before a request that no yes covered.

use graft_domain::rule::DecisionInputs;
use graft_domain::{Effect, Preview, Reason, RunFacts};
use graft_toolbox::Loaded;

use super::preview::{preview, run_facts};
use crate::agent::in_flight::CallsInFlight;
use crate::run::execute::Execution;
use crate::run::log::Stopped;
use crate::run::outcome::GraverRequest;
use crate::run::sent_before::count_of_writes;
use crate::system::System;

/// The facts of a new card, if an approved call's run was stopped at a write that its card had not shown.
pub(crate) async fn facts_to_ask_again(
    system: &System,
    in_flight: &CallsInFlight,
    inputs: &DecisionInputs,
    loaded: &Loaded,
    shown: &RunFacts,
    execution: &Execution,
) -> Option<RunFacts> {
    if execution.result.as_ref().is_err_and(|failure| failure.reason == Reason::OutcomeUnknown) {
        return None;
    }
    let graver = match execution.stopped.as_ref()? {
        Stopped::BeyondCard => None,
        Stopped::Graver(request) => Some(request),
        _ => return None,
    };
    let inputs = &inputs.raised_to(graver.map_or(shown.methods.effect(), |request| request.effect));
    let dry_run = || preview(system, in_flight, inputs, loaded, &shown.input, execution.sent.all());
    let mut new = dry_run().await;
    // If the new preview allows the same writes as the old one, the writes depend on replies that no dry run gets. If
    // two dry runs name other deletes or files, those hold a time or a random value. In both cases the preview is marked
    // incomplete, so that it does not stop the next run too.
    let reach = |preview: &Preview| {
        (preview.replayed + preview.write_count, preview.deletes.clone(), preview.sent_files.clone())
    };
    new.complete &= reach(&new) != reach(&shown.preview);
    if new.complete && !(new.deletes.is_empty() && new.sent_files.is_empty()) {
        let again = dry_run().await;
        new.complete = again.deletes == new.deletes && again.sent_files == new.sent_files;
    }
    let mut facts = RunFacts { needs_own_answer: true, ..run_facts(inputs, &shown.input, new) };
    let stopped = "You approved this call, but it was stopped at a write that its card had not shown.";
    match graver {
        Some(request) => {
            facts.asks_because = Some(stopped.to_owned());
            request.explain_on(&mut facts);
        }
        None => facts.asks_because = Some(format!("{stopped} {}", sent_so_far(&facts.preview))),
    }
    Some(facts)
}

impl GraverRequest {
    /// Makes a card say that its call was stopped at this request.
    pub(super) fn explain_on(&self, facts: &mut RunFacts) {
        // A dry run that did not come to the request cannot have shown all that the call sends.
        facts.preview.complete &= facts.preview.effect() >= self.effect;
        let kind = if self.effect == Effect::Destructive { "destructive" } else { "a write" };
        let stopped = format!("The call came to {}, which is {kind}. {}", self.route, sent_so_far(&facts.preview));
        facts.asks_because = Some(match facts.asks_because.take() {
            Some(earlier) => format!("{earlier} {stopped}"),
            None => stopped,
        });
    }
}

fn sent_so_far(preview: &Preview) -> String {
    match preview.sent_before.len() {
        0 => "It had changed nothing.".to_owned(),
        count if count == preview.replayed => {
            format!("It had sent {}, which a yes does not send again.", count_of_writes(count))
        }
        count => format!(
            "It had sent {}. A yes runs it from its start, and sends a write again if it differs in any way.",
            count_of_writes(count)
        ),
    }
}
