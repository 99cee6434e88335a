//! The agent actor. It owns the agent's limits, and takes its decisions and changes one at a time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use graft_domain::rule::DecisionInputs;
use graft_domain::{AgentId, PersonId};
use ractor::ActorRef;

use super::change::store_change;
use super::decide::{decide, raise};
use super::limits::AgentLimits;
use super::lookup::decision_inputs;
use super::message::{AgentMessage, Target};
use super::working_set::{sweep, working_set};
use crate::error::Error;
use crate::supervisor::Child;
use crate::system::System;
use crate::timer::Timer;

pub(crate) struct AgentActor {
    system: System,
    person: PersonId,
    id: AgentId,
    myself: ActorRef<AgentMessage>,
    limits: Arc<AgentLimits>,
    /// The rows that recent calls were decided on. They are good for one generation of the store.
    inputs: HashMap<Target, Arc<DecisionInputs>>,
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
            limits: Arc::new(AgentLimits::new()),
            inputs: HashMap::new(),
            generation: None,
            sweep,
        }
    }

    async fn handle(&mut self, message: AgentMessage) {
        match message {
            AgentMessage::Limits(reply) => drop(reply.send(Ok(Arc::clone(&self.limits)))),
            AgentMessage::Resolve(target, reply) => drop(reply.send(self.resolve(target).await)),
            AgentMessage::Decide(decision, reply) => {
                drop(reply.send(decide(&self.system, self.person, self.id, decision).await))
            }
            AgentMessage::Raise(ask, reply) => drop(reply.send(raise(&self.system, self.person, self.id, *ask).await)),
            AgentMessage::Change(change, reply) => {
                drop(reply.send(store_change(&self.system, self.person, self.id, change).await))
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
    async fn resolve(&mut self, target: Target) -> Result<Arc<DecisionInputs>, Error> {
        let generation = self.system.store.generation();
        if generation.is_none() || generation != self.generation || self.inputs.len() >= INPUTS_KEPT {
            self.inputs.clear();
            self.generation = generation;
        }
        if let Some(inputs) = self.inputs.get(&target) {
            return Ok(Arc::clone(inputs));
        }
        let inputs = Arc::new(decision_inputs(&mut self.system.store.clone(), self.person, self.id, &target).await?);
        self.inputs.insert(target, Arc::clone(&inputs));
        Ok(inputs)
    }
}

const SWEEP_EVERY: Duration = Duration::from_secs(3600);
const INPUTS_KEPT: usize = 64;
