//! What an agent and an owner can ask of jobs.

use std::time::Duration;

use graft_domain::{
    ConnectionId, Failure, Job, JobId, JobState, PersonId, Reason, Setup, Step, StepKind, TokenUse, Tool, Wish,
};
use graft_storage::Change;
use url::Url;

use super::repair::repair_of;
use super::rows;
use crate::agent::lookup::connection_in_scope;
use crate::error::{Error, Stop};
use crate::handles::agent::AgentHandle;
use crate::handles::owner::OwnerHandle;
use crate::services::documents::on_primary_host;
use crate::services::publish::approval::connection_for_next_version;

const JOBS_AT_ONCE: usize = 4;
const MAX_GOAL: usize = 2_000;
const MAX_HINTS: usize = 16_000;
const SIMILAR_TOOLS: usize = 50;
const NEWS_WAIT: Duration = Duration::from_secs(20);

/// What `acquire` led to.
pub enum Acquired {
    /// This tool seems to do the job already.
    Existing(Box<Tool>),
    /// This job is new, or was already running with exactly the same wish.
    Started(Box<JobNews>),
    NoModel,
}

/// A job, with all its lines of progress.
pub struct JobNews {
    pub job: Job,
    pub progress: Vec<String>,
}

impl AgentHandle {
    /// Has the model write a tool, after the `acquire` ask if the agent lacks the build approval.
    pub async fn acquire(&self, connection: ConnectionId, wish: Wish, ignore_existing: bool) -> Result<Acquired, Stop> {
        self.in_flight(|caller| async move {
            let setup = connection_in_scope(&mut caller.system.store.clone(), &caller.agent, connection).await?.setup;
            let wish = checked(wish, &setup)?;
            if !ignore_existing {
                let tools = caller.search_tools(&wish.goal, [setup.vendor.clone()].into(), SIMILAR_TOOLS).await?.best;
                if let Some(tool) = graft_toolbox::resembles(&wish.goal, &tools) {
                    return Ok(Acquired::Existing(Box::new(tool.clone())));
                }
            }
            caller.build_approval(connection, &wish.goal).await?;
            let Some(model) = caller.system.model.get() else { return Ok(Acquired::NoModel) };
            let job = Job {
                id: JobId::generate(),
                person_id: caller.agent.person_id,
                agent_id: caller.agent.id,
                connection_id: connection,
                wish,
                model: model.name().to_owned(),
                state: JobState::Running,
                progress: String::new(),
                attempts: 0,
                tokens: TokenUse::default(),
                entries: 0,
                tool: None,
                version: None,
                report: None,
                started_at: caller.system.now(),
                ended_at: None,
            };
            Ok(Acquired::Started(Box::new(caller.news(caller.add_job(job).await?).await?)))
        })
        .await
    }

    /// Has the model write a tool's next version. `wish` may leave its goal empty, and `connection` is used only if the
    /// tool's own is revoked or deleted.
    pub async fn repair(
        &self,
        wire_name: &str,
        connection: Option<ConnectionId>,
        wish: Wish,
    ) -> Result<Acquired, Stop> {
        let tool = self.tool_in_scope(wire_name).await?;
        let named = connection.unwrap_or(tool.connection_id);
        let connection = connection_for_next_version(&mut self.system.store.clone(), &tool, named).await?;
        let purpose = if wish.goal.trim().is_empty() { &tool.current.description } else { &wish.goal };
        let goal = format!("Repair {}: {purpose}", tool.wire_name()).chars().take(MAX_GOAL).collect();
        self.acquire(connection, Wish { goal, repair: Some(repair_of(&tool)?), ..wish }, true).await
    }

    /// Returns the agent's own job once it has ended or has more than `after` lines of progress, or else after 20 s.
    pub async fn job_news(&self, id: JobId, after: Option<usize>) -> Result<JobNews, Stop> {
        self.in_flight(|caller| async move {
            let mut feed = caller.system.store.feed();
            let until = tokio::time::Instant::now() + NEWS_WAIT;
            loop {
                let job = caller.system.store.read().job(caller.agent.person_id, id).await?;
                let job = job.filter(|job| job.agent_id == caller.agent.id).ok_or(Error::NotFound("job"))?;
                let news = caller.news(job).await?;
                if news.job.state != JobState::Running || after.is_some_and(|seen| news.progress.len() > seen) {
                    return Ok(news);
                }
                let concerns = |change| change == Change::Missed || change == Change::Job(caller.agent.person_id, id);
                let changed = async { while feed.next().await.is_some_and(|change| !concerns(change)) {} };
                tokio::select! {
                    () = changed => {}
                    () = tokio::time::sleep_until(until) => return Ok(news),
                    () = caller.cancelled.cancelled() => return Ok(news),
                    () = caller.system.closing.cancelled() => return Ok(news),
                }
            }
        })
        .await
    }

    /// Stores a new job. If a running job has the same wish, the call is most likely a retry, and gets that job
    /// instead.
    async fn add_job(&self, mut job: Job) -> Result<Job, Error> {
        let mut tx = self.system.store.begin(job.person_id).await?;
        let mut running = tx.read().running_jobs(Some(job.person_id)).await?;
        running.retain(|other| other.agent_id == job.agent_id);
        if let Some(same) =
            running.iter().find(|other| (other.connection_id, &other.wish) == (job.connection_id, &job.wish))
        {
            return Ok(same.clone());
        }
        if running.len() >= JOBS_AT_ONCE {
            let message = format!("This agent has {JOBS_AT_ONCE} jobs running, which is the limit. Let one end.");
            return Err(Failure::new(Reason::RateLimited, message).into());
        }
        rows::append(&self.system, &mut tx, &mut job, Step::new(StepKind::Progress, "Started")).await?;
        tx.commit().await?;
        Ok(job)
    }

    async fn news(&self, job: Job) -> Result<JobNews, Error> {
        let steps = self.system.store.read().transcript(&job, 0).await?.into_iter().map(|entry| entry.step);
        Ok(JobNews {
            job,
            progress: steps.filter(|step| step.kind == StepKind::Progress).map(|step| step.text).collect(),
        })
    }
}

impl OwnerHandle {
    /// Stops a running job, on whichever node works on it.
    pub async fn cancel_job(&self, person: PersonId, id: JobId) -> Result<Job, Error> {
        let mut tx = self.system.store.begin(person).await?;
        let mut job = tx.read().job(person, id).await?.ok_or(Error::NotFound("job"))?;
        match job.state {
            JobState::Running if job.tool.is_some() => {
                return Err(Error::Conflict("This job has already published its tool.".to_owned()));
            }
            JobState::Running => {
                rows::end(&self.system, tx, &mut job, JobState::Cancelled, "Cancelled by the owner".to_owned()).await?;
            }
            JobState::Cancelled => {}
            ended => return Err(Error::Conflict(format!("This job has already {ended}."))),
        }
        Ok(job)
    }
}

fn checked(mut wish: Wish, setup: &Setup) -> Result<Wish, Error> {
    for (field, text, most) in [("goal", Some(&wish.goal), MAX_GOAL), ("hints", wish.hints.as_ref(), MAX_HINTS)] {
        if text.is_some_and(|text| text.chars().count() > most) {
            return Err(Error::invalid(field, format!("`{field}` may have {most} characters at most.")));
        }
    }
    if let Some(typed) = wish.docs_url.take().map(|url| on_primary_host(&url, setup)) {
        let url = Url::parse(&if typed.contains("://") { typed } else { format!("https://{typed}") }).ok();
        let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.as_str().len() <= 2_000;
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
        let refusal = || Error::invalid("docsUrl", "`docsUrl` must be an http(s) URL, without a user or a password.");
        wish.docs_url = Some(url.ok_or_else(refusal)?.into());
    }
    Ok(wish)
}
