//! Gives a model's draft the name and the label that it would be published under.

use graft_domain::{Effect, Failure, Job, Methods, Tool, wire_name};
use graft_toolbox::{BuildError, Draft, Staged};

use super::repair::repaired_tool;
use crate::services::publish::approval::BuildApproval;
use crate::system::System;

/// A draft that has passed the check.
pub(super) struct Candidate {
    pub(super) name: String,
    pub(super) staged: Staged,
    /// A tool that already has this very code.
    pub(super) same_tool: Option<Tool>,
}

impl Candidate {
    /// Checks and builds a draft under the name that it would be published by. A repair keeps its tool's name and label.
    pub(super) async fn stage(
        system: &System,
        job: &Job,
        approval: &BuildApproval,
        mut draft: Draft,
    ) -> Result<Self, BuildError> {
        let repaired = repaired_tool(system, job).await?;
        let mut namesakes = Vec::new();
        match &repaired {
            Some(tool) => draft.name.clone_from(&tool.name),
            None => namesakes = take_free_name(system, job, &mut draft).await?,
        }
        let name = draft.name.clone();
        let mut staged = approval.stage(draft).await?;
        match repaired.as_ref().map(|tool| &tool.current.methods) {
            Some(methods) if methods.effect() == Effect::Read => staged.declare(Effect::Read),
            Some(Methods { declared: Some(effect), .. }) => staged.declare(staged.methods().effect().max(*effect)),
            _ => {}
        }
        let is_same = |tool: &Tool| tool.current.digest == *staged.digest() && tool.connection_id == job.connection_id;
        let same_tool = namesakes.into_iter().chain(repaired).find(is_same);
        Ok(Self { name, staged, same_tool })
    }
}

/// Gives the draft a name that no tool has, and returns the tools whose names it had to skip. A model that has read a
/// stranger's page must not replace a tool that the owner trusts.
async fn take_free_name(system: &System, job: &Job, draft: &mut Draft) -> Result<Vec<Tool>, Failure> {
    let stem: String = draft.name.chars().take(46usize.saturating_sub(draft.vendor.len())).collect();
    let mut holders = Vec::new();
    while let Some(holder) =
        system.store.read().tool_named(job.person_id, &wire_name(&draft.vendor, &draft.name)).await?
    {
        holders.push(holder);
        draft.name = format!("{}_{}", stem.trim_end_matches(['_', '-']), holders.len() + 1);
    }
    Ok(holders)
}
