//! What a job that repairs a tool starts from.

use graft_domain::{Effect, Failure, Job, Repair, Tool};
use graft_toolbox::author::Broken;

use crate::error::Error;
use crate::services::publish::version::overtaken;
use crate::system::System;

/// Says which version a job will replace, if a model may rewrite it.
pub(super) fn repair_of(tool: &Tool) -> Result<Repair, Error> {
    // Only an imported version is held to its document's word, so the dry run of new code would send such a write.
    if tool.current.least_effect() > Effect::Read && tool.current.methods.undeclared_effect() == Effect::Read {
        let message = "This tool writes by GET, which a repair cannot test safely. Import its operation again.";
        return Err(Error::invalid("repair", message));
    }
    Ok(Repair { tool: tool.wire_name(), version: tool.current.number })
}

/// The tool that a job repairs, unless it has been deleted or has got another version.
pub(super) async fn repaired_tool(system: &System, job: &Job) -> Result<Option<Tool>, Failure> {
    let Some(repair) = &job.wish.repair else { return Ok(None) };
    let tool = system.store.read().tool_named(job.person_id, &repair.tool).await?;
    tool.filter(|tool| tool.current.number == repair.version).map(Some).ok_or_else(overtaken)
}

/// The tool's source, and the failures that the job's own agent has seen. Another agent's inputs are not its business.
pub(super) async fn broken(system: &System, job: &Job, tool: &Tool) -> Result<Broken, Failure> {
    let files = system.toolbox.source(tool, tool.current.number).await?;
    let failures = system.store.latest_failures(tool, Some(job.agent_id)).await?;
    Ok(Broken { tool: tool.clone(), files, failures })
}
