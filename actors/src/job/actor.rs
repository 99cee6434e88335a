//! Takes and renews an acquire job's lease. On the node that holds the lease, it owns the task that works on the job.

use std::time::Duration;

use graft_domain::{JobId, JobState, PersonId};
use graft_storage::{Change, Feed, StoreError};
use graft_toolbox::author::Model;
use ractor::ActorRef;
use tokio_util::task::AbortOnDropHandle;

use super::message::JobMessage;
use super::work;
use crate::error::Error;
use crate::supervisor::Child;
use crate::system::System;
use crate::timer::Timer;

/// Another node takes a job over this long after its lease was last renewed.
const LEASE: Duration = Duration::from_secs(20);
const RENEWAL: Duration = Duration::from_secs(5);

pub(crate) struct JobActor {
    system: System,
    person: PersonId,
    id: JobId,
    myself: ActorRef<JobMessage>,
    /// Dropping this handle ends the work at once, including any request to the model.
    work: Option<AbortOnDropHandle<()>>,
    _renewal: Option<Timer>,
}

impl Child for JobActor {
    type Key = (PersonId, JobId);
    type Message = JobMessage;

    type Context = System;

    fn new(system: System, (person, id): Self::Key, myself: ActorRef<JobMessage>) -> Self {
        Self { system, person, id, myself, work: None, _renewal: None }
    }

    fn on_restart() -> Option<JobMessage> {
        Some(JobMessage::Renew)
    }

    async fn handle(&mut self, message: JobMessage) {
        // Work that broke off resumes only at the next renewal, so that its own changes cannot restart it at once.
        if matches!(message, JobMessage::Renew) {
            self.work.take_if(|work| work.is_finished());
        }
        if let Err(error) = self.follow_row().await {
            tracing::warn!(%error, job = %self.id, "cannot read a job; trying again soon");
        }
        self._renewal = Some(Timer::after(RENEWAL, &self.myself, JobMessage::Renew));
    }
}

impl JobActor {
    async fn follow_row(&mut self) -> Result<(), StoreError> {
        let store = &self.system.store;
        let lease = format!("job {}", self.id);
        let job = store.read().job(self.person, self.id).await?;
        match job.filter(|job| job.state == JobState::Running) {
            None => {
                self.work = None;
                self.myself.stop(None);
                store.release_lease(&lease).await?;
            }
            Some(_) if !store.take_lease(&lease, self.system.now(), LEASE).await? => self.work = None,
            Some(job) => {
                self.work
                    .get_or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(work::run(self.system.clone(), job))));
            }
        }
        Ok(())
    }
}

/// Resumes the running acquire jobs, and runs later ones, with this model. Without one, `acquire` starts no job.
pub(crate) async fn start_jobs(system: &System, model: Option<Model>) -> Result<(), Error> {
    match model {
        Some(model) => drop(system.model.set(model)),
        // This node has no model, but another node may have one and run the jobs.
        None if system.store.is_shared_by_nodes() => return Ok(()),
        None => {}
    }
    // The subscription comes before the read, so that no job is missed between the two.
    let feed = system.store.feed();
    wake_running(system).await?;
    let system = system.clone();
    tokio::spawn(async move { system.closing.run_until_cancelled(follow(&system, feed)).await });
    Ok(())
}

async fn follow(system: &System, mut feed: Feed) {
    while let Some(change) = feed.next().await {
        match change {
            Change::Job(person, id) => system.jobs.send((person, id), JobMessage::Changed),
            Change::Missed => {
                while let Err(error) = wake_running(system).await {
                    tracing::warn!(%error, "cannot catch up with the running jobs yet");
                    tokio::time::sleep(RENEWAL).await;
                }
            }
            _ => {}
        }
    }
}

async fn wake_running(system: &System) -> Result<(), StoreError> {
    for job in system.store.read().running_jobs(None).await? {
        system.jobs.send((job.person_id, job.id), JobMessage::Changed);
    }
    Ok(())
}
