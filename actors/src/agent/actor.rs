//! The agent actor. It owns the agent's calls in flight, and takes its decisions and changes one at a time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use graft_domain::{AgentId, Digest, Label, PersonId};
use ractor::ActorRef;
use tokio_util::sync::CancellationToken;

use super::change::store_change;
use super::in_flight::{Admission, CallsInFlight};
use super::lookup::find_rows;
use super::message::{AgentMessage, Resolved, Target};
use super::raise::raise;
use super::working_set::{sweep, working_set};
use crate::call::decide::decide_call;
use crate::error::Error;
use crate::supervisor::Child;
use crate::system::System;
use crate::timer::Timer;

pub(crate) struct AgentActor {
    system: System,
    person: PersonId,
    id: AgentId,
    myself: ActorRef<AgentMessage>,
    in_flight: Arc<CallsInFlight>,
    admission: Option<Arc<Admission>>,
    /// This caches the rows that recent calls were decided on, until the next change to the store.
    inputs: HashMap<Target, Arc<Resolved>>,
    generation: Option<u64>,
    sweep: Timer,
}

impl Child for AgentActor {
    type Key = (PersonId, AgentId);
    type Message = AgentMessage;
    type Context = System;

    fn new(system: System, (person, id): Self::Key, myself: ActorRef<AgentMessage>) -> Self {
        let sweep = Timer::after(SWEEP_EVERY, &myself, AgentMessage::Sweep);
        Self {
            system,
            person,
            id,
            myself,
            in_flight: Arc::new(CallsInFlight::new()),
            admission: None,
            inputs: HashMap::new(),
            generation: None,
            sweep,
        }
    }

    async fn handle(&mut self, message: AgentMessage) {
        match message {
            AgentMessage::Admit(token, reply) => drop(reply.send(self.admit(token).await)),
            AgentMessage::Read => self.check_token().await,
            AgentMessage::InFlight(reply) => drop(reply.send(Ok(Arc::clone(&self.in_flight)))),
            AgentMessage::Resolve(target, reply) => drop(reply.send(self.resolve(target).await)),
            AgentMessage::Decide(decision, reply) => {
                drop(reply.send(decide_call(&self.system, (self.person, self.id), &self.in_flight, decision).await))
            }
            AgentMessage::Raise(ask, reply) => drop(reply.send(raise(&self.system, self.person, self.id, *ask).await)),
            AgentMessage::Change(change, reply) => {
                let changed = store_change(&self.system, self.person, self.id, change).await;
                self.check_token().await;
                reply.send(changed).ok();
            }
            AgentMessage::WorkingSet(reply) => drop(reply.send(working_set(&self.system, self.person, self.id).await)),
            AgentMessage::Sweep => {
                self.sweep = Timer::after(SWEEP_EVERY, &self.myself, AgentMessage::Sweep);
                if let Err(error) = sweep(&self.system, self.person, self.id).await {
                    tracing::warn!(%error, agent = %self.id, "cannot sweep a working set");
                }
            }
        }
    }
}

impl AgentActor {
    async fn resolve(&mut self, target: Target) -> Result<Arc<Resolved>, Error> {
        let generation = self.system.store.generation();
        if generation.is_none() || generation != self.generation || self.inputs.len() >= INPUTS_KEPT {
            self.inputs.clear();
            self.generation = generation;
        }
        if let Some(inputs) = self.inputs.get(&target) {
            return Ok(Arc::clone(inputs));
        }
        let mut store = self.system.store.clone();
        let (inputs, names_account) = find_rows(&mut store, self.person, self.id, &target).await?;
        let has_pending_calls = inputs.tool.current.methods.label() != Label::ReadOnly
            && store.read().has_pending_calls(self.id, inputs.tool.id, self.system.now()).await?;
        let resolved = Arc::new(Resolved { inputs, has_pending_calls, names_account });
        self.inputs.insert(target, Arc::clone(&resolved));
        Ok(resolved)
    }

    async fn admit(&mut self, token: Digest) -> Result<Option<Arc<Admission>>, Error> {
        if self.admission.as_ref().is_none_or(|admission| admission.token != token) {
            // The token may have been replaced since the caller read it.
            if !self.system.store.read().holds_token(self.id, &token).await? {
                return Ok(None);
            }
            let in_flight = Arc::clone(&self.in_flight);
            let admission = Arc::new(Admission { in_flight, token, token_ended: CancellationToken::new() });
            self.admission.replace(admission).inspect(|old| old.token_ended.cancel());
        }
        Ok(self.admission.clone())
    }

    /// Ends the calls in flight if their token is no longer the agent's. Each write also checks that for itself.
    async fn check_token(&mut self) {
        let Some(admission) = &self.admission else { return };
        if let Ok(false) = self.system.store.read().holds_token(self.id, &admission.token).await {
            admission.token_ended.cancel();
            self.admission = None;
        }
    }
}

const SWEEP_EVERY: Duration = Duration::from_secs(3600);
const INPUTS_KEPT: usize = 64;
