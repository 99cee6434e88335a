//! Takes a call through the approval rule, and then runs it, refuses it or watches its ask.

use std::sync::Arc;

use graft_domain::rule::{DecisionInputs, Ruling};
use graft_domain::{Activity, ActivityKind, Digest, Failure, Label, Reason, Timestamp, rule};
use graft_toolbox::Loaded;
use serde_json::Value;

use super::preview::{dry_run_permit, preview};
use super::result::declined;
use super::watch::Watcher;
use crate::agent::message::{AgentMessage, Decided, Decision, Resolved, Target};
use crate::error::Stop;
use crate::files::input::NamedFiles;
use crate::handles::agent::{AgentHandle, ROUNDS, cancelled, unsettled};
use crate::run::execute::execute;
use crate::run::outcome::{Call, Ran, StoppedRun};
use crate::run::outlet::RunOrigin;

/// A call whose tool is found and whose input is valid.
struct ValidCall {
    resolved: Arc<Resolved>,
    loaded: Arc<Loaded>,
    /// The input as the module will get it, which is what the limits of a yes are about.
    input_as_read: Arc<Value>,
}

impl AgentHandle {
    /// Runs a tool, asking its owner first where the rule says so.
    pub async fn run(&self, call: Call) -> Result<Ran, Stop> {
        let mut target = Target { wire_name: call.tool, connection: call.connection };
        let input = Arc::new(call.input);
        let refusals = RefusalLog { caller: self.clone(), target: target.clone(), input: Arc::clone(&input) };
        self.in_flight(|caller| async move {
            let until = caller.wait_deadline();
            let mut stopped_run = None;
            for _ in 0..ROUNDS {
                caller.step_back().await;
                // An attempt ends without a result if the call's rows changed meanwhile, and the call is then tried
                // again.
                let tried =
                    caller.try_call(&mut target, &input, call.dry_run, until, &refusals, &mut stopped_run).await;
                if let Some(ran) = tried? {
                    return Ok(ran);
                }
            }
            Err(refusals.log(None, unsettled().into()))
        })
        .await
    }

    async fn try_call(
        &self,
        target: &mut Target,
        input: &Arc<Value>,
        dry_run: bool,
        until: Timestamp,
        refusals: &RefusalLog,
        stopped_run: &mut Option<StoppedRun>,
    ) -> Result<Option<Ran>, Stop> {
        let mut call = match self.validate(target, input).await {
            Err(Stop::Failed(missing)) if missing.reason == Reason::ToolNotFound => {
                return match Box::pin(self.import_at_first_use(&target.wire_name, target.connection)).await {
                    Ok(true) => Ok(None),
                    Ok(false) => Err(refusals.log(None, missing.into())),
                    Err(waiting @ Stop::Awaiting { .. }) => Err(waiting),
                    Err(stop) => Err(refusals.log(None, stop)),
                };
            }
            checked => checked.map_err(|stop| refusals.log(None, stop))?,
        };
        if let Some(run) = stopped_run {
            let inputs = call.resolved.inputs.raised_to(run.request.effect);
            call.resolved =
                Arc::new(Resolved { inputs, has_pending_calls: true, names_account: call.resolved.names_account });
        }
        let inputs = &call.resolved.inputs;
        // A call keeps its account, so that a revoke while it waits cannot send it to another one.
        target.connection = Some(inputs.connection.id);
        let refused = |stop| refusals.log(Some(inputs), stop);
        let only_reads = inputs.tool.current.methods.label() == Label::ReadOnly;
        // A read-only tool's dry run sends all of its requests, so it must not get around Ask every time.
        if dry_run && !(only_reads && inputs.approvals.ask_every_time) {
            return Box::pin(self.dry_run(target, input, inputs)).await.map(Some).map_err(|stop| match stop {
                Stop::Declined { .. } => refused(stop),
                _ => stop,
            });
        }

        let key = rule::call_key(inputs.tool.id, Some(inputs.connection.id), input);
        let turn = match only_reads {
            true => None,
            false => self.cancelled.run_until_cancelled(self.admission.in_flight.await_turn(key.clone())).await,
        };
        if self.cancelled.is_cancelled() {
            return Err(cancelled().into());
        }
        let decided = match rule::decide(inputs, &call.input_as_read, self.system.now()) {
            // This ruling stores nothing, so it skips the actor. Each write checks its yes again in a transaction.
            (Ruling::Run(permit), None) if !call.resolved.has_pending_calls => Decided::Run(permit),
            _ => Box::pin(self.decide(target, input, &key, &call, stopped_run.clone())).await.map_err(refused)?,
        };
        match decided {
            Decided::Run(permit) => self.run_covered(&permit, &call.loaded, input, &key, stopped_run).await,
            Decided::Owed(owed) => Box::pin(self.take_owed_reply(owed, &key)).await,
            Decided::Refuse(no) => Err(refused(declined(&self.system, self.agent.id, no))),
            Decided::Announce { earlier, more } => {
                Err(refused(Box::pin(self.already_ran(&earlier, more)).await?.into()))
            }
            Decided::Watch { ask, is_repeat } => {
                drop(turn);
                let watcher = if is_repeat { Watcher::Repeat } else { Watcher::Original };
                Box::pin(self.watch(*ask, watcher, until)).await
            }
            Decided::Unopened(ask) => Err(Box::pin(self.hold_for_script(*ask, false)).await.unwrap_or_else(refused)),
            Decided::NeedsPreview | Decided::Again => Ok(None),
        }
    }

    /// Asks the agent's actor to decide. If an ask must be opened, it makes the preview and asks the actor again.
    async fn decide(
        &self,
        target: &Target,
        input: &Arc<Value>,
        key: &Digest,
        call: &ValidCall,
        stopped_run: Option<StoppedRun>,
    ) -> Result<Decided, Stop> {
        let inputs = &call.resolved.inputs;
        let mut decision = Decision {
            target: target.clone(),
            digest: inputs.tool.current.digest.clone(),
            input: Arc::clone(input),
            input_as_read: Arc::clone(&call.input_as_read),
            call_key: key.clone(),
            preview: None,
            stopped_run,
            cancelled: self.cancelled.clone(),
            is_in_script: self.script.is_some(),
        };
        let send = async |decision: &Decision| {
            self.system.agents.call(self.key(), |reply| AgentMessage::Decide(Box::new(decision.clone()), reply)).await
        };
        match send(&decision).await? {
            Decided::NeedsPreview => {
                self.check_room_to_store(input).await?;
                let sent = decision.stopped_run.as_ref().map(|run| run.sent.clone()).unwrap_or_default();
                let preview = preview(&self.system, &self.admission.in_flight, inputs, &call.loaded, input, sent).await;
                decision.preview = Some((inputs.connection.revision, preview));
                Ok(send(&decision).await?)
            }
            decided => Ok(decided),
        }
    }

    /// Refuses one more large input while the agent's open asks hold many, since the owner's pages load them together.
    async fn check_room_to_store(&self, input: &Value) -> Result<(), Stop> {
        if input.to_string().len() > SMALL_INPUT_BYTES
            && self.system.store.read().open_ask_bytes(self.agent.id).await? >= OPEN_ASK_MIB << 20
        {
            let message = format!(
                "This agent's open asks hold {OPEN_ASK_MIB} MiB, which is the limit. Its owner must answer some first."
            );
            return Err(Failure::new(Reason::RateLimited, message).into());
        }
        Ok(())
    }

    /// Finds the tool within the agent's scope, loads its code and validates the input.
    async fn validate(&self, target: &Target, input: &Arc<Value>) -> Result<ValidCall, Stop> {
        let resolved =
            self.system.agents.call(self.key(), |reply| AgentMessage::Resolve(target.clone(), reply)).await?;
        if resolved.names_account {
            self.reply.name_account(resolved.inputs.connection.id, &resolved.inputs.connection.setup.display_name);
        }
        let loaded = self.system.toolbox.load(&resolved.inputs.tool).await?;
        let read = loaded.read(input)?;
        if !read.file_places.is_empty() {
            Box::pin(NamedFiles::find(&self.system, Some(self.file_owner()), &loaded, &read)).await?;
        }
        let read = read.value;
        let input_as_read = if read == **input { Arc::clone(input) } else { Arc::new(read) };
        Ok(ValidCall { resolved, loaded, input_as_read })
    }

    async fn dry_run(&self, target: &Target, input: &Arc<Value>, inputs: &DecisionInputs) -> Result<Ran, Stop> {
        let permit =
            |inputs| dry_run_permit(inputs, self.system.now()).map_err(|no| declined(&self.system, self.agent.id, no));
        permit(inputs)?;
        // Nothing is built against an MCP server, and the dry run of one of its writes sends nothing at all.
        if inputs.tool.current.served.is_none() {
            self.build_approval(inputs.connection.id, &format!("Dry-run {}.", inputs.tool.wire_name())).await?;
        }
        // The call is validated again, because the wait for the build approval may have been long.
        let call = self.validate(target, input).await?;
        let permit = permit(&call.resolved.inputs)?;
        let origin = RunOrigin::Build(Some(&self.admission.in_flight));
        let execution =
            execute(&self.system, origin, &permit, &call.loaded, input, self.system.settings.run_timeout).await;
        Ok(execution.into_dry_run(&self.system).into_ran()?)
    }
}

/// Gives a call that is refused before it runs a row in the activity.
struct RefusalLog {
    caller: AgentHandle,
    target: Target,
    input: Arc<Value>,
}

impl RefusalLog {
    fn log(&self, inputs: Option<&DecisionInputs>, stop: Stop) -> Stop {
        let AgentHandle { system, agent, .. } = &self.caller;
        let outcome = match &stop {
            Stop::Failed(failure) => failure.reason.to_string(),
            _ => "declined".to_owned(),
        };
        let row = Activity {
            agent_id: Some(agent.id),
            connection_id: inputs.map(|inputs| inputs.connection.id),
            tool: Some(inputs.map_or_else(
                || self.target.wire_name.chars().take(NAME_CHARS).collect(),
                |inputs| inputs.tool.wire_name(),
            )),
            version: inputs.map(|inputs| inputs.tool.current.number),
            ..Activity::new(agent.person_id, ActivityKind::Run, outcome, system.now())
        };
        system.store.queue_activity(row.with_input(&self.input), None);
        stop
    }
}

const SMALL_INPUT_BYTES: usize = 8 << 10;
const OPEN_ASK_MIB: usize = 48;
const NAME_CHARS: usize = 80;
