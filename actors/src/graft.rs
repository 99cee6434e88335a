//! Starts and stops the actors, and hands out a handle for each kind of caller.

use std::sync::Arc;

use graft_domain::Failure;
use graft_toolbox::author::Model;
use ractor::Actor;

use crate::adapter::actor::AdapterActor;
use crate::adapter::message::{AdapterMessage, Notice};
use crate::adapter::spec::AdapterSpec;
use crate::agent::actor::AgentActor;
use crate::ask::actor::AskActor;
use crate::budget::Budget;
use crate::connection::actor::ConnectionActor;
use crate::error::Error;
use crate::handles::channel::ChannelHandle;
use crate::handles::door::AgentDoor;
use crate::handles::owner::OwnerHandle;
use crate::job::actor::{JobActor, start_jobs};
use crate::queue::actor::QueueActor;
use crate::settings::Parts;
use crate::supervisor::Root;
use crate::system::System;
use crate::wake;

/// The running actors. Clones share them.
#[derive(Clone)]
pub struct Graft(System);

impl Graft {
    /// Starts the supervisors, and an actor for each open ask.
    pub async fn start(parts: Parts) -> Result<Self, Error> {
        Self::start_within(parts, Budget::default()).await
    }

    /// Does as [`Self::start`], with a budget of another size.
    pub async fn start_within(parts: Parts, budget: Budget) -> Result<Self, Error> {
        let (root, _) = Actor::spawn(None, Root, ()).await.map_err(Failure::internal)?;
        let system = System::new(parts, budget, root.clone());
        system.agents.start::<AgentActor>(&system, root.get_cell()).await.map_err(Failure::internal)?;
        system.connections.start::<ConnectionActor>(&system, root.get_cell()).await.map_err(Failure::internal)?;
        system.asks.start::<AskActor>(&system, root.get_cell()).await.map_err(Failure::internal)?;
        system.queues.start::<QueueActor>(&system, root.get_cell()).await.map_err(Failure::internal)?;
        system.jobs.start::<JobActor>(&system, root.get_cell()).await.map_err(Failure::internal)?;
        system.adapters.start::<AdapterActor>(&system, root.get_cell()).await.map_err(Failure::internal)?;
        wake::start(&system).await?;
        Ok(Self(system))
    }

    /// Resumes the running acquire jobs, and runs later ones, with this model. Without one, `acquire` starts no job.
    pub async fn start_jobs(&self, model: Option<Model>) -> Result<(), Error> {
        start_jobs(&self.0, model).await
    }

    /// Starts a supervised adapter actor.
    pub fn add_adapter(&self, name: &'static str, spec: impl AdapterSpec) {
        self.0.adapter_specs.insert(name, Arc::new(spec));
        self.0.adapters.send(name, AdapterMessage::Notice(Notice::CatchUp));
    }

    /// Makes waiting calls return their links, lets running calls finish, and stops the actors.
    pub async fn drain(&self) {
        self.0.closing.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
        self.0.root.stop_and_wait(None, None).await.ok();
        self.0.store.flush_all().await;
    }

    /// The handle for `/mcp`.
    pub fn agent_door(&self) -> AgentDoor {
        AgentDoor { system: self.0.clone() }
    }

    /// The handle for the console and the operator API.
    pub fn owner_handle(&self) -> OwnerHandle {
        OwnerHandle { system: self.0.clone() }
    }

    /// The handle for the adapters.
    pub fn channel_handle(&self) -> ChannelHandle {
        ChannelHandle { system: self.0.clone() }
    }
}
