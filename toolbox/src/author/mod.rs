//! A model writes a tool from a vendor's docs: draft, check, dry run, and again with what went wrong.
//!
//! The model has no tools. It writes text, and this loop takes the steps, through the [`Workshop`] that it is handed.
//! The transcript is the loop's whole state, so a job that is started again pays for no reply twice.

mod docs;
mod html;
mod model;
mod prompt;
mod reply;
#[cfg(test)]
mod tests;
mod workshop;

use graft_domain::{Failure, Setup, Step, StepKind, Wish};
use serde_json::Value;

pub use self::docs::Page;
pub use self::model::{Model, ModelConfig, ModelError, Provider};
pub use self::prompt::GUIDE;
use self::reply::Reply;
pub use self::workshop::{Broken, DryRun, Rehearsal, Workshop};
use crate::draft::Draft;
use crate::text::line;

/// The most drafts in one job.
pub const MAX_ATTEMPTS: usize = 4;
/// No question is put to the model that would take a job past this many tokens.
pub const TOKEN_CEILING: u64 = 120_000;
const MAX_PAGES: usize = 4;

/// Why no tool came of a job. Its text is the job's report.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("No module passed in {MAX_ATTEMPTS} attempts. The last one failed so:\n{last}")]
    OutOfAttempts { last: String },
    #[error("The job used {used} tokens, and the next question would pass the ceiling of {TOKEN_CEILING}.{last}")]
    OutOfTokens { used: u64, last: String },
    #[error("The model gave up. In its words: \"{0}\"")]
    GaveUp(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Workshop(#[from] Failure),
}

/// One job that writes a tool for a goal.
pub struct Author<'a, W> {
    pub model: &'a Model,
    pub workshop: &'a W,
    pub wish: &'a Wish,
    pub connection: &'a Setup,
    /// The tool to mend, if the job is a repair.
    pub broken: Option<&'a Broken>,
    /// The transcript so far; empty for a new job.
    pub steps: Vec<Step>,
}

impl<W: Workshop> Author<'_, W> {
    /// Goes on from the last step until a tool is published or a cap is met.
    pub async fn run(mut self) -> Result<W::Published, Stop> {
        loop {
            let last = self.steps.iter().rfind(|step| step.kind != StepKind::Progress).cloned();
            match last.map(|step| (step.kind, step.text)) {
                None => self.write_first_message().await?,
                Some((StepKind::Reply, text)) => {
                    if let Some(published) = self.act_on(&text).await? {
                        return Ok(published);
                    }
                }
                Some((StepKind::CutOffReply, _)) => {
                    let fault = "It was cut off at the limit of its length: write less, with no explanation.";
                    self.reject("the reply was cut off", prompt::malformed(fault)).await?;
                }
                Some(_) => self.ask().await?,
            }
        }
    }

    async fn write_first_message(&mut self) -> Result<(), Stop> {
        let docs = match self.wish.docs_url.as_ref().or(self.connection.docs_url.as_ref()) {
            Some(url) => Some(self.read(url).await?),
            None => None,
        };
        self.add(Step::new(StepKind::Docs, prompt::opening(self.wish, self.connection, docs.as_deref(), self.broken)))
            .await
    }

    async fn read(&mut self, url: &str) -> Result<String, Stop> {
        self.record_progress(format!("Reading the docs at {}", line(url, 200))).await?;
        let content = match self.workshop.fetch(url).await {
            Ok(page) => {
                let goal = self.wish.goal.clone();
                let connection = self.connection.clone();
                let reduced = tokio::task::spawn_blocking(move || docs::reduce(&page, &goal, &connection));
                reduced.await.map_err(Failure::internal)?
            }
            Err(failure) => {
                self.record_progress(format!("The docs could not be read. {}", line(&failure.message, 300))).await?;
                format!("The page could not be read. {failure}")
            }
        };
        Ok(prompt::page(url, &content))
    }

    async fn ask(&mut self) -> Result<(), Stop> {
        let system = prompt::system();
        let last = self.of_kind(StepKind::Feedback).last().map(|step| prompt::without_request(&step.text));
        if self.attempt() > MAX_ATTEMPTS {
            return Err(Stop::OutOfAttempts { last: last.unwrap_or_default().into() });
        }
        let used: u64 = self.steps.iter().map(|step| step.tokens.total()).sum();
        let last_question = self.steps.iter().map(|step| step.tokens.input).max().unwrap_or(0);
        if used + model::estimate_tokens(&system, &self.steps).max(last_question) > TOKEN_CEILING {
            let last = last.map(|last| format!(" The last attempt failed so:\n{last}")).unwrap_or_default();
            return Err(Stop::OutOfTokens { used, last });
        }
        self.record_progress(format!("Attempt {} of {MAX_ATTEMPTS}: the model is writing", self.attempt())).await?;
        let reply = self.model.reply(&system, &self.steps).await?;
        self.add(reply).await
    }

    async fn act_on(&mut self, reply: &str) -> Result<Option<W::Published>, Stop> {
        match reply::parse(reply, &self.connection.vendor) {
            Ok(Reply::Try { draft, test_input }) => return self.test_and_publish(*draft, &test_input).await,
            Ok(Reply::GiveUp(reason)) => return Err(Stop::GaveUp(line(&reason, 500))),
            Ok(Reply::Read(url)) if self.may_read(&url) => {
                let page = self.read(&url).await?;
                self.add(Step::new(StepKind::Docs, page)).await?;
            }
            Ok(Reply::Read(_)) => {
                let fault =
                    format!("Only a link exactly as the docs give it can be read, and {MAX_PAGES} pages at most.");
                self.reject("the model asked for a page that it may not read", prompt::malformed(&fault)).await?;
            }
            Err(fault) => self.reject("the reply held no usable module", prompt::malformed(&fault)).await?,
        }
        Ok(None)
    }

    /// Allows only a link that appears in the docs. A URL that the model composed could leak a dry run's data to any
    /// host.
    fn may_read(&self, url: &str) -> bool {
        let is_gap = |c: char| c.is_whitespace() || "()<>\"'`".contains(c);
        let mut words = self.of_kind(StepKind::Docs).flat_map(|step| prompt::without_repair(&step.text).split(is_gap));
        self.of_kind(StepKind::Docs).count() < MAX_PAGES
            && url.starts_with("http")
            && words.any(|word| word == url || word.trim_end_matches(['.', ',', ';']) == url)
    }

    async fn test_and_publish(&mut self, draft: Draft, input: &Value) -> Result<Option<W::Published>, Stop> {
        self.record_progress(format!(
            "Attempt {} of {MAX_ATTEMPTS}: checking and dry-running the module",
            self.attempt()
        ))
        .await?;
        match self.workshop.rehearse(&draft, input).await? {
            Rehearsal::Refused(refusals) => {
                let mut rules: Vec<String> = refusals.iter().map(|refusal| refusal.rule.to_string()).collect();
                rules.dedup();
                self.reject(&format!("the check refused it ({})", rules.join(", ")), prompt::refused(&refusals))
                    .await?;
            }
            Rehearsal::Ran(run) => match run.fault() {
                Some(fault) => self.reject("it did not pass the dry run", prompt::failed(fault, &run)).await?,
                None => {
                    self.record_progress("The module passed. Publishing it".into()).await?;
                    return Ok(Some(self.workshop.publish(draft).await?));
                }
            },
        }
        Ok(None)
    }

    async fn reject(&mut self, why: &str, feedback: String) -> Result<(), Stop> {
        self.record_progress(format!("Attempt {} failed: {why}", self.attempt())).await?;
        self.add(Step::new(StepKind::Feedback, feedback)).await
    }

    async fn record_progress(&mut self, progress: String) -> Result<(), Stop> {
        self.add(Step::new(StepKind::Progress, progress)).await
    }

    async fn add(&mut self, step: Step) -> Result<(), Stop> {
        self.workshop.record(step.clone()).await?;
        self.steps.push(step);
        Ok(())
    }

    /// The number of the attempt under way.
    fn attempt(&self) -> usize {
        self.of_kind(StepKind::Feedback).count() + 1
    }

    fn of_kind(&self, kind: StepKind) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.kind == kind)
    }
}
