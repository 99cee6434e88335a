//! The agent actor. It owns the agent's calls in flight, and takes its decisions and changes one at a time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use graft_domain::{AgentAccess, AgentId, Label, PersonId};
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
    admissions: HashMap<AgentAccess, Arc<Admission>>,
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
            admissions: HashMap::new(),
            inputs: HashMap::new(),
            generation: None,
            sweep,
        }
    }

    async fn handle(&mut self, message: AgentMessage) {
        match message {
            AgentMessage::Admit(access, reply) => drop(reply.send(self.admit(access).await)),
            AgentMessage::Read => self.check_admissions().await,
            AgentMessage::InFlight(reply) => drop(reply.send(Ok(Arc::clone(&self.in_flight)))),
            AgentMessage::Resolve(target, reply) => drop(reply.send(self.resolve(target).await)),
            AgentMessage::Decide(decision, reply) => {
                drop(reply.send(decide_call(&self.system, (self.person, self.id), &self.in_flight, *decision).await))
            }
            AgentMessage::Raise(ask, reply) => drop(reply.send(raise(&self.system, self.person, self.id, *ask).await)),
            AgentMessage::Change(change, reply) => {
                let changed = store_change(&self.system, self.person, self.id, change).await;
                self.check_admissions().await;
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

    async fn admit(&mut self, access: AgentAccess) -> Result<Option<Arc<Admission>>, Error> {
        if let Some(admission) = self.admissions.get(&access) {
            return Ok(Some(Arc::clone(admission)));
        }
        // The access may have ended since the caller read it.
        if self.system.store.read().agent_by_access(&access, self.system.now()).await?.is_none() {
            return Ok(None);
        }
        // A new token means that the old one was replaced, which this node may not have been told yet.
        self.check_admissions().await;
        let in_flight = Arc::clone(&self.in_flight);
        let admission = Arc::new(Admission { in_flight, access, token_ended: CancellationToken::new() });
        self.admissions.insert(admission.access.clone(), Arc::clone(&admission));
        Ok(Some(admission))
    }

    /// Ends the calls in flight whose token or grant is no longer the agent's. Each write also checks that for itself.
    async fn check_admissions(&mut self) {
        for (access, admission) in self.admissions.clone() {
            if let Ok(None) = self.system.store.read().agent_by_access(&access, self.system.now()).await {
                admission.token_ended.cancel();
                self.admissions.remove(&access);
            }
        }
    }
}

const SWEEP_EVERY: Duration = Duration::from_secs(3600);
const INPUTS_KEPT: usize = 64;
