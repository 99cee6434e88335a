//! Publishing a version, and moving a tool's pointer.

mod approval;

use std::sync::Arc;

use graft_storage::{
    AgentId, Approvals, AskFilter, Connection, ConnectionId, Failure, PersonId, Timestamp, Tool, ToolId, Tx, Version,
};
use graft_toolbox::{BuildError, Diagnostic, Draft, Rule, Staged};
use serde_json::Value;

pub use self::approval::BuildApproval;
use crate::agent::{connection_in_scope, live_agent, working_set};
use crate::ask::rows::close_outdated;
use crate::{Caller, DryRun, Error, Graft, Stop};
use graft_domain::rule;

/// A tool to publish.
#[derive(Clone)]
pub struct Publication {
    pub draft: Draft,
    /// Ignored for a tool that exists: its default connection stays.
    pub connection: ConnectionId,
    /// With it, only a module that passes a dry run is published.
    pub test_input: Option<Value>,
}

pub enum Published {
    Done { tool: Box<Tool>, advice: Vec<Diagnostic>, test: Option<DryRun> },
    Refused(Vec<Diagnostic>),
}

impl Graft {
    /// Publishes an agent's tool and promotes it, after the `acquire` ask if the agent lacks the build approval.
    pub async fn publish(&self, caller: &Caller, publication: Publication) -> Result<Published, Stop> {
        self.in_flight(caller, |graft, caller| async move {
            let Publication { draft, connection, test_input } = publication;
            connection_in_scope(&mut graft.store().clone(), &caller.agent, connection).await?;
            let connection = graft.home_of(caller.agent.person_id, &draft, connection).await?;
            if !caller.agent.build_approvals.contains(&connection) {
                // Nobody is asked about a module that would be refused anyway.
                let report = graft.toolbox().check(draft.files.clone(), Some(&draft.input_schema)).await?;
                if !report.refusals.is_empty() {
                    return Ok(Published::Refused(report.refusals));
                }
            }
            let goal = format!("Publish {}__{}: {}", draft.vendor, draft.name, draft.description);
            let approval = graft.build_approval(&caller, connection, &goal).await?;
            graft.publish_with(&approval, draft, test_input.as_ref(), &[caller.agent.id]).await
        })
        .await
    }

    /// Publishes the owner's own tool, and promotes it for some of their agents.
    pub async fn publish_as_owner(
        &self,
        person: PersonId,
        publication: Publication,
        promote_for: &[AgentId],
    ) -> Result<Published, Error> {
        let Publication { draft, connection, test_input } = publication;
        for &agent in promote_for {
            let found = self.store().read().agent(person, agent).await?.filter(|agent| agent.revoked_at.is_none());
            found.ok_or_else(|| Error::invalid("promoteFor", format!("There is no agent {agent}.")))?;
        }
        let connection = self.home_of(person, &draft, connection).await?;
        let approval = self.standing_build_approval(person, None, connection).await?;
        self.publish_with(&approval, draft, test_input.as_ref(), promote_for).await.map_err(|stop| match stop {
            Stop::Failed(failure) => failure.into(),
            Stop::Awaiting { .. } | Stop::Declined { .. } => {
                Failure::internal("an owner's publish met the rule").into()
            }
        })
    }

    /// Checks, builds, tests if there is an input to test with, and publishes.
    pub async fn publish_with(
        &self,
        approval: &BuildApproval,
        draft: Draft,
        test_input: Option<&Value>,
        promote_for: &[AgentId],
    ) -> Result<Published, Stop> {
        let name = draft.name.clone();
        let staged = match self.stage(approval, draft).await {
            Ok(staged) => staged,
            Err(BuildError::Refused(refusals)) => return Ok(Published::Refused(refusals)),
            Err(BuildError::Failed(failure)) => return Err(failure.into()),
        };
        let mut test = None;
        if let Some(input) = test_input {
            let run = self.dry_run_staged(approval, &name, &staged, input).await?;
            if let Some(fault) = run.fault() {
                let message = format!("The dry run with testInput failed, so nothing was published. {fault}");
                return Err(Failure { message, ..fault.clone() }.into());
            }
            test = Some(run);
        }
        let advice = staged.advice().to_vec();
        let tool = self.publish_staged(approval, &name, staged, promote_for).await?;
        Ok(Published::Done { tool: Box::new(tool), advice, test })
    }

    /// Checks and builds a draft, short of publishing it.
    pub async fn stage(&self, approval: &BuildApproval, draft: Draft) -> Result<Staged, BuildError> {
        let Connection { person_id, setup, .. } = approval.connection();
        let wire_name = format!("{}__{}", draft.vendor, draft.name);
        let existing =
            self.store().read().tool_named(*person_id, &wire_name).await.map_err(|e| BuildError::Failed(e.into()))?;
        if draft.vendor != setup.vendor {
            let hint = format!("Publish it with the vendor {:?}, or against another connection.", setup.vendor);
            return Err(name_refusal("A tool's vendor is its connection's.", hint));
        }
        if let Some(other) = existing.map(|tool| tool.wire_name()).filter(|other| *other != wire_name) {
            let hint = format!("Use the name {other} to republish that tool, or choose another.");
            return Err(name_refusal("Agents could not tell this name from that of an existing tool.", hint));
        }
        self.toolbox().build(*person_id, draft).await
    }

    /// Runs a built draft: its reads go out and its writes are stopped.
    pub async fn dry_run_staged(
        &self,
        approval: &BuildApproval,
        name: &str,
        staged: &Staged,
        input: &Value,
    ) -> Result<DryRun, Stop> {
        let loaded = staged.loaded();
        if let Err(invalid) = loaded.validate(input) {
            return Ok(DryRun { result: Err(invalid), writes: Vec::new(), requests: Vec::new(), note: None });
        }
        let tool = first_version(approval, name, staged, self.now());
        let approvals =
            match (approval.agent(), self.store().read().tool_named(tool.person_id, &tool.wire_name()).await?) {
                (Some(agent), Some(existing)) => self.store().read().approvals(agent, existing.id).await?,
                _ => Approvals::default(),
            };
        let agent = approval.agent().map(|agent| (agent, &approvals));
        match (rule::decide_dry_run(agent, Arc::new(tool), Arc::clone(&approval.connection)), approval.agent()) {
            (Ok(permit), _) => {
                Ok(self.execute(permit, &loaded, input, self.settings().run_timeout).await.into_dry_run())
            }
            (Err(refusal), Some(agent)) => Err(self.refusal(agent, refusal)),
            (Err(_), None) => Err(Failure::internal("an owner's dry run was refused").into()),
        }
    }

    /// Makes a built draft the tool's next version, whole or not at all.
    pub async fn publish_staged(
        &self,
        approval: &BuildApproval,
        name: &str,
        staged: Staged,
        promote_for: &[AgentId],
    ) -> Result<Tool, Error> {
        let (graft, approval, promote_for) = (self.clone(), approval.clone(), promote_for.to_vec());
        let tool = first_version(&approval, name, &staged, self.now());
        // In a task, so that the lock is held until the directory is in place, even if the caller goes away.
        let stored = self.tasks.spawn(async move {
            // A promotion may demote the least recently used tool, whose last use may still be queued.
            graft.store().flush_activity().await;
            let mut tx = graft.store().begin(tool.person_id).await?;
            let tool = store_version(&mut tx, &approval, tool, staged).await?;
            for id in promote_for {
                let agent = live_agent(&mut tx, tool.person_id, id).await?;
                working_set::promote(&mut tx, &agent, tool.id, graft.now()).await?;
            }
            graft.point_at(tx, tool).await
        });
        stored.await.map_err(Failure::internal)?
    }

    /// Makes an earlier, or a later, version the current one.
    pub async fn move_pointer(&self, person: PersonId, tool: ToolId, version: u32) -> Result<Tool, Error> {
        let mut tx = self.store().begin(person).await?;
        let mut tool = tx.read().tool(person, tool).await?.ok_or(Error::NotFound("tool"))?;
        tool.current = tx.read().version(&tool, version).await?.ok_or(Error::NotFound("version"))?;
        tx.put_tool(&tool).await?;
        self.point_at(tx, tool).await
    }

    /// Ends the transaction that moved a pointer: asks about other code are closed.
    async fn point_at(&self, mut tx: Tx, tool: Tool) -> Result<Tool, Error> {
        close_outdated(&mut tx, tool.person_id, AskFilter { tool: Some(tool.id), ..AskFilter::default() }, self.now())
            .await?;
        tx.commit().await?;
        Ok(tool)
    }

    /// The connection whose build approval a draft needs: an existing tool's default one, or else the named one.
    pub async fn home_of(&self, person: PersonId, draft: &Draft, named: ConnectionId) -> Result<ConnectionId, Error> {
        self.store().read().connection(person, named).await?.ok_or(Error::NotFound("connection"))?;
        let existing = self.store().read().tool_named(person, &format!("{}__{}", draft.vendor, draft.name)).await?;
        Ok(existing.map_or(named, |tool| tool.connection_id))
    }
}

async fn store_version(tx: &mut Tx, approval: &BuildApproval, mut tool: Tool, staged: Staged) -> Result<Tool, Error> {
    if let Some(existing) = tx.read().tool_named(tool.person_id, &tool.wire_name()).await? {
        if existing.wire_name() != tool.wire_name() {
            return Err(Error::Conflict(format!("The name is too like that of {}.", existing.wire_name())));
        }
        tool = Tool { current: tool.current, ..existing };
    }
    if approval.agent().is_some() {
        approval::standing(tx, tool.person_id, approval.agent(), tool.connection_id).await?;
    }
    tool.current.number = tx.read().next_version(tool.id).await?;
    staged.place(tool.current.number).await?;
    tx.put_tool(&tool).await?;
    Ok(tool)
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
        },
    }
}

fn name_refusal(message: &str, hint: String) -> BuildError {
    BuildError::Refused(vec![Diagnostic::new(Rule::NameInvalid, "name", message, hint)])
}
