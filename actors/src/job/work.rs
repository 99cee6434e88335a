//! The work on a job: what the model's loop may do, and the rows that it leaves.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::FutureExt;
use graft_domain::{
    AskState, Effect, Failure, Job, JobState, Methods, Reason, Step, StepKind, Tool, TranscriptEntry, wire_name,
};
use graft_storage::{Change, Feed, Tx};
use graft_toolbox::author::{Author, Page, Rehearsal, Workshop};
use graft_toolbox::{BuildError, Draft, Staged, author};
use serde_json::Value;

use super::repair::{broken, repaired_tool};
use crate::error::{Error, Stop};
use crate::services::import::fetch_docs;
use crate::services::publish::approval::{BuildApproval, standing_build_approval};
use crate::services::publish::replace::Verdict;
use crate::services::publish::version::overtaken;
use crate::system::System;

/// Works until the job ends. If its end cannot be stored, the job stays running and is taken up again.
pub(super) async fn run(system: System, job: Job) {
    let work = Work { entries: AtomicU32::new(job.entries), system, job };
    let outcome = AssertUnwindSafe(work.author()).catch_unwind().await;
    let outcome = outcome.unwrap_or_else(|_| Err(Failure::internal("a job panicked").into()));
    if let Err(error) = work.finish(outcome).await {
        tracing::debug!(%error, job = %work.job.id, "a job's end was not stored");
    }
}

/// Ends a job, with a last line of progress.
pub(super) async fn end(
    system: &System,
    mut tx: Tx,
    job: &mut Job,
    state: JobState,
    line: String,
) -> Result<(), Error> {
    job.state = state;
    job.ended_at = Some(system.now());
    append(system, &mut tx, job, Step::new(StepKind::Progress, line)).await?;
    Ok(tx.commit().await?)
}

/// Adds a step to the transcript, and updates the job's row to match.
pub(super) async fn append(system: &System, tx: &mut Tx, job: &mut Job, step: Step) -> Result<(), Error> {
    job.entries += 1;
    job.tokens += step.tokens;
    match step.kind {
        StepKind::Progress => job.progress.clone_from(&step.text),
        StepKind::Feedback => job.attempts += 1,
        StepKind::Docs | StepKind::Reply | StepKind::CutOffReply => {}
    }
    tx.put_job(job).await?;
    Ok(tx.add_to_transcript(job.id, &TranscriptEntry { number: job.entries, at: system.now(), step }).await?)
}

struct Work {
    system: System,
    /// This is the job as it stood when this work began.
    job: Job,
    /// This is the transcript's expected length. If the stored length differs, another node has taken the job over.
    entries: AtomicU32,
}

/// A draft that has passed the check.
struct Candidate {
    name: String,
    staged: Staged,
    /// A tool that already has this very code.
    same_tool: Option<Tool>,
}

impl Work {
    async fn author(&self) -> Result<Tool, author::Stop> {
        // The job may have published just before a restart.
        if let Some(published) = &self.job.tool {
            let tool =
                self.system.store.read().tool_named(self.job.person_id, published).await.map_err(Failure::from)?;
            return Ok(tool.ok_or_else(overtaken)?);
        }
        let no_model = || Failure::new(Reason::AcquireFailed, "Graft was started again without a model.");
        let model = self.system.model.get().ok_or_else(no_model)?;
        let feed = self.system.store.feed();
        let approval = self.approval().await?;
        let transcript = self.system.store.read().transcript(&self.job, 0).await.map_err(Failure::from)?;
        let steps = transcript.into_iter().map(|entry| entry.step).collect();
        let broken = match repaired_tool(&self.system, &self.job).await? {
            Some(tool) => Some(broken(&self.system, &self.job, &tool).await?),
            None => None,
        };
        let connection = &approval.connection().setup;
        let author = Author { model, workshop: self, wish: &self.job.wish, connection, broken: broken.as_ref(), steps };
        tokio::select! {
            outcome = author.run() => outcome,
            failure = self.loss_of_approval(feed) => Err(failure.into()),
        }
    }

    /// Returns when the agent or the connection is revoked, or the build approval is withdrawn.
    async fn loss_of_approval(&self, mut feed: Feed) -> Failure {
        let Job { person_id, agent_id, connection_id, .. } = self.job;
        loop {
            one_of(&mut feed, &[Change::Agent(person_id, agent_id), Change::Connection(person_id, connection_id)])
                .await;
            // A database that is away for a moment is no reason to end the job.
            if let Some(failure) = self.approval().await.err().filter(|failure| failure.reason != Reason::Internal) {
                return failure;
            }
        }
    }

    async fn finish(&self, outcome: Result<Tool, author::Stop>) -> Result<(), Error> {
        let (tx, mut job) = self.begin().await?;
        let (state, line) = match outcome {
            Ok(tool) => {
                job.attempts += 1;
                job.tool = Some(tool.wire_name());
                job.version = Some(tool.current.number);
                (JobState::Succeeded, format!("Published {}", tool.wire_name()))
            }
            Err(stop) => {
                job.report = Some(stop.to_string());
                (JobState::Failed, "Ended without a tool".to_owned())
            }
        };
        end(&self.system, tx, &mut job, state, line).await
    }

    /// Begins a transaction and reads the job. It fails if the job was cancelled, or another node has taken it over.
    async fn begin(&self) -> Result<(Tx, Job), Error> {
        let mut tx = self.system.store.begin(self.job.person_id).await?;
        match tx.read().job(self.job.person_id, self.job.id).await? {
            Some(job) if job.entries == self.entries.load(Ordering::Relaxed) => Ok((tx, job)),
            _ => Err(Failure::new(Reason::Cancelled, "The job was cancelled or taken over.").into()),
        }
    }

    /// Reads the build approval anew.
    async fn approval(&self) -> Result<BuildApproval, Failure> {
        let Job { person_id, agent_id, connection_id, .. } = self.job;
        Ok(standing_build_approval(
            &self.system,
            &mut self.system.store.clone(),
            person_id,
            Some(agent_id),
            connection_id,
        )
        .await?
        .for_job(self.job.id))
    }

    /// Checks and builds a draft under the name that it would be published by. A repair keeps its tool's name and label.
    async fn stage(&self, approval: &BuildApproval, mut draft: Draft) -> Result<Candidate, BuildError> {
        let repaired = repaired_tool(&self.system, &self.job).await?;
        let mut namesakes = Vec::new();
        match &repaired {
            Some(tool) => draft.name.clone_from(&tool.name),
            None => namesakes = self.take_free_name(&mut draft).await?,
        }
        let name = draft.name.clone();
        let mut staged = approval.stage(draft).await?;
        match repaired.as_ref().map(|tool| &tool.current.methods) {
            Some(methods) if methods.effect() == Effect::Read => staged.declare(Effect::Read),
            Some(Methods { declared: Some(effect), .. }) => staged.declare(staged.methods().effect().max(*effect)),
            _ => {}
        }
        let is_same =
            |tool: &Tool| tool.current.digest == *staged.digest() && tool.connection_id == self.job.connection_id;
        let same_tool = namesakes.into_iter().chain(repaired).find(is_same);
        Ok(Candidate { name, staged, same_tool })
    }

    /// Gives the draft a name that no tool has, and returns the tools whose names it had to skip. A model that has read a
    /// stranger's page must not replace a tool that the owner trusts.
    async fn take_free_name(&self, draft: &mut Draft) -> Result<Vec<Tool>, Failure> {
        let stem: String = draft.name.chars().take(46usize.saturating_sub(draft.vendor.len())).collect();
        let mut holders = Vec::new();
        while let Some(holder) =
            self.system.store.read().tool_named(self.job.person_id, &wire_name(&draft.vendor, &draft.name)).await?
        {
            holders.push(holder);
            draft.name = format!("{}_{}", stem.trim_end_matches(['_', '-']), holders.len() + 1);
        }
        Ok(holders)
    }

    /// Waits for the owner's yes, if new code would void the yes that another agent has on the tool.
    async fn await_yes_to_replace(&self, approval: &BuildApproval, name: &str, staged: &Staged) -> Result<(), Failure> {
        loop {
            let mut feed = self.system.store.feed();
            let ask = match approval.replacement_verdict(name, staged, graft_domain::Author::Model).await {
                Ok(Verdict::Allowed) => return Ok(()),
                Ok(Verdict::JustAnswered) => continue,
                Ok(Verdict::Asked(ask)) => ask,
                Err(Stop::Failed(failure)) => return Err(failure),
                Err(_) => return Err(not_replaced("declined")),
            };
            let link = self.system.url(&format!("/pending/{}", ask.id));
            let line =
                format!("Waiting for the owner, since another agent relies on this tool. Give them this link: {link}");
            self.record(Step::new(StepKind::Progress, line)).await?;
            loop {
                match self.system.store.read().ask(ask.person_id, ask.id).await?.map(|ask| ask.state) {
                    Some(AskState::Open) => {}
                    Some(AskState::Approved | AskState::Declined) => break,
                    _ => return Err(not_replaced("gave no answer on whether")),
                }
                one_of(&mut feed, &[Change::Ask(ask.person_id, ask.id)]).await;
            }
        }
    }
}

impl Workshop for Work {
    type Published = Tool;

    async fn fetch(&self, url: &str) -> Result<Page, Failure> {
        let _turn = self.system.budget.document(Some(self.job.agent_id)).await;
        fetch_docs(&self.system, &self.approval().await?.connection().setup, url).await
    }

    async fn rehearse(&self, draft: &Draft, input: &Value) -> Result<Rehearsal, Failure> {
        let approval = self.approval().await?;
        let Candidate { name, staged, .. } = match self.stage(&approval, draft.clone()).await {
            Ok(staged) => staged,
            Err(BuildError::Refused(refusals)) => return Ok(Rehearsal::Refused(refusals)),
            Err(BuildError::Failed(failure)) => return Err(failure),
        };
        let run = match approval.dry_run_staged(&name, &staged, input).await {
            Ok(run) => run,
            Err(Stop::Failed(failure)) => return Err(failure),
            Err(Stop::Unfinished { .. } | Stop::Declined { .. } | Stop::Awaiting { .. }) => {
                return Err(Failure::new(Reason::ApprovalWithdrawn, "The owner has said no to this tool."));
            }
        };
        let result = match run.result {
            Err(failure) if no_module_can_mend(failure.reason) => return Err(failure),
            result => result,
        };
        Ok(Rehearsal::Ran(author::DryRun {
            any_method: staged.methods().any,
            must_only_read: staged.methods().declared == Some(Effect::Read),
            requests: run.requests,
            result,
        }))
    }

    async fn publish(&self, draft: Draft) -> Result<Tool, Failure> {
        let approval = self.approval().await?;
        let Candidate { name, staged, same_tool } =
            self.stage(&approval, draft).await.map_err(|error| match error {
                BuildError::Failed(failure) => failure,
                BuildError::Refused(refusals) => {
                    Failure::internal(format!("a module that passed was refused: {refusals:?}"))
                }
            })?;
        if let Some(tool) = same_tool {
            return Ok(approval.promote_unchanged(tool, &[self.job.agent_id]).await?);
        }
        self.await_yes_to_replace(&approval, &name, &staged).await?;
        Ok(approval.publish_staged(&name, staged, false, &[self.job.agent_id]).await?)
    }

    async fn record(&self, step: Step) -> Result<(), Failure> {
        let (mut tx, mut job) = self.begin().await?;
        append(&self.system, &mut tx, &mut job, step).await?;
        tx.commit().await?;
        self.entries.store(job.entries, Ordering::Relaxed);
        Ok(())
    }
}

/// Returns when one of these changes has happened, or may have.
async fn one_of(feed: &mut Feed, changes: &[Change]) {
    while let Some(change) = feed.next().await {
        if change == Change::Missed || changes.contains(&change) {
            return;
        }
    }
    std::future::pending().await
}

fn not_replaced(what_the_owner_did: &str) -> Failure {
    let message = format!(
        "The owner {what_the_owner_did} to replace this tool, which another agent relies on. Nothing was published."
    );
    Failure::new(Reason::ApprovalWithdrawn, message)
}

fn no_module_can_mend(reason: Reason) -> bool {
    matches!(reason, Reason::ConnectionRevoked | Reason::CredentialNeeded | Reason::Internal)
}
