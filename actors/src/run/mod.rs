//! The way of a call: the agent's actor, the rule, an ask if it takes one, and the run.

mod execute;
mod outlet;

use std::sync::Arc;
use std::time::Duration;

use graft_storage::{AgentId, Ask, AskId, AskState, ConnectionId, Digest, Failure, PlannedWrite, Preview, Reason};
use graft_toolbox::Loaded;
use serde_json::Value;

pub use self::execute::DryRun;
use crate::agent::{self, Decided, Decision, Target};
use crate::ask::SharedRun;
use crate::caller::{self, ROUNDS};
use crate::{Caller, Graft, Stop};
use graft_domain::rule::{self, DecisionInputs, OwnersNo, Ruling};

/// A call of a tool.
#[derive(Clone, Debug)]
pub struct Call {
    /// `<vendor>__<name>`.
    pub tool: String,
    pub input: Value,
    /// The tool's default connection if absent.
    pub connection: Option<ConnectionId>,
    pub dry_run: bool,
}

/// What a run returned.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The module's value, as compact JSON.
    pub json: Arc<str>,
    /// For the agent, beside the value.
    pub note: Option<String>,
    /// For a dry run, the writes that it stopped.
    pub planned: Option<Vec<PlannedWrite>>,
}

/// A call on its way. Its input stays; what it waits for may change.
struct Journey {
    target: Target,
    input: Arc<Value>,
    input_digest: Digest,
    claim: Option<AskId>,
}

/// Why a pass through the rule gave no outcome that identical calls could share.
enum Detour {
    Wait(Box<Ask>),
    Cancelled,
}

impl Graft {
    /// Runs a tool, asking its owner first where the rule says so.
    pub async fn run(&self, caller: &Caller, call: Call) -> Result<Ran, Stop> {
        let target = Target { wire_name: call.tool, connection: call.connection };
        self.in_flight(caller, |graft, caller| async move {
            match call.dry_run {
                true => graft.dry_run_call(&caller, target, call.input).await,
                false => graft.travel(&caller, Journey::new(target, call.input, None)).await,
            }
        })
        .await
    }

    /// Runs the input that a run ask stored, once, under the rule as it now stands.
    pub async fn run_stored(&self, caller: &Caller, id: AskId) -> Result<Ran, Stop> {
        let ask =
            self.store().read().ask(caller.agent.person_id, id).await?.filter(|ask| ask.agent_id == caller.agent.id);
        let ask =
            ask.ok_or_else(|| Failure::new(Reason::NotFound, "This agent has no ask with that pendingActionId."))?;
        let Some(run) = ask.run() else {
            let message =
                format!("That is a {} ask, which holds no run. Repeat the call that raised it.", ask.question.kind());
            return Err(Failure::new(Reason::InputInvalid, message).into());
        };
        let journey = Journey::new(
            Target { wire_name: run.tool.clone(), connection: ask.connection_id },
            run.input.clone(),
            Some(id),
        );
        self.in_flight(caller, |graft, caller| async move { graft.travel(&caller, journey).await }).await
    }

    async fn travel(&self, caller: &Caller, mut journey: Journey) -> Result<Ran, Stop> {
        let (mut shared, mut until) = (None::<SharedRun>, None);
        for round in 1..=ROUNDS {
            let passed = match shared.take() {
                Some(shared) => shared.get_or_try_init(|| self.pass(caller, &journey)).await.cloned(),
                None => self.pass(caller, &journey).await,
            };
            let ask = match passed {
                Ok(outcome) => return outcome,
                Err(Detour::Cancelled) => return Err(caller::cancelled().into()),
                Err(Detour::Wait(ask)) => *ask,
            };
            let until = if round < ROUNDS { *until.get_or_insert_with(|| self.wait_deadline()) } else { self.now() };
            let release = self.wait(caller, ask, Some(Arc::clone(&journey.input)), until).await?;
            let is_its_input = release.ask.run().is_some_and(|run| Digest::of_json(&run.input) == journey.input_digest);
            // A yes ahead closes the ask, and lets its calls through just the same.
            if is_its_input && matches!(release.ask.state, AskState::Approved | AskState::Closed) {
                // Calls that wait on other nodes share no run, but they do share this claim.
                journey.claim.get_or_insert(release.ask.id);
            }
            shared = release.run;
        }
        Err(caller::unsettled().into())
    }

    async fn pass(&self, caller: &Caller, journey: &Journey) -> Result<Result<Ran, Stop>, Detour> {
        match self.try_pass(caller, journey).await {
            Ok(Ok(ran)) => Ok(Ok(ran)),
            Ok(Err(detour)) => Err(detour),
            Err(stop) => Ok(Err(stop)),
        }
    }

    async fn try_pass(&self, caller: &Caller, journey: &Journey) -> Result<Result<Ran, Detour>, Stop> {
        let mut preview = None;
        for _ in 0..ROUNDS {
            let (inputs, loaded) = self.prepare(caller, &journey.target, &journey.input).await?;
            if caller.cancelled.is_cancelled() {
                return Ok(Err(Detour::Cancelled));
            }
            let decided = match rule::decide(&inputs, &journey.input_digest, self.now()) {
                // Nothing is stored for these, and a write's own transaction checks its yes again.
                (Ruling::Run(permit), None) if journey.claim.is_none() => Decided::Run(permit),
                (Ruling::Refuse(refusal), None) => Decided::Refuse(refusal),
                _ => self.decide(caller, journey, &inputs, preview.take()).await?,
            };
            match decided {
                Decided::Run(permit) => {
                    let execution = self.execute(permit, &loaded, &journey.input, self.settings().run_timeout).await;
                    return Ok(Ok(execution.into_ran()?));
                }
                Decided::Refuse(refusal) => return Err(self.refusal(caller.agent.id, refusal)),
                Decided::Wait(ask) => return Ok(Err(Detour::Wait(ask))),
                Decided::NeedsPreview => preview = Some((self.preview(&inputs, &loaded, &journey.input).await, inputs)),
                Decided::Again => {}
            }
        }
        Err(caller::unsettled().into())
    }

    async fn decide(
        &self,
        caller: &Caller,
        journey: &Journey,
        inputs: &DecisionInputs,
        preview: Option<(Preview, Arc<DecisionInputs>)>,
    ) -> Result<Decided, Stop> {
        let digest = &inputs.tool.current.digest;
        let preview = preview.filter(|(_, made_on)| made_on.tool.current.digest == *digest);
        let decision = Decision {
            target: journey.target.clone(),
            digest: digest.clone(),
            input: Arc::clone(&journey.input),
            input_digest: journey.input_digest.clone(),
            claim: journey.claim,
            preview: preview.map(|(preview, made_on)| (made_on.connection.revision, preview)),
            cancelled: caller.cancelled.clone(),
        };
        let key = (caller.agent.person_id, caller.agent.id);
        Ok(self.agents.call(key, |reply| agent::Message::Decide(decision.clone(), reply)).await?)
    }

    /// Finds the tool within the agent's scope, loads its code and validates the input.
    async fn prepare(
        &self,
        caller: &Caller,
        target: &Target,
        input: &Value,
    ) -> Result<(Arc<DecisionInputs>, Arc<Loaded>), Stop> {
        let key = (caller.agent.person_id, caller.agent.id);
        let inputs = self.agents.call(key, |reply| agent::Message::Resolve(target.clone(), reply)).await?;
        let loaded = self.toolbox().load(&inputs.tool).await?;
        loaded.validate(input)?;
        Ok((inputs, loaded))
    }

    async fn preview(&self, inputs: &DecisionInputs, loaded: &Loaded, input: &Value) -> Preview {
        let Ok(permit) = inputs.dry_run() else { return Preview::default() };
        let mut run =
            self.execute(permit, loaded, input, PREVIEW_TIME.min(self.settings().run_timeout)).await.into_dry_run();
        let cut = (run.writes.len() > PREVIEW_WRITES)
            .then(|| format!("Only {PREVIEW_WRITES} of its {} writes are shown.", run.writes.len()));
        run.writes.truncate(PREVIEW_WRITES);
        Preview { writes: run.writes, failure: cut.or(run.result.err().map(|failure| failure.message)) }
    }

    async fn dry_run_call(&self, caller: &Caller, target: Target, input: Value) -> Result<Ran, Stop> {
        let (inputs, _) = self.prepare(caller, &target, &input).await?;
        inputs.dry_run().map_err(|refusal| self.refusal(caller.agent.id, refusal))?;
        self.build_approval(caller, inputs.connection.id, &format!("Dry-run {}.", inputs.tool.wire_name())).await?;
        // The wait for that approval may have been long.
        let (inputs, loaded) = self.prepare(caller, &target, &input).await?;
        let permit = inputs.dry_run().map_err(|refusal| self.refusal(caller.agent.id, refusal))?;
        Ok(self.execute(permit, &loaded, &input, self.settings().run_timeout).await.into_dry_run().into_ran()?)
    }

    pub(crate) fn refusal(&self, agent: AgentId, refusal: OwnersNo) -> Stop {
        let message = match refusal.standing {
            true => {
                "The owner declined this tool for this agent, and nothing ran. That holds until they withdraw it at the url."
            }
            false => "The owner declined this call, and nothing ran.",
        };
        let url = refusal.standing.then(|| self.url(&format!("/agents/{agent}")));
        Stop::Declined { message: message.to_owned(), note: refusal.note, url }
    }
}

impl Journey {
    fn new(target: Target, input: Value, claim: Option<AskId>) -> Self {
        Self { target, input_digest: Digest::of_json(&input), input: Arc::new(input), claim }
    }
}

const PREVIEW_TIME: Duration = Duration::from_secs(2);
const PREVIEW_WRITES: usize = 20;
