//! The way of a call: the agent's actor, the rule, an ask if it takes one, and the run.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::rule::{DecisionInputs, Ruling};
use graft_domain::{Ask, AskId, AskState, Digest, Failure, Preview, Reason, rule};
use graft_toolbox::Loaded;
use serde_json::Value;

use super::execute::{declined, execute};
use super::outcome::{Call, Ran};
use crate::agent::message::{AgentMessage, Decided, Decision, Target};
use crate::ask::message::SharedRun;
use crate::error::Stop;
use crate::handles::agent::{AgentHandle, ROUNDS, cancelled, unsettled};

/// A call that has not run yet. Its input stays, while the ask that it waits on may change.
struct PendingCall {
    target: Target,
    input: Arc<Value>,
    input_digest: Digest,
    claim: Option<AskId>,
}

/// Why a pass through the rule gave no outcome that identical calls could share.
enum Interruption {
    Wait(Box<Ask>),
    Cancelled,
}

impl AgentHandle {
    /// Runs a tool, asking its owner first where the rule says so.
    pub async fn run(&self, call: Call) -> Result<Ran, Stop> {
        let target = Target { wire_name: call.tool, connection: call.connection };
        self.in_flight(|caller| async move {
            match call.dry_run {
                true => caller.dry_run_call(target, call.input).await,
                false => caller.decide_and_run(PendingCall::new(target, call.input, None)).await,
            }
        })
        .await
    }

    /// Runs the input that a run ask stored, once, under the rule as it now stands.
    pub async fn run_stored(&self, id: AskId) -> Result<Ran, Stop> {
        let ask = self.ask(id).await?;
        let ask =
            ask.ok_or_else(|| Failure::new(Reason::NotFound, "This agent has no ask with that pendingActionId."))?;
        let Some(run) = ask.run() else {
            let message =
                format!("That is a {} ask, which holds no run. Repeat the call that raised it.", ask.question.kind());
            return Err(Failure::new(Reason::InputInvalid, message).into());
        };
        let call = PendingCall::new(
            Target { wire_name: run.tool.clone(), connection: ask.connection_id },
            run.input.clone(),
            Some(id),
        );
        self.in_flight(|caller| async move { caller.decide_and_run(call).await }).await
    }

    async fn decide_and_run(&self, mut call: PendingCall) -> Result<Ran, Stop> {
        let mut shared = None::<SharedRun>;
        let mut until = None;
        for round in 1..=ROUNDS {
            let passed = match shared.take() {
                Some(shared) => shared.get_or_try_init(|| self.pass(&call)).await.cloned(),
                None => self.pass(&call).await,
            };
            let ask = match passed {
                Ok(outcome) => return outcome,
                Err(Interruption::Cancelled) => return Err(cancelled().into()),
                Err(Interruption::Wait(ask)) => *ask,
            };
            let until =
                if round < ROUNDS { *until.get_or_insert_with(|| self.wait_deadline()) } else { self.system.now() };
            let release = self.wait(ask, Some(Arc::clone(&call.input)), until).await?;
            let is_its_input = release.ask.run().is_some_and(|run| Digest::of_json(&run.input) == call.input_digest);
            // A yes ahead closes the ask, and lets its calls through just the same.
            if is_its_input && matches!(release.ask.state, AskState::Approved | AskState::Closed) {
                // Calls that wait on other nodes share no run, but they do share this claim.
                call.claim.get_or_insert(release.ask.id);
            }
            shared = release.run;
        }
        Err(unsettled().into())
    }

    async fn pass(&self, call: &PendingCall) -> Result<Result<Ran, Stop>, Interruption> {
        match self.try_pass(call).await {
            Ok(Ok(ran)) => Ok(Ok(ran)),
            Ok(Err(detour)) => Err(detour),
            Err(stop) => Ok(Err(stop)),
        }
    }

    async fn try_pass(&self, call: &PendingCall) -> Result<Result<Ran, Interruption>, Stop> {
        let mut preview = None;
        for _ in 0..ROUNDS {
            let (inputs, loaded) = self.prepare(&call.target, &call.input).await?;
            if self.cancelled.is_cancelled() {
                return Ok(Err(Interruption::Cancelled));
            }
            let decided = match rule::decide(&inputs, &call.input_digest, self.system.now()) {
                // Nothing is stored for these, and a write's own transaction checks its yes again.
                (Ruling::Run(permit), None) if call.claim.is_none() => Decided::Run(permit),
                (Ruling::Refuse(refusal), None) => Decided::Refuse(refusal),
                _ => self.decide(call, &inputs, preview.take()).await?,
            };
            match decided {
                Decided::Run(permit) => {
                    let execution = execute(
                        &self.system,
                        Some(&self.limits),
                        permit,
                        &loaded,
                        &call.input,
                        self.system.settings.run_timeout,
                    )
                    .await;
                    return Ok(Ok(execution.into_ran()?));
                }
                Decided::Refuse(refusal) => return Err(declined(&self.system, self.agent.id, refusal)),
                Decided::Wait(ask) => return Ok(Err(Interruption::Wait(ask))),
                Decided::NeedsPreview => preview = Some((self.preview(&inputs, &loaded, &call.input).await, inputs)),
                Decided::Again => {}
            }
        }
        Err(unsettled().into())
    }

    async fn decide(
        &self,
        call: &PendingCall,
        inputs: &DecisionInputs,
        preview: Option<(Preview, Arc<DecisionInputs>)>,
    ) -> Result<Decided, Stop> {
        let digest = &inputs.tool.current.digest;
        let preview = preview.filter(|(_, made_on)| made_on.tool.current.digest == *digest);
        let decision = Decision {
            target: call.target.clone(),
            digest: digest.clone(),
            input: Arc::clone(&call.input),
            input_digest: call.input_digest.clone(),
            claim: call.claim,
            preview: preview.map(|(preview, made_on)| (made_on.connection.revision, preview)),
            cancelled: self.cancelled.clone(),
        };
        let key = (self.agent.person_id, self.agent.id);
        Ok(self.system.agents.call(key, |reply| AgentMessage::Decide(decision.clone(), reply)).await?)
    }

    /// Finds the tool within the agent's scope, loads its code and validates the input.
    async fn prepare(&self, target: &Target, input: &Value) -> Result<(Arc<DecisionInputs>, Arc<Loaded>), Stop> {
        let key = (self.agent.person_id, self.agent.id);
        let inputs = self.system.agents.call(key, |reply| AgentMessage::Resolve(target.clone(), reply)).await?;
        let loaded = self.system.toolbox.load(&inputs.tool).await?;
        loaded.validate(input)?;
        Ok((inputs, loaded))
    }

    async fn preview(&self, inputs: &DecisionInputs, loaded: &Loaded, input: &Value) -> Preview {
        let Ok(permit) = inputs.dry_run() else { return Preview::default() };
        let mut run = execute(
            &self.system,
            Some(&self.limits),
            permit,
            loaded,
            input,
            PREVIEW_TIME.min(self.system.settings.run_timeout),
        )
        .await
        .into_dry_run();
        let cut = (run.writes.len() > PREVIEW_WRITES)
            .then(|| format!("Only {PREVIEW_WRITES} of its {} writes are shown.", run.writes.len()));
        run.writes.truncate(PREVIEW_WRITES);
        Preview { writes: run.writes, failure: cut.or(run.result.err().map(|failure| failure.message)) }
    }

    async fn dry_run_call(&self, target: Target, input: Value) -> Result<Ran, Stop> {
        let (inputs, _) = self.prepare(&target, &input).await?;
        inputs.dry_run().map_err(|refusal| declined(&self.system, self.agent.id, refusal))?;
        self.build_approval(inputs.connection.id, &format!("Dry-run {}.", inputs.tool.wire_name())).await?;
        // The wait for that approval may have been long.
        let (inputs, loaded) = self.prepare(&target, &input).await?;
        let permit = inputs.dry_run().map_err(|refusal| declined(&self.system, self.agent.id, refusal))?;
        Ok(execute(&self.system, Some(&self.limits), permit, &loaded, &input, self.system.settings.run_timeout)
            .await
            .into_dry_run()
            .into_ran()?)
    }
}

impl PendingCall {
    fn new(target: Target, input: Value, claim: Option<AskId>) -> Self {
        Self { target, input_digest: Digest::of_json(&input), input: Arc::new(input), claim }
    }
}

const PREVIEW_TIME: Duration = Duration::from_secs(2);
const PREVIEW_WRITES: usize = 20;
