//! What a channel implements.

use std::sync::Arc;
use std::time::Duration;

use graft_actors::{ClientReply, Link, WaitingCall};
use graft_domain::{Ask, Connection};

use crate::desk::Desk;
use crate::offer::Offer;

/// A channel between asks and people.
///
/// Graft calls the methods in tasks of their own: one at a time for an ask, and side by side for different asks. A call
/// that fails, panics or takes over 30 s is tried again, up to 8 times in about 4 minutes. An ask is offered again
/// after a restart, and on every node, so a channel that must show it only once remembers its id.
pub trait Adapter: Send + Sync + 'static {
    /// The channel's name, as cards and the activity show it.
    const NAME: &'static str;

    /// When it is offered an ask.
    const OFFERS: Offers = Offers::EachAsk;

    /// Whether this ask is for the channel. No other is offered to it, or can be answered through it.
    ///
    /// One Graft serves many people: check `person_id` or `agent_id`.
    fn applies(&self, ask: &Ask) -> bool;

    /// Puts an open ask before its person, and returns without waiting for the answer.
    fn offer(&self, offer: Offer) -> impl Future<Output = Result<(), ChannelError>> + Send;

    /// The ask is no longer open, here or anywhere: its `state` says why. It may be one that was never offered.
    fn settled(&self, ask: Arc<Ask>) -> impl Future<Output = Result<(), ChannelError>> + Send;

    /// Takes answers from the channel to the desk for as long as Graft runs. It is started again if it fails.
    fn listen(&self, _desk: Desk) -> impl Future<Output = Result<(), ChannelError>> + Send {
        async { Ok(()) }
    }

    /// The open asks to offer at the start, and after notices were lost between nodes.
    fn catch_up(&self, desk: &Desk) -> impl Future<Output = Result<Vec<Ask>, ChannelError>> + Send {
        async { Ok(desk.open_asks().await?) }
    }

    /// For a channel that takes the answer through the waiting call's own client: how long it holds this call, in place
    /// of the usual wait. It must return at once.
    fn holds(&self, _ask: &Ask, _call: &WaitingCall) -> Option<Duration> {
        None
    }

    /// The person's yes or no, if this reply to one of the channel's cards is one. Graft then records it.
    fn judge_reply(&self, _reply: &ClientReply) -> Option<bool> {
        None
    }

    /// The words that go with the link when a call returns unanswered. The first channel that has some is heard.
    fn word_link(&self, _link: &Link) -> Option<String> {
        None
    }

    /// An open ask shows something new: why a sign-in at the vendor failed.
    fn changed(&self, _ask: Arc<Ask>) -> impl Future<Output = Result<(), ChannelError>> + Send {
        async { Ok(()) }
    }

    /// A connection has stopped working until its owner reconnects it. It may be anyone's: check `person_id`.
    fn needs_reconnect(&self, _connection: Arc<Connection>) -> impl Future<Output = Result<(), ChannelError>> + Send {
        async { Ok(()) }
    }
}

/// When an adapter is offered an ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offers {
    /// Once, when it opens.
    EachAsk,
    /// For each call that waits on it. This is for a channel that runs through the agent's own harness.
    EachCall,
}

/// Why a channel could not do its part. It goes to the log, so it must hold no secret.
pub type ChannelError = Box<dyn std::error::Error + Send + Sync>;
