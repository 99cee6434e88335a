//! Builds, tests and stores a version.

use std::sync::Arc;

use graft_domain::{
    AgentId, Approvals, Author, Connection, Effect, Failure, Job, JobId, JobState, PersonId, Reason, Timestamp, Tool,
    ToolId, Version, rule, wire_name,
};
use graft_storage::Tx;
use graft_toolbox::{BuildError, Diagnostic, Draft, Rule, Staged};
use serde_json::Value;

use super::approval::{BuildApproval, connection_for_next_version, standing_build_approval};
use crate::agent::lookup::live_agent;
use crate::agent::message::AgentMessage;
use crate::agent::promotion;
use crate::call::result::declined;
use crate::error::{Error, Stop};
use crate::run::execute::execute;
use crate::run::outcome::DryRun;
use crate::run::outlet::RunOrigin;
use crate::services::tools::commit_pointer;

pub enum Published {
    Done { tool: Box<Tool>, advice: Vec<Diagnostic>, test: Option<DryRun> },
    Refused(Vec<Diagnostic>),
}

impl BuildApproval {
    /// Checks, builds, tests if there is an input to test with, and publishes.
    pub(crate) async fn publish(
        &self,
        draft: Draft,
        read_only: bool,
        test_input: Option<&Value>,
        promote_for: &[AgentId],
    ) -> Result<Published, Stop> {
        let name = draft.name.clone();
        let mut staged = match self.stage(draft).await {
            Ok(staged) => staged,
            Err(BuildError::Refused(refusals)) => return Ok(Published::Refused(refusals)),
            Err(BuildError::Failed(failure)) => return Err(failure.into()),
        };
        if read_only {
            staged.declare(Effect::Read);
        }
        let mut test = None;
        if let Some(input) = test_input {
            let run = self.dry_run_staged(&name, &staged, input).await?;
            if let Some(fault) = run.fault() {
                let message = format!("The dry run with testInput failed, so nothing was published. {fault}");
                return Err(Failure { message, ..fault.clone() }.into());
            }
            test = Some(run);
        }
        self.ask_to_replace(&name, &staged, Author::Model).await?;
        let advice = staged.advice().to_vec();
        let tool = self.publish_staged(&name, staged, false, promote_for).await?;
        Ok(Published::Done { tool: Box::new(tool), advice, test })
    }

    /// Checks and builds a draft without publishing it.
    pub(crate) async fn stage(&self, draft: Draft) -> Result<Staged, BuildError> {
        let Connection { person_id, setup, .. } = self.connection();
        let full_name = wire_name(&draft.vendor, &draft.name);
        let existing = self
            .system
            .store
            .read()
            .tool_named(*person_id, &full_name)
            .await
            .map_err(|e| BuildError::Failed(e.into()))?;
        if draft.vendor != setup.vendor {
            let hint = format!("Publish it with the vendor {:?}, or against another connection.", setup.vendor);
            return Err(name_refusal("A tool's vendor is its connection's.", hint));
        }
        if let Some(other) = existing.map(|tool| tool.wire_name()).filter(|other| *other != full_name) {
            let hint = format!("Use the name {other} to republish that tool, or choose another.");
            return Err(name_refusal("Agents could not tell this name from that of an existing tool.", hint));
        }
        self.system.toolbox.build(*person_id, draft).await
    }

    /// Runs a built draft: its reads go out and its writes are stopped.
    pub(crate) async fn dry_run_staged(&self, name: &str, staged: &Staged, input: &Value) -> Result<DryRun, Stop> {
        let loaded = staged.loaded();
        if let Err(invalid) = loaded.validate(input) {
            return Ok(DryRun { result: Err(invalid), writes: Vec::new(), requests: Vec::new(), note: None });
        }
        let tool = first_version(self, name, staged, self.system.now());
        let in_flight = match self.agent() {
            Some(agent) => Some(self.system.agents.call((tool.person_id, agent), AgentMessage::InFlight).await?),
            None => None,
        };
        let approvals =
            match (self.agent(), self.system.store.read().tool_named(tool.person_id, &tool.wire_name()).await?) {
                (Some(agent), Some(existing)) => self.system.store.read().approvals(agent, existing.id).await?,
                _ => Approvals::default(),
            };
        let agent = self.agent().map(|agent| (agent, &approvals));
        match (
            rule::decide_dry_run(agent, Arc::new(tool), Arc::clone(&self.connection), self.system.now()),
            self.agent(),
        ) {
            (Ok(permit), _) => {
                let origin = RunOrigin::Build(in_flight.as_deref());
                let execution =
                    execute(&self.system, origin, &permit, &loaded, input, self.system.settings.run_timeout).await;
                Ok(execution.into_dry_run(&self.system))
            }
            (Err(refusal), Some(agent)) => Err(declined(&self.system, agent, refusal)),
            (Err(_), None) => Err(Failure::internal("an owner's dry run was refused").into()),
        }
    }

    /// Makes a built draft the tool's next version, whole or not at all.
    pub(crate) async fn publish_staged(
        &self,
        name: &str,
        staged: Staged,
        imported: bool,
        promote_for: &[AgentId],
    ) -> Result<Tool, Error> {
        let shared = self.clone();
        let promote_for = promote_for.to_vec();
        let mut tool = first_version(self, name, &staged, self.system.now());
        tool.current.imported = imported;
        // This has its own task, so that the lock is held until the directory is in place, even if the caller goes
        // away.
        let stored = self.system.tasks.spawn(async move {
            // A promotion may demote the least recently used tool, so uses that are still queued are stored first.
            shared.system.store.flush_activity().await;
            let mut tx = shared.system.store.begin(tool.person_id).await?;
            let tool = store_version(&mut tx, &shared, tool, staged).await?;
            for id in promote_for {
                let agent = live_agent(&mut tx, tool.person_id, id).await?;
                promotion::promote(&mut tx, &agent, tool.id, shared.system.now()).await?;
            }
            commit_pointer(&shared.system, tx, tool).await
        });
        stored.await.map_err(Failure::internal)?
    }

    /// Makes an imported draft a new tool, unless a tool has that name. The caller must not be cancelled midway.
    pub(crate) async fn publish_if_absent(&self, name: &str, staged: Staged) -> Result<(), Error> {
        let mut tool = first_version(self, name, &staged, self.system.now());
        tool.current.imported = true;
        let mut tx = self.system.store.begin(tool.person_id).await?;
        if tx.read().tool_named(tool.person_id, &tool.wire_name()).await?.is_none() {
            store_version(&mut tx, self, tool, staged).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

async fn store_version(tx: &mut Tx, approval: &BuildApproval, mut tool: Tool, staged: Staged) -> Result<Tool, Error> {
    let existing = tx.read().tool_named(tool.person_id, &tool.wire_name()).await?;
    let job = match approval.job {
        Some(job) => Some(job_that_may_publish(tx, tool.person_id, job, existing.as_ref()).await?),
        None => None,
    };
    if let Some(existing) = existing {
        if existing.wire_name() != tool.wire_name() {
            return Err(Error::Conflict(format!("The name is too like that of {}.", existing.wire_name())));
        }
        approval.spend_yes_to_replace(tx, &existing, &tool.current.digest).await?;
        let connection_id = connection_for_next_version(tx, &existing, tool.connection_id).await?;
        tool = Tool { current: tool.current, connection_id, ..existing };
    }
    if approval.agent().is_some() {
        standing_build_approval(&approval.system, tx, tool.person_id, approval.agent(), tool.connection_id).await?;
    }
    tool.current.number = tx.read().next_version(&tool).await?;
    staged.place(tool.current.number).await?;
    tx.put_tool(&tool).await?;
    if let Some(job) = job {
        tx.put_job(&Job { tool: Some(tool.wire_name()), version: Some(tool.current.number), ..job }).await?;
    }
    Ok(tool)
}

/// Reads a job that is still running, and whose tool would replace exactly what it set out to: one version, or nothing.
async fn job_that_may_publish(tx: &mut Tx, person: PersonId, id: JobId, existing: Option<&Tool>) -> Result<Job, Error> {
    let job = tx.read().job(person, id).await?.filter(|job| job.state == JobState::Running && job.tool.is_none());
    let job = job.ok_or_else(|| Failure::new(Reason::Cancelled, "The job was cancelled or taken over."))?;
    if job.wish.repair.as_ref().map(|repair| repair.version) != existing.map(|tool| tool.current.number) {
        return Err(overtaken().into());
    }
    Ok(job)
}

/// The failure of a job whose tool someone else has changed.
pub(crate) fn overtaken() -> Failure {
    let message = "Someone else published or deleted this tool while the job ran, so the job published nothing.";
    Failure::new(Reason::AcquireFailed, message)
}

/// The tool that a draft would be if it were new. Its version has the number 0 until it is stored.
fn first_version(approval: &BuildApproval, name: &str, staged: &Staged, now: Timestamp) -> Tool {
    let connection = approval.connection();
    Tool {
        id: ToolId::generate(),
        person_id: connection.person_id,
        vendor: connection.setup.vendor.clone(),
        name: name.to_owned(),
        connection_id: connection.id,
        current: Version {
            number: 0,
            digest: staged.digest().clone(),
            description: staged.description().to_owned(),
            input_schema: staged.input_schema().clone(),
            methods: staged.methods().clone(),
            published_by: approval.agent(),
            published_at: now,
            imported: false,
            served: None,
        },
    }
}

fn name_refusal(message: &str, hint: String) -> BuildError {
    BuildError::Refused(vec![Diagnostic::new(Rule::NameInvalid, "name", message, hint)])
}
