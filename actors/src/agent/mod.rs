//! The agent actor: scope, approvals and the working set of one agent.

mod change;
mod decide;
pub(crate) mod working_set;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use graft_storage::{Agent, AgentId, PersonId, Tool};
use ractor::ActorRef;

pub use self::change::{AgentChange, NewAgent};
pub(crate) use self::decide::{Decided, Decision, Raised, Target, connection_in_scope, live_agent};
pub use self::working_set::{WORKING_SET_CAP, WORKING_SET_IDLE};
use crate::ask::rows::NewAsk;
use crate::supervisor::{Child, Reply};
use crate::timer::Timer;
use crate::{Error, Graft};
use graft_domain::rule::DecisionInputs;

pub(crate) enum Message {
    /// Finds the rows that a call is decided on.
    Resolve(Target, Reply<Arc<DecisionInputs>>),
    /// Passes the rule where that spends an answer or opens an ask.
    Decide(Decision, Reply<Decided>),
    /// Opens or joins an ask of any kind but `run`.
    Raise(Box<NewAsk>, Reply<Raised>),
    Change(AgentChange, Reply<Agent>),
    WorkingSet(Reply<Vec<Tool>>),
    Sweep,
}

pub(crate) struct AgentActor {
    graft: Graft,
    person: PersonId,
    id: AgentId,
    myself: ActorRef<Message>,
    /// Good for one generation of the store.
    inputs: HashMap<Target, Arc<DecisionInputs>>,
    generation: Option<u64>,
    sweep: Timer,
}

impl Child for AgentActor {
    type Key = (PersonId, AgentId);
    type Message = Message;

    const FAMILY: &'static str = "agents";

    fn new(graft: Graft, (person, id): Self::Key, myself: ActorRef<Message>) -> Self {
        let sweep = Timer::after(SWEEP_EVERY, &myself, Message::Sweep);
        Self { graft, person, id, myself, inputs: HashMap::new(), generation: None, sweep }
    }

    async fn handle(&mut self, message: Message) {
        match message {
            Message::Resolve(target, reply) => drop(reply.send(self.resolve(target).await)),
            Message::Decide(decision, reply) => drop(reply.send(self.decide(decision).await)),
            Message::Raise(ask, reply) => drop(reply.send(self.raise(*ask).await)),
            Message::Change(change, reply) => drop(reply.send(self.change(change).await)),
            Message::WorkingSet(reply) => drop(reply.send(self.working_set().await)),
            Message::Sweep => {
                self.sweep = Timer::after(SWEEP_EVERY, &self.myself, Message::Sweep);
                if let Err(error) = self.sweep().await {
                    tracing::warn!(%error, agent = %self.id, "cannot sweep a working set");
                }
            }
        }
    }
}

impl AgentActor {
    async fn resolve(&mut self, target: Target) -> Result<Arc<DecisionInputs>, Error> {
        let generation = self.graft.store().generation();
        if generation.is_none() || generation != self.generation || self.inputs.len() >= INPUTS_KEPT {
            self.inputs.clear();
            self.generation = generation;
        }
        if let Some(inputs) = self.inputs.get(&target) {
            return Ok(Arc::clone(inputs));
        }
        let inputs = Arc::new(decide::inputs(&mut self.graft.store().clone(), self.person, self.id, &target).await?);
        self.inputs.insert(target, Arc::clone(&inputs));
        Ok(inputs)
    }
}

const SWEEP_EVERY: Duration = Duration::from_secs(3600);
const INPUTS_KEPT: usize = 64;
