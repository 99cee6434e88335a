//! Finding what a call is about, and passing it through the rule on the rows themselves.

use std::sync::Arc;

use graft_storage::{
    Agent, AgentId, Ask, AskId, Connection, ConnectionId, Digest, Failure, Health, PersonId, Preview, Question, Reads,
    Reason, RunFacts, run_key,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::AgentActor;
use crate::ask::rows::{self, About, NewAsk};
use crate::{Error, connection};
use graft_domain::rule::{self, DecisionInputs, OwnersNo, Permit, Ruling};

/// A tool as a call names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub(crate) wire_name: String,
    pub(crate) connection: Option<ConnectionId>,
}

/// A call whose input is valid for the version with this digest.
#[derive(Clone)]
pub(crate) struct Decision {
    pub(crate) target: Target,
    pub(crate) digest: Digest,
    pub(crate) input: Arc<Value>,
    pub(crate) input_digest: Digest,
    /// The ask whose stored input this call runs, which happens once.
    pub(crate) claim: Option<AskId>,
    /// With the revision of the connection that it was made against.
    pub(crate) preview: Option<(u32, Preview)>,
    pub(crate) cancelled: CancellationToken,
}

pub(crate) enum Decided {
    Run(Permit),
    Refuse(OwnersNo),
    Wait(Box<Ask>),
    /// An ask must be opened, and its card needs the dry run.
    NeedsPreview,
    /// The tool changed since the input was validated, or the client has gone.
    Again,
}

pub(crate) enum Raised {
    Open(Box<Ask>),
    /// The question was answered, or its facts changed, since the caller looked.
    Again,
}

impl AgentActor {
    pub(super) async fn decide(&self, call: Decision) -> Result<Decided, Error> {
        let mut tx = self.graft.store().begin(self.person).await?;
        let now = self.graft.now();
        let inputs = inputs(&mut tx, self.person, self.id, &call.target).await?;
        if inputs.tool.current.digest != call.digest || call.cancelled.is_cancelled() {
            return Ok(Decided::Again);
        }
        if let Some(ask) = call.claim
            && tx.read().is_spent(ask).await?
        {
            let message =
                "This ask's call has already run, so it was not run again. To do it once more, call the tool itself.";
            return Err(Failure::new(Reason::AlreadyRan, message).into());
        }

        let (ruling, spent) = rule::decide(&inputs, &call.input_digest, now);
        if let Some(approvals) = spent {
            tx.put_approvals(&inputs.agent, inputs.tool.id, &approvals).await?;
        }
        let decided = match ruling {
            Ruling::Refuse(refusal) => Decided::Refuse(refusal),
            Ruling::Run(permit) => {
                tx.spend_asks(self.id, &run_key(inputs.tool.id, Some(inputs.connection.id), &call.input_digest))
                    .await?;
                Decided::Run(permit)
            }
            Ruling::Ask => {
                let key = rule::question_key(&inputs, &call.input_digest);
                match (rows::shared(&mut tx, &inputs.agent, &key, now).await?, call.preview) {
                    (Some(ask), _) => Decided::Wait(Box::new(ask)),
                    (None, Some((revision, preview))) if revision == inputs.connection.revision => {
                        let ask = run_ask(&inputs, key, &call.input, preview).asked_by(&inputs.agent, &self.graft);
                        rows::open(&mut tx, &ask).await?;
                        Decided::Wait(Box::new(ask))
                    }
                    (None, _) => Decided::NeedsPreview,
                }
            }
        };
        tx.commit().await?;
        Ok(decided)
    }

    pub(super) async fn raise(&self, new: NewAsk) -> Result<Raised, Error> {
        let mut tx = self.graft.store().begin(self.person).await?;
        let now = self.graft.now();
        let agent = live_agent(&mut tx, self.person, self.id).await?;
        // A no to `acquire` reaches only the calls that were waiting.
        let told_later = !matches!(new.question, Question::Acquire { .. });
        if told_later && tx.read().untold_answer(agent.id, &new.key, now).await?.is_some() {
            return Ok(Raised::Again);
        }
        if let Some(ask) = rows::shared(&mut tx, &agent, &new.key, now).await? {
            return Ok(Raised::Open(Box::new(ask)));
        }
        let ask = new.asked_by(&agent, &self.graft);
        if rows::outdated(&mut tx, &ask).await?.is_some() {
            return Ok(Raised::Again);
        }
        rows::open(&mut tx, &ask).await?;
        tx.commit().await?;
        Ok(Raised::Open(Box::new(ask)))
    }
}

pub(super) async fn inputs(
    rows: &mut impl Reads,
    person: PersonId,
    agent: AgentId,
    target: &Target,
) -> Result<DecisionInputs, Error> {
    let agent = live_agent(rows, person, agent).await?;
    let tool = rows.read().tool_named(person, &target.wire_name).await?;
    let tool = tool.ok_or_else(|| super::working_set::tool_not_found(&target.wire_name))?;
    let connection = connection_in_scope(rows, &agent, target.connection.unwrap_or(tool.connection_id)).await?;
    if connection.setup.vendor != tool.vendor {
        let message =
            format!("That connection is to {}, but this tool is for {}.", connection.setup.vendor, tool.vendor);
        return Err(Failure::new(Reason::InputInvalid, message).into());
    }
    if connection.health == Health::Revoked {
        return Err(connection::revoked(&connection).into());
    }
    let approvals = rows.read().approvals(agent.id, tool.id).await?;
    Ok(DecisionInputs { agent, tool: Arc::new(tool), connection: Arc::new(connection), approvals })
}

/// The agent's row, unless it has been revoked since its call began.
pub(crate) async fn live_agent(rows: &mut impl Reads, person: PersonId, id: AgentId) -> Result<Agent, Error> {
    let agent = rows.read().agent(person, id).await?.filter(|agent| agent.revoked_at.is_none());
    agent.ok_or_else(|| Failure::new(Reason::ApprovalWithdrawn, "This agent was revoked by its owner.").into())
}

/// A connection that the agent may use. One that does not exist gets the same answer as one out of scope.
pub(crate) async fn connection_in_scope(
    rows: &mut impl Reads,
    agent: &Agent,
    id: ConnectionId,
) -> Result<Connection, Error> {
    let connection = rows.read().connection(agent.person_id, id).await?.filter(|_| agent.scope.covers(id));
    connection.ok_or_else(|| {
        let message = "That connection is not in this agent's scope. find_tool lists those that are; \
                       request_connection asks for another.";
        Failure::new(Reason::ConnectionNotInScope, message).into()
    })
}

fn run_ask(inputs: &DecisionInputs, key: Digest, input: &Value, preview: Preview) -> NewAsk {
    let version = &inputs.tool.current;
    let facts = RunFacts {
        tool_id: inputs.tool.id,
        tool: inputs.tool.wire_name(),
        version: version.number,
        digest: version.digest.clone(),
        methods: version.methods.clone(),
        description: version.description.clone(),
        input: input.clone(),
        ask_every_time: inputs.approvals.ask_every_time,
        last_approved_version: inputs.approvals.last_approved_version,
        preview,
    };
    NewAsk {
        key,
        about: About::Connection(Connection::clone(&inputs.connection)),
        question: Question::Run(Box::new(facts)),
    }
}
