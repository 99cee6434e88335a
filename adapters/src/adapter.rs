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

    /// This says whether the channel is offered each ask once, or once for each waiting call.
    const OFFERS: Offers = Offers::EachAsk;

    /// Whether this ask is for the channel. No other is offered to it, or can be answered through it.
    ///
    /// One Graft serves many people: check `person_id` or `agent_id`.
    fn applies(&self, ask: &Ask) -> bool;

    /// Puts an open ask before its person, and returns without waiting for the answer.
    fn offer(&self, offer: Offer) -> impl Future<Output = Result<(), ChannelError>> + Send;

    /// Tells the channel that an ask is no longer open. Its `state` says why. The ask may never have been offered.
    fn settled(&self, ask: Arc<Ask>) -> impl Future<Output = Result<(), ChannelError>> + Send;

    /// Passes the channel's answers to the [`Desk`] for as long as Graft runs. It is started again if it fails.
    fn listen(&self, _desk: Desk) -> impl Future<Output = Result<(), ChannelError>> + Send {
        async { Ok(()) }
    }

    /// Returns the open asks to offer at the start, and after notices were lost between nodes.
    fn catch_up(&self, desk: &Desk) -> impl Future<Output = Result<Vec<Ask>, ChannelError>> + Send {
        async { Ok(desk.open_asks().await?) }
    }

    /// Returns how long this call should wait instead of the usual time, if the channel will ask the person through the
    /// call's own client. It must return at once.
    fn holds(&self, _ask: &Ask, _call: &WaitingCall) -> Option<Duration> {
        None
    }

    /// Returns the person's yes or no, if this reply to one of the channel's cards is one. Graft then records it.
    fn judge_reply(&self, _reply: &ClientReply) -> Option<bool> {
        None
    }

    /// Words the message that goes with the link when a call returns unanswered. The first channel's `Some` is used.
    fn word_link(&self, _link: &Link) -> Option<String> {
        None
    }

    /// Tells the channel that an open ask now shows why a sign-in at the vendor failed.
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
    /// The adapter is offered an ask once, when it opens.
    EachAsk,
    /// The adapter is offered an ask once for each call that waits on it. This suits a channel that runs through the
    /// agent's own harness.
    EachCall,
}

/// Why a channel could not do its part. It goes to the log, so it must hold no secret.
pub type ChannelError = Box<dyn std::error::Error + Send + Sync>;
