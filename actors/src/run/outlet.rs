//! A run's way out: each fetch is checked, recorded, given its credential and sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use graft_domain::call_life::CallEvent;
use graft_domain::rule::{Permit, WriteCheck, WritePermit, WriteRefusal};
use graft_domain::{
    Activity, ActivityId, Ask, AskId, Digest, Failure, FileFacts, Reason, RequestLine, SentWrite, Timestamp,
};
use graft_proxy::{
    CheckedRequest, CheckedWrite, FileBody, Mask, Reach, Reply, ReplyRoom, Request, RequestEnd, RequestLog, Transfers,
};
use graft_storage::Tx;
use graft_toolbox::sandbox::{Fetch, Fetched, FileAction, Limits, Outlet};
use tokio::sync::RwLock;

use super::log::{Advice, RunLog, Stopped};
use super::masking::marked_write;
use super::repeats::Repeats;
use super::sent_before::SentWrites;
use crate::agent::in_flight::{Admission, CallsInFlight};
use crate::agent::lookup::live_agent;
use crate::budget::RunBudget;
use crate::call::rows::advance;
use crate::connection::access::{credential_for, send_read, update_health};
use crate::error::Error;
use crate::files::run::RunFiles;
use crate::supervisor::lock;
use crate::system::System;

/// Whom a run is for.
#[derive(Clone, Copy)]
pub(crate) enum RunOrigin<'a> {
    /// A client's call that needed no answer.
    Client { admission: &'a Admission, call_key: &'a Digest },
    /// The record of a call that asked.
    Approved {
        in_flight: &'a CallsInFlight,
        ask: AskId,
        activity_id: ActivityId,
        sent_before: &'a [SentWrite],
        shown_files: &'a [FileFacts],
    },
    /// The dry run for a card.
    Preview { in_flight: &'a CallsInFlight, sent_before: &'a [SentWrite] },
    /// A dry run, of an agent or else of the owner.
    Build(Option<&'a CallsInFlight>),
}

pub(super) struct RunOutlet<'a> {
    system: &'a System,
    origin: RunOrigin<'a>,
    permit: &'a Permit,
    reach: Reach,
    log: Mutex<RunLog>,
    /// Each write that is under way holds this for reading.
    writing: RwLock<()>,
    repeats: Repeats,
    is_write_by_id: Mutex<HashMap<u32, bool>>,
    /// No write leaves once its time has run out, although those that have left are awaited.
    budget: Arc<RunBudget>,
    /// The owner's own dry run has no files.
    files: Option<Arc<RunFiles>>,
}

impl<'a> RunOutlet<'a> {
    pub(super) fn new(
        system: &'a System,
        origin: RunOrigin<'a>,
        permit: &'a Permit,
        proxy_key: String,
        row: Activity,
        budget: Arc<RunBudget>,
        files: Option<Arc<RunFiles>>,
    ) -> Self {
        let sent = match origin {
            RunOrigin::Approved { sent_before, .. } | RunOrigin::Preview { sent_before, .. } => {
                SentWrites::after(sent_before)
            }
            RunOrigin::Client { .. } | RunOrigin::Build(_) => SentWrites::default(),
        };
        let log = RunLog::new(row, permit.allowance(), sent).into();
        Self {
            system,
            origin,
            permit,
            reach: Reach::of_run(permit, proxy_key),
            log,
            writing: RwLock::default(),
            repeats: Repeats::default(),
            is_write_by_id: Mutex::default(),
            budget,
            files,
        }
    }

    pub(super) fn into_log(self) -> RunLog {
        self.log.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns when no write is under way, so that the run can be stopped without leaving one's outcome unknown.
    pub(super) async fn between_writes(&self) {
        drop(self.writing.write().await);
    }

    async fn send(&self, fetch: Fetch) -> Result<Reply, Failure> {
        let Fetch { id, method, host, path, headers, body, files, manual_redirect, abandoned, fresh_ids } = fetch;
        let as_written = line_as_written(&method, host.as_deref(), &path);
        let mut request = Request { method, host, path, headers, body, files: FileBody::default(), manual_redirect };
        let added = match self.files.as_ref().filter(|_| !files.is_empty()) {
            Some(run_files) => Box::pin(run_files.add_to(&mut request, &files)).await,
            None if files.is_empty() => Ok(()),
            None => Err(no_files()),
        };
        let is_streamed = request.files.is_streamed() && !self.permit.is_dry_run();
        let _place = if is_streamed { Some(Box::pin(self.budget.file_out()).await) } else { None };
        let checked = added.and_then(|()| self.reach.check(request));
        let place = lock(&self.log).begin(checked.as_ref().map_or(as_written, CheckedRequest::line))?;
        let sent = async {
            let checked = checked?;
            lock(&self.is_write_by_id).insert(id, matches!(checked, CheckedRequest::Write(_)));
            if let CheckedRequest::Write(write) = &checked
                && let Some(reply) = self.replay(|| write.identity(&fresh_ids), place)
            {
                return reply;
            }
            match checked {
                CheckedRequest::Write(write) if self.has_masked() && write.holds_mark() => Err(marked_write()),
                CheckedRequest::Write(write) if self.permit.is_dry_run() => {
                    let mut log = lock(&self.log);
                    log.explain(place, "A dry run sends no write.");
                    let mut planned = write.planned();
                    log.masking.planned(&mut planned);
                    planned.read_rule = write.read_rule().filter(|rule| !log.masking.text(&mut rule.path.clone()));
                    log.planned.push(planned);
                    Ok(write.stand_in())
                }
                CheckedRequest::Write(write) => {
                    let identity = write.identity(&fresh_ids);
                    let mut equal_writes = self.repeats.turn(identity.clone()).await;
                    equal_writes.check(&abandoned)?;
                    let sent = self.write(write, place).await;
                    let log = &mut *lock(&self.log);
                    let line = &log.row.requests[place];
                    equal_writes.ended(id, line, sent.as_ref().ok());
                    log.has_new_status |= line.status.is_some();
                    log.sent.keep(identity, line, sent.as_ref().ok());
                    sent
                }
                CheckedRequest::Read(read) => {
                    if std::mem::take(&mut lock(&self.log).has_new_status) {
                        Box::pin(self.store_row()).await?;
                    }
                    send_read(self.system, self.permit.connection(), read, &mut self.lines(place)).await
                }
            }
        };
        let sent = sent.await;
        self.log_end(place, &sent);
        sent
    }

    /// Sends the call of an MCP server's tool, which is a run's only write.
    pub(super) async fn send_to_server(&self, call: CheckedRequest) -> Result<Reply, Failure> {
        let place = lock(&self.log).begin(call.line())?;
        let sent = match call {
            CheckedRequest::Write(write) if self.permit.is_dry_run() => {
                let mut log = lock(&self.log);
                log.explain(place, "A dry run sends no write.");
                log.planned.push(write.planned());
                Ok(write.stand_in())
            }
            CheckedRequest::Write(write) => Box::pin(self.write(write, place)).await,
            CheckedRequest::Read(read) => {
                send_read(self.system, self.permit.connection(), read, &mut self.lines(place)).await
            }
        };
        self.log_end(place, &sent);
        sent
    }

    /// Makes the last request's outcome unknown, because its reply held no answer.
    pub(super) fn forget_last_status(&self) {
        if let Some(line) = lock(&self.log).row.requests.last_mut() {
            line.status = None;
        }
    }

    /// Notes a pause that the vendor asked for in a reply that is not among the run's.
    pub(super) fn pause_until(&self, until: Timestamp) {
        lock(&self.log).retry_at = Some(until);
    }

    fn log_end(&self, place: usize, sent: &Result<Reply, Failure>) {
        match sent {
            Ok(reply) => lock(&self.log).answered(&self.permit.connection().setup, reply, self.system.now()),
            Err(failure) => lock(&self.log).explain(place, &failure.message),
        }
    }

    fn replay(&self, identity: impl FnOnce() -> Digest, place: usize) -> Option<Result<Reply, Failure>> {
        let mut log = lock(&self.log);
        let reply = log.sent.replay(identity)?;
        log.explain(place, "An earlier run of this call sent it.");
        Some(reply)
    }

    /// Stores the statuses of the writes so far, so that a crash during a later read does not make them unknown.
    async fn store_row(&self) -> Result<(), Failure> {
        let mut tx = self.system.store.begin(self.permit.connection().person_id).await?;
        let row = lock(&self.log).row.clone();
        tx.put_activity(&row).await?;
        Ok(tx.commit().await?)
    }

    async fn write(&self, write: CheckedWrite, place: usize) -> Result<Reply, Failure> {
        let connection = self.permit.connection();
        let access = credential_for(self.system, connection, None).await?;
        let _writing = self.writing.read().await;
        if self.budget.is_out_of_time() {
            return Err(Failure::new(Reason::Timeout, "The tool's time ran out before this write could leave."));
        }
        let write_permit = self.record_write(&write, write.masked_line(&access.mask), place).await?;
        let lines = &mut self.lines(place);
        let sent = self.system.proxy.send_write(write, write_permit, &access.credential, &access.mask, lines).await;
        if sent.as_ref().is_err_and(|failure| failure.reason == Reason::OutcomeUnknown) {
            lock(&self.log).stopped = Some(Stopped::CutOff);
        }
        let reply = sent?;
        // The token is renewed for the next call. This write is never sent again.
        let rejected = Some(access.connection.credential_revision);
        if reply.status == 401 && access.can_renew() && credential_for(self.system, connection, rejected).await.is_ok()
        {
            lock(&self.log).advice = Some(Advice::TokenRenewed);
        } else {
            update_health(self.system, &access, &reply).await;
        }
        Ok(reply)
    }

    /// Commits the run's row before a write leaves, if the agent, its scope, the connection and the yes still stand.
    async fn record_write(
        &self,
        write: &CheckedWrite,
        line: RequestLine,
        place: usize,
    ) -> Result<WritePermit, Failure> {
        let mut tx = self.system.store.begin(self.permit.connection().person_id).await?;
        let write_permit = match self.check_write(&mut tx, write, place).await? {
            Ok(write_permit) => write_permit,
            Err(stopped) => return Err(lock(&self.log).stopped.get_or_insert(stopped).failure()),
        };
        // The line counts as sent from here on, so that the row of a write beside this one has it too.
        let (unsent, row) = {
            let mut log = lock(&self.log);
            (std::mem::replace(&mut log.row.requests[place], line), log.row.clone())
        };
        let commit = async {
            tx.put_activity(&row).await?;
            if let RunOrigin::Client { call_key, .. } = self.origin {
                tx.owe_reply(row.id, call_key, self.system.now()).await?;
            }
            tx.commit().await
        };
        if let Err(error) = commit.await {
            lock(&self.log).row.requests[place] = unsent;
            return Err(error.into());
        }
        Ok(write_permit)
    }

    async fn check_write(
        &self,
        tx: &mut Tx,
        write: &CheckedWrite,
        place: usize,
    ) -> Result<Result<WritePermit, Stopped>, Failure> {
        let connection = self.permit.connection();
        let now = self.system.now();
        let (stopped, is_first) = {
            let log = lock(&self.log);
            (log.stopped.clone(), !log.row.requests.iter().any(RequestLine::is_sent_write))
        };
        if let Some(stopped) = stopped {
            return Ok(Err(stopped));
        }
        let (agent, ask) = match self.origin {
            RunOrigin::Client { admission, call_key } => {
                let agent = tx.read().agent_by_access(&admission.access, now).await?;
                if let Some(agent) = agent.as_ref().filter(|_| is_first)
                    && let Some(owed) = tx.read().owed_reply(agent.id, call_key, now - RESEND_WINDOW).await?
                {
                    return Ok(Err(Stopped::Owed(owed)));
                }
                (agent, None)
            }
            RunOrigin::Approved { ask, activity_id, .. } => {
                let ask = tx.read().ask(connection.person_id, ask).await?.ok_or(Error::NotFound("ask"))?;
                // This fails for a run that was taken for cut off, so two runs of one call never both write.
                let Some(ask) = advance(tx, &ask, CallEvent::Write(activity_id), now).await? else {
                    return Ok(Err(Stopped::Withdrawn));
                };
                (Some(live_agent(tx, ask.person_id, ask.agent_id).await?), Some(ask))
            }
            RunOrigin::Preview { .. } | RunOrigin::Build(_) => (None, None),
        };
        let revision = tx.read().connection(connection.person_id, connection.id).await?.map(|row| row.revision);
        let Some(agent) =
            agent.filter(|agent| agent.scope.covers(connection.id) && revision == Some(connection.revision))
        else {
            return Ok(Err(Stopped::Withdrawn));
        };
        let approvals = tx.read().approvals(agent.id, self.permit.tool().id).await?;
        let check =
            WriteCheck { write: &write.planned(), approvals: &approvals, call: ask.as_ref().and_then(Ask::call), now };
        let mut log = lock(&self.log);
        Ok(self.permit.permit_write(&check, &mut log.allowance).map_err(|refusal| match refusal {
            WriteRefusal::Withdrawn => Stopped::Withdrawn,
            WriteRefusal::BeyondCard => Stopped::BeyondCard,
            WriteRefusal::Graver(effect) => Stopped::Graver(log.graver_request(place, effect)),
        }))
    }

    async fn file_action(&self, action: FileAction, body: Bytes) -> Result<Bytes, Failure> {
        let (files, mut name, mut content_type, is_inline) = match action {
            FileAction::Read(part) => return self.files.as_ref().ok_or_else(no_files)?.read(&part).await,
            FileAction::Keep { files, name, content_type, is_inline } => (files, name, content_type, is_inline),
        };
        let Some(run_files) = self.files.as_ref().filter(|_| !self.permit.is_dry_run()) else {
            return Ok("null".into());
        };
        self.mask(&mut name);
        self.mask(&mut content_type);
        let mask = lock(&self.log).masking.joined();
        match run_files.keep((&body, &files), &name, &content_type, &mask).await {
            Ok(facts) => {
                lock(&self.log).masking.add_file(facts.is_masked);
                Ok(facts.described().to_string().into())
            }
            Err(failure) if is_inline && failure.reason == Reason::TooLarge => {
                let note = format!("A file in the result has no fileId. {failure}");
                let notes = &mut lock(&self.log).notes;
                if !notes.contains(&note) {
                    notes.push(note);
                }
                Ok("null".into())
            }
            Err(failure) => Err(failure),
        }
    }

    fn has_masked(&self) -> bool {
        lock(&self.log).masking.has_masked()
    }

    fn lines(&self, place: usize) -> FetchLines<'_> {
        FetchLines { log: &self.log, budget: &self.budget, files: self.files.as_ref(), place, is_used: false }
    }
}

impl Outlet for RunOutlet<'_> {
    fn fetch(&self, fetch: Fetch) -> BoxFuture<'_, Result<Fetched, Failure>> {
        Box::pin(async move {
            let Reply { status, headers, body, file, url, redirected, .. } = self.send(fetch).await?;
            Ok(Fetched { status, headers, body, file: file.map(|file| (file.id, file.size)), url, redirected })
        })
    }

    fn file(&self, action: FileAction, body: Bytes) -> BoxFuture<'_, Result<Bytes, Failure>> {
        Box::pin(self.file_action(action, body))
    }

    fn is_write(&self, id: u32) -> Option<bool> {
        lock(&self.is_write_by_id).get(&id).copied()
    }

    fn refused(&self, request: RequestLine, why: &Failure) {
        let line = line_as_written(&request.method, Some(&request.host), &request.path);
        let mut log = lock(&self.log);
        if let Ok(place) = log.begin(RequestLine { body_bytes: request.body_bytes, ..line }) {
            log.explain(place, &why.message);
        }
    }

    fn note(&self, note: String) {
        lock(&self.log).notes.push(note);
    }

    fn mask(&self, text: &mut String) {
        lock(&self.log).masking.text(text);
    }

    fn limits(&self) -> &dyn Limits {
        &*self.budget
    }
}

/// The lines of one fetch. Its first request takes the place that was kept for it, and each further one is added.
struct FetchLines<'a> {
    log: &'a Mutex<RunLog>,
    budget: &'a Arc<RunBudget>,
    files: Option<&'a Arc<RunFiles>>,
    place: usize,
    is_used: bool,
}

impl RequestLog for FetchLines<'_> {
    fn leaving(&mut self, line: RequestLine) {
        let lines = &mut lock(self.log).row.requests;
        if std::mem::replace(&mut self.is_used, true) {
            self.place = lines.len();
            lines.push(line);
        } else {
            lines[self.place] = line;
        }
    }

    fn ended(&mut self, end: RequestEnd) {
        let line = &mut lock(self.log).row.requests[self.place];
        match end {
            RequestEnd::Status(status) => line.status = Some(status),
            RequestEnd::NotSent(why) => line.not_sent = Some(why),
            RequestEnd::NoReply => {}
        }
    }

    fn masked(&mut self, mask: &Mask, is_changed: bool) {
        lock(self.log).masking.add(mask, is_changed);
    }

    fn reply_room(&self) -> Option<Arc<dyn ReplyRoom>> {
        Some(self.budget.clone())
    }

    fn transfers(&self) -> Option<Arc<dyn Transfers>> {
        Some(self.files?.clone())
    }
}

fn no_files() -> Failure {
    Failure::new(Reason::NotFound, "Only an agent's run has files.")
}

/// The line of a request that the checks refuse, in the module's own spelling.
fn line_as_written(method: &str, host: Option<&str>, path: &str) -> RequestLine {
    let head = |text: &str| text[..text.floor_char_boundary(2000)].to_owned();
    RequestLine {
        method: head(method),
        host: head(host.unwrap_or_default()),
        path: head(path),
        ..RequestLine::default()
    }
}

/// How long after a write an identical call is taken for its resending, if the reply was lost.
pub(crate) const RESEND_WINDOW: Duration = Duration::from_secs(600);
