//! Lets a call that was stopped run again from its start, without sending its earlier writes a second time.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use graft_domain::{Digest, Failure, KeptReply, Reason, RequestLine, SentWrite};
use graft_proxy::Reply;

/// The writes of all of one call's runs.
#[derive(Default)]
pub(crate) struct SentWrites {
    /// Those of earlier runs that this run has not come to yet.
    ahead: Vec<SentWrite>,
    /// Those that this run has sent, or has come to.
    passed: Vec<SentWrite>,
    /// How many writes of this run got an earlier run's reply.
    pub(crate) replayed: usize,
}

impl SentWrites {
    pub(super) fn after(earlier: &[SentWrite]) -> Self {
        Self { ahead: earlier.to_vec(), ..Self::default() }
    }

    /// Gives the reply that this write got in an earlier run, if one sent it.
    pub(super) fn replay(&mut self, identity: impl FnOnce() -> Digest) -> Option<Result<Reply, Failure>> {
        let identity = (!self.ahead.is_empty()).then(identity)?;
        let write = self.ahead.remove(self.ahead.iter().position(|write| write.identity == identity)?);
        let reply = match write.reply.clone() {
            Some(KeptReply { status, headers, base64, url }) => BASE64_STANDARD
                .decode(base64)
                .map(|body| Reply { status, headers, body: body.into(), url, ..Reply::default() })
                .map_err(Failure::internal),
            None => Err(Failure::new(Reason::AlreadyRan, NOT_KEPT)),
        };
        self.passed.push(write);
        self.replayed += 1;
        Some(reply)
    }

    /// Keeps a write that took effect, or may have. One that the vendor turned down may be sent again.
    pub(super) fn keep(&mut self, identity: Digest, line: &RequestLine, reply: Option<&Reply>) {
        if !line.is_sent_write() || (line.is_refused_write() && line.status < Some(500)) {
            return;
        }
        let kept: usize = self.passed.iter().flat_map(|write| &write.reply).map(|reply| reply.base64.len()).sum();
        let reply = reply.filter(|reply| reply.file.is_none() && kept + reply.body.len() <= KEPT_BYTES).map(|reply| {
            KeptReply {
                status: reply.status,
                headers: reply.headers.clone(),
                base64: BASE64_STANDARD.encode(&reply.body),
                url: reply.url.clone(),
            }
        });
        self.passed.push(SentWrite { identity, line: RequestLine { body: None, ..line.clone() }, reply });
    }

    pub(crate) fn all(&self) -> Vec<SentWrite> {
        [&self.passed[..], &self.ahead].concat()
    }

    /// Tells the agent of the writes that are not among this run's requests.
    pub(super) fn note(&self) -> Option<String> {
        let count = self.replayed + self.ahead.len();
        (count > 0).then(|| format!("Before it asked again, this call had sent {}.", count_of_writes(count)))
    }
}

pub(crate) fn count_of_writes(count: usize) -> String {
    format!("{count} {}", if count == 1 { "write" } else { "writes" })
}

const KEPT_BYTES: usize = 1 << 20;
const NOT_KEPT: &str = "An earlier run of this call sent this write, so it was not sent again. Its reply was not kept.";
