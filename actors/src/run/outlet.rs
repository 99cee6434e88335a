//! A run's way out: each fetch is checked, recorded, given its credential and sent.

use std::sync::{Mutex, PoisonError};

use futures_util::future::BoxFuture;
use graft_domain::rule::{Permit, WritePermit};
use graft_domain::{
    Activity, ActivityKind, Connection, Digest, Failure, PlannedWrite, Reason, RequestLine, Timestamp, is_write,
};
use graft_proxy::{CheckedRequest, CheckedWrite, Reach, Reply, Request};
use graft_storage::run_key;
use graft_toolbox::sandbox::{Fetch, Fetched, Outlet};
use serde_json::Value;

use crate::agent::lookup::live_agent;
use crate::connection::access::{credential_for, report_status, send_read};
use crate::supervisor::lock;
use crate::system::System;

pub(super) struct RunOutlet<'a> {
    system: &'a System,
    permit: &'a Permit,
    reach: Reach,
    input: &'a Value,
    log: Mutex<Log>,
}

/// What a run has done so far.
pub(super) struct Log {
    /// Until the run ends its outcome is unknown, which is what the row must say if the process dies.
    pub(super) row: Activity,
    pub(super) planned: Vec<PlannedWrite>,
    /// The places in `row.requests` of writes that left and have no reply.
    unanswered: Vec<usize>,
    /// A write's reply is lost for good. An SDK would now send it again.
    cut_off: bool,
    advice: Option<Advice>,
}

enum Advice {
    CredentialRejected(u16),
    TokenRenewed,
    ForeignRedirect(String),
}

impl<'a> RunOutlet<'a> {
    pub(super) fn new(
        system: &'a System,
        permit: &'a Permit,
        proxy_key: String,
        input: &'a Value,
        now: Timestamp,
    ) -> Self {
        let tool = permit.tool();
        let connection = permit.connection();
        let row = Activity {
            agent_id: permit.agent(),
            connection_id: Some(connection.id),
            tool: Some(tool.wire_name()),
            version: Some(tool.current.number).filter(|number| *number > 0),
            ask_id: permit.yes().and_then(|yes| yes.ask_id),
            approval: permit.yes().cloned(),
            dry_run: permit.is_dry_run(),
            ..Activity::new(connection.person_id, ActivityKind::Run, Reason::OutcomeUnknown.to_string(), now)
        };

        let log = Log { row, planned: Vec::new(), unanswered: Vec::new(), cut_off: false, advice: None };
        Self { system, permit, reach: Reach::of_run(permit, proxy_key), input, log: log.into() }
    }

    pub(super) fn into_log(self) -> Log {
        self.log.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    async fn pass(&self, Fetch { method, host, path, headers, body }: Fetch) -> Result<Reply, Failure> {
        let request = self.reach.check(Request { method, host, path, headers, body })?;
        let place = lock(&self.log).begin(&request)?;
        let reply = match request {
            CheckedRequest::Write(write) if self.permit.is_dry_run() => {
                let (planned, reply) = write.stand_in();
                lock(&self.log).planned.push(planned);
                return Ok(reply);
            }
            CheckedRequest::Write(write) => self.write(write, place).await?,
            CheckedRequest::Read(read) => send_read(self.system, self.permit.connection(), read).await?,
        };
        lock(&self.log).answered(place, &reply);
        Ok(reply)
    }

    async fn write(&self, request: CheckedWrite, place: usize) -> Result<Reply, Failure> {
        let access = credential_for(self.system, self.permit.connection(), None).await?;
        let write_permit = self.record_write().await?;
        lock(&self.log).unanswered.push(place);
        let sent = self.system.proxy.send_write(request, write_permit, &access.credential).await;
        lock(&self.log).write_ended(place, &sent);
        let reply = sent?;
        // The token is renewed for the next call. This write is never sent again.
        let rejected = Some(access.connection.credential_revision);
        if reply.status == 401
            && access.can_renew()
            && credential_for(self.system, self.permit.connection(), rejected).await.is_ok()
        {
            lock(&self.log).advice = Some(Advice::TokenRenewed);
        } else {
            report_status(self.system, &access.connection, reply.status).await;
        }
        Ok(reply)
    }

    /// Commits the run's row before a write leaves, if the agent, its scope, the connection and the yes still stand.
    async fn record_write(&self) -> Result<WritePermit, Failure> {
        let tool = self.permit.tool();
        let connection = self.permit.connection();
        let withdrawn = || {
            Failure::new(
                Reason::ApprovalWithdrawn,
                "The approval for this run no longer stands, so its write was not sent.",
            )
        };
        let mut tx = self.system.store.begin(connection.person_id).await?;
        let agent = live_agent(&mut tx, connection.person_id, self.permit.agent().ok_or_else(withdrawn)?).await?;
        let revision = tx.read().connection(connection.person_id, connection.id).await?.map(|row| row.revision);
        let approvals = tx.read().approvals(agent.id, tool.id).await?;
        let reachable = agent.scope.covers(connection.id) && revision == Some(connection.revision);
        let write_permit = self.permit.permit_write(&approvals).filter(|_| reachable).ok_or_else(withdrawn)?;
        let row = lock(&self.log).row.clone();
        tx.put_activity(&row).await?;
        // An ask that stored this input must not run it a second time.
        tx.spend_asks(agent.id, &run_key(tool.id, Some(connection.id), &Digest::of_json(self.input))).await?;
        tx.commit().await?;
        Ok(write_permit)
    }
}

impl Outlet for RunOutlet<'_> {
    fn fetch(&self, fetch: Fetch) -> BoxFuture<'_, Result<Fetched, Failure>> {
        Box::pin(async move {
            let Reply { status, headers, body, url, .. } = self.pass(fetch).await?;
            Ok(Fetched { status, headers, body, url })
        })
    }
}

impl Log {
    /// Adds a request's line, and gives its place.
    fn begin(&mut self, request: &CheckedRequest) -> Result<usize, Failure> {
        if self.row.requests.len() >= REQUESTS {
            return Err(Failure::new(
                Reason::RateLimited,
                format!("A run may make {REQUESTS} vendor requests, and this one has."),
            ));
        }
        if self.cut_off && matches!(request, CheckedRequest::Write(_)) {
            return Err(Failure::new(
                Reason::OutcomeUnknown,
                "An earlier write was cut off, so this run sends no more.",
            ));
        }
        self.row.requests.push(request.line());
        Ok(self.row.requests.len() - 1)
    }

    fn write_ended(&mut self, place: usize, sent: &Result<Reply, Failure>) {
        match sent {
            Err(failure) if failure.reason == Reason::OutcomeUnknown => self.cut_off = true,
            _ => self.unanswered.retain(|other| *other != place),
        }
        if let (Some(line), Ok(reply)) = (self.row.requests.get_mut(place), sent) {
            line.status = Some(reply.status);
        }
    }

    fn answered(&mut self, place: usize, reply: &Reply) {
        if let Some(line) = self.row.requests.get_mut(place) {
            line.status = Some(reply.status);
        }
        let advice = reply.foreign_redirect.clone().map(Advice::ForeignRedirect);
        let advice = advice.or_else(|| reply.rejects_credential().then_some(Advice::CredentialRejected(reply.status)));
        self.advice = self.advice.take().or(advice);
    }

    pub(super) fn unanswered_write(&self) -> Option<&RequestLine> {
        self.row.requests.get(*self.unanswered.first()?)
    }

    pub(super) fn accepted_writes(&self) -> impl Iterator<Item = &RequestLine> {
        self.row.requests.iter().filter(|line| is_write(&line.method) && line.status.is_some_and(|status| status < 400))
    }

    /// What the agent can do about the vendor's replies.
    pub(super) fn note(&self, connection: &Connection) -> Option<String> {
        Some(match self.advice.as_ref()? {
            Advice::CredentialRejected(status) => format!(
                "The vendor answered {status}. If the credential is wrong or lacks a right, request_credential with \
                 connectionId {} asks the owner for a new one.",
                connection.id
            ),
            Advice::TokenRenewed => {
                "The vendor answered a write with 401. The token has been renewed but the write was not \
                                     repeated: call again, and if it happens again use request_credential."
                    .to_owned()
            }
            Advice::ForeignRedirect(host) => {
                format!("The vendor redirected to {host}, a host that this connection lacks.")
            }
        })
    }
}

const REQUESTS: usize = 200;
