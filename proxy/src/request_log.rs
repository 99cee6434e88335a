//! How a sender learns what really went to the vendor.

use std::sync::Arc;

use graft_domain::{Failure, RequestLine};

use crate::mask::Mask;
use crate::reply_body::ReplyRoom;
use crate::transfer::Transfers;

/// Is told of each request that one send makes: the first, each hop of a redirect, and a read's second try.
///
/// A send can be dropped at any moment, so each is reported as it happens.
pub trait RequestLog: Send {
    /// A request is about to leave.
    fn leaving(&mut self, line: RequestLine);

    /// How the request that left last has ended.
    fn ended(&mut self, end: RequestEnd);

    /// A reply has passed through this mask, which may have changed it.
    fn masked(&mut self, mask: &Mask, is_changed: bool);

    /// Where the memory for the replies comes from, if it is counted.
    fn reply_room(&self) -> Option<Arc<dyn ReplyRoom>> {
        None
    }

    /// Where a reply that is a file goes. Without that, every reply is read into memory.
    fn transfers(&self) -> Option<Arc<dyn Transfers>> {
        None
    }
}

/// For a sender that keeps no log.
impl RequestLog for () {
    fn leaving(&mut self, _: RequestLine) {}

    fn ended(&mut self, _: RequestEnd) {}

    fn masked(&mut self, _: &Mask, _: bool) {}
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RequestEnd {
    Status(u16),
    /// It left, or may have, and no reply came.
    NoReply,
    /// It never left, for this reason.
    NotSent(String),
}

/// A failed request, with how far it came.
pub(crate) struct SendError {
    pub(crate) failure: Failure,
    pub(crate) end: RequestEnd,
}

/// A failure that comes from no exchange stopped its request before it left.
impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        Self { end: RequestEnd::NotSent(failure.message.clone()), failure }
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        error.failure
    }
}
