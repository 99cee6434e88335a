//! The ask before an agent replaces code on which another agent has a yes. New code voids that yes, so an agent that
//! works unattended would stop at its next call.

use graft_domain::{
    AgentId, Ask, AskState, Author, Digest, Failure, JobId, Question, Reason, Replacement, Timestamp, Tool,
};
use graft_storage::{Reads, Tx};
use graft_toolbox::Staged;

use super::approval::BuildApproval;
use crate::agent::message::{AgentMessage, Raised};
use crate::ask::rows::{About, NewAsk};
use crate::error::{Error, Stop};
use crate::handles::agent::{ROUNDS, unsettled};

/// Whether an agent may replace a tool's code.
pub(crate) enum Verdict {
    Allowed,
    Asked(Box<Ask>),
    /// An answer came in between, so the question must be put again.
    JustAnswered,
}

impl BuildApproval {
    /// Returns once a draft may become the next version of the tool `name`, after asking the owner if that is needed.
    pub(crate) async fn ask_to_replace(&self, name: &str, staged: &Staged, author: Author) -> Result<(), Stop> {
        let Some((caller, until)) = &self.caller else { return Ok(()) };
        for _ in 0..ROUNDS {
            match self.replacement_verdict(name, staged, author).await? {
                Verdict::Allowed => return Ok(()),
                Verdict::Asked(ask) => drop(caller.wait(*ask, *until).await?),
                Verdict::JustAnswered => {}
            }
        }
        Err(unsettled().into())
    }

    /// Says whether a draft may become the next version of the tool `name`, and opens the ask if one is needed.
    pub(crate) async fn replacement_verdict(
        &self,
        name: &str,
        staged: &Staged,
        author: Author,
    ) -> Result<Verdict, Stop> {
        let Some(agent) = self.agent() else { return Ok(Verdict::Allowed) };
        let person = self.connection.person_id;
        let wire_name = graft_domain::wire_name(&self.connection.setup.vendor, name);
        let mut store = self.system.store.clone();
        let now = self.system.now();
        let Some(tool) = store.read().tool_named(person, &wire_name).await? else { return Ok(Verdict::Allowed) };
        let approved_for = others_with_a_yes(&mut store, agent, &tool, staged.digest(), now).await?;
        if approved_for.is_empty() {
            return Ok(Verdict::Allowed);
        }
        let key = ask_key(&tool, staged.digest(), self.job);
        match store.read().untold_answer(agent, &key, now).await? {
            Some(ask) if ask.state == AskState::Approved => return Ok(Verdict::Allowed),
            Some(ask) => {
                let mut tx = store.begin(person).await?;
                tx.mark_answers_told(agent, &key).await?;
                tx.commit().await?;
                return Err(Stop::declined(&ask, DECLINED));
            }
            None => {}
        }
        let replacement = Replacement {
            tool_id: tool.id,
            tool: tool.wire_name(),
            version: tool.current.number,
            current_label: tool.current.methods.label(),
            current_digest: tool.current.digest,
            digest: staged.digest().clone(),
            label: staged.methods().label(),
            description: staged.description().to_owned(),
            author,
            approved_for,
            job: self.job,
        };
        let about = About::Connection(self.connection().clone());
        let new = NewAsk { key, about, question: Question::Replace(Box::new(replacement)) };
        let raise = |reply| AgentMessage::Raise(Box::new(new.clone()), reply);
        Ok(match self.system.agents.call((person, agent), raise).await? {
            Raised::Open(ask) => Verdict::Asked(ask),
            Raised::Again => Verdict::JustAnswered,
        })
    }

    /// Uses up the owner's yes to replacing `tool`, in the transaction that replaces it. It fails if one is needed and
    /// missing, as when another agent got its yes only a moment ago.
    pub(super) async fn spend_yes_to_replace(&self, tx: &mut Tx, tool: &Tool, new: &Digest) -> Result<(), Error> {
        let Some(agent) = self.agent() else { return Ok(()) };
        let now = self.system.now();
        let key = ask_key(tool, new, self.job);
        let answer = tx.read().untold_answer(agent, &key, now).await?;
        let is_approved = answer.is_some_and(|ask| ask.state == AskState::Approved);
        if !is_approved && !others_with_a_yes(tx, agent, tool, new, now).await?.is_empty() {
            let message = "Another agent now has a yes on this tool's code, so nothing was published. Calling again \
                           asks the owner.";
            return Err(Failure::new(Reason::ApprovalWithdrawn, message).into());
        }
        Ok(tx.mark_answers_told(agent, &key).await?)
    }
}

/// The names of the agents, other than `publisher`, that would lose a yes if `new` became the tool's code.
async fn others_with_a_yes(
    rows: &mut impl Reads,
    publisher: AgentId,
    tool: &Tool,
    new: &Digest,
    now: Timestamp,
) -> Result<Vec<String>, Error> {
    let current = &tool.current.digest;
    let mut names = Vec::new();
    if current == new {
        return Ok(names);
    }
    for other in rows.read().agents(tool.person_id).await? {
        if other.id != publisher && other.revoked_at.is_none() {
            let yeses = rows.read().approvals(other.id, tool.id).await?.yeses;
            if yeses.iter().any(|yes| yes.digest == *current && yes.limits.is_live(now)) {
                names.push(other.name);
            }
        }
    }
    Ok(names)
}

/// A job shares its ask with nobody, since the ask ends with the job.
fn ask_key(tool: &Tool, new: &Digest, job: Option<JobId>) -> Digest {
    let id = tool.id.to_string();
    let job = job.map(|job| job.to_string());
    Digest::of_parts(["replace", &id, tool.current.digest.as_str(), new.as_str()].into_iter().chain(job.as_deref()))
}

const DECLINED: &str = "The owner declined to replace this tool's code, which another agent relies on. Nothing was \
    published. To go on, publish it under another name.";
