//! The activity row of a read that carries the credential in order to get a document.

use graft_domain::{Activity, ActivityKind, DOCUMENT_READ, RequestLine};
use graft_proxy::{Mask, RequestEnd, RequestLog};

use crate::services::publish::approval::BuildApproval;

/// The row is stored when this is dropped, so that a read which is abandoned has one too.
pub(super) struct DocumentLog<'a> {
    approval: &'a BuildApproval,
    requests: Vec<RequestLine>,
}

impl<'a> DocumentLog<'a> {
    pub(super) fn new(approval: &'a BuildApproval) -> Self {
        Self { approval, requests: Vec::new() }
    }
}

impl RequestLog for DocumentLog<'_> {
    fn leaving(&mut self, line: RequestLine) {
        self.requests.push(line);
    }

    fn ended(&mut self, end: RequestEnd) {
        let Some(line) = self.requests.last_mut() else { return };
        match end {
            RequestEnd::Status(status) => line.status = Some(status),
            RequestEnd::NotSent(why) => line.not_sent = Some(why),
            RequestEnd::NoReply => {}
        }
    }

    fn masked(&mut self, _: &Mask, _: bool) {}
}

impl Drop for DocumentLog<'_> {
    fn drop(&mut self) {
        if self.requests.is_empty() {
            return;
        }
        let system = &self.approval.system;
        let connection = self.approval.connection();
        let row = Activity {
            agent_id: self.approval.agent(),
            connection_id: Some(connection.id),
            tool: Some(NAME.to_owned()),
            requests: std::mem::take(&mut self.requests),
            ..Activity::new(connection.person_id, ActivityKind::Run, DOCUMENT_READ, system.now())
        };
        system.store.queue_activity(row, None);
    }
}

/// Every run's row names what ran. No tool can have this name, since it has no vendor.
const NAME: &str = "api_document";
