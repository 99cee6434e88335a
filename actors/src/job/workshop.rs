//! What the model's loop may do, for as long as its job runs on this node and has the build approval.

use std::sync::atomic::{AtomicU32, Ordering};

use graft_domain::{AskState, Effect, Failure, Job, Reason, Step, StepKind, Tool};
use graft_storage::{Change, Feed, Tx};
use graft_toolbox::author::{Page, Rehearsal, Workshop};
use graft_toolbox::{BuildError, Draft, Staged, author};
use serde_json::Value;

use super::candidate::Candidate;
use super::rows::append;
use crate::error::{Error, Stop};
use crate::services::documents::fetch_docs;
use crate::services::publish::approval::{BuildApproval, standing_build_approval};
use crate::services::publish::replace::Verdict;
use crate::system::System;

pub(super) struct JobWorkshop {
    system: System,
    /// This is the job as it stood when this work began.
    job: Job,
    /// This is the transcript's expected length. If the stored length differs, another node has taken the job over.
    entries: AtomicU32,
}

impl JobWorkshop {
    pub(super) fn new(system: System, job: Job) -> Self {
        Self { entries: AtomicU32::new(job.entries), system, job }
    }

    /// Begins a transaction and reads the job. It fails if the job was cancelled, or another node has taken it over.
    pub(super) async fn begin(&self) -> Result<(Tx, Job), Error> {
        let mut tx = self.system.store.begin(self.job.person_id).await?;
        match tx.read().job(self.job.person_id, self.job.id).await? {
            Some(job) if job.entries == self.entries.load(Ordering::Relaxed) => Ok((tx, job)),
            _ => Err(Failure::new(Reason::Cancelled, "The job was cancelled or taken over.").into()),
        }
    }

    /// Reads the build approval anew.
    pub(super) async fn approval(&self) -> Result<BuildApproval, Failure> {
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

    /// Returns when the agent or the connection is revoked, or the build approval is withdrawn.
    pub(super) async fn loss_of_approval(&self, mut feed: Feed) -> Failure {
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

impl Workshop for JobWorkshop {
    type Published = Tool;

    async fn fetch(&self, url: &str) -> Result<Page, Failure> {
        let _turn = self.system.budget.document(Some(self.job.agent_id)).await;
        fetch_docs(&self.system, &self.approval().await?.connection().setup, url).await
    }

    async fn rehearse(&self, draft: &Draft, input: &Value) -> Result<Rehearsal, Failure> {
        let approval = self.approval().await?;
        let Candidate { name, staged, .. } =
            match Candidate::stage(&self.system, &self.job, &approval, draft.clone()).await {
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
            Candidate::stage(&self.system, &self.job, &approval, draft).await.map_err(|error| match error {
                BuildError::Failed(failure) => failure,
                BuildError::Refused(refusals) => {
                    Failure::internal(format!("a module that passed was refused: {refusals:?}"))
                }
            })?;
        if let Some(tool) = same_tool {
            // A write's dry run sends nothing, so the broken code itself passes it.
            if self.job.wish.repair.is_some() {
                let message = "The model wrote the same code again, so the tool is unchanged.";
                return Err(Failure::new(Reason::AcquireFailed, message));
            }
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
