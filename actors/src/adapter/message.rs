//! The messages between ask actors and adapter actors.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use graft_domain::{Agent, Ask, AskId, Connection, ConnectionId, PersonId, ScriptId};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::supervisor::Reply;

pub(crate) enum AdapterMessage {
    Notice(Notice),
    /// Asks for the words that go with a link. An adapter that has none drops the sender.
    WordLink(Arc<Link>, mpsc::Sender<String>),
    /// Carries a client's reply to a card. The sender is told, or dropped, once any answer in it has been stored.
    ClientReply(ClientReply, Reply<()>),
}

/// What every adapter is told. After a failure somewhere, any of these may come twice.
#[derive(Clone)]
pub enum Notice {
    /// The adapter has just started, or notices were lost. Asks that are open already will not be offered again:
    /// read them from the store.
    CatchUp,
    Offer(OfferedAsk),
    /// An open ask shows something new: why a sign-in at the vendor failed.
    Changed(Arc<Ask>),
    Settled(Settled),
    /// A connection's grant was refused, and only its owner can renew it.
    NeedsReconnect(Arc<Connection>),
}

/// An open ask. It is offered once without a call, and once more for each call that waits on it.
#[derive(Clone)]
pub struct OfferedAsk {
    pub ask: Arc<Ask>,
    pub call: Option<WaitingCall>,
}

/// An ask that is no longer open. Its state says why.
#[derive(Clone)]
pub struct Settled {
    pub ask: Arc<Ask>,
}

/// A person's yes or no.
#[derive(Clone, Debug)]
pub struct Answer {
    pub person: PersonId,
    pub ask: AskId,
    /// The answer came on the channel of this name, which the card and the activity show.
    pub channel: String,
    pub allow: bool,
    /// The agent is shown this note if the answer is a no.
    pub note: Option<String>,
}

/// The open calls of one script, oldest first.
#[derive(Debug)]
pub struct ScriptCalls {
    pub id: ScriptId,
    pub asks: Vec<Ask>,
    /// This is their card's page in the console.
    pub url: String,
}

/// A call that waits for an answer.
#[derive(Clone)]
pub struct WaitingCall {
    pub agent: Arc<Agent>,
    /// This channel keeps the call waiting while it asks the person through the call's own client.
    pub held_by: Option<&'static str>,
    /// If the waiting call is a script, one card must show all of these calls.
    pub script: Option<Arc<ScriptCalls>>,
    pub(crate) handle: Arc<dyn ReplyHandle>,
    pub(crate) ended: CancellationToken,
}

impl WaitingCall {
    /// Returns the handle that the call came with, if it is a `T`.
    pub fn handle<T: ReplyHandle>(&self) -> Option<Arc<T>> {
        (Arc::clone(&self.handle) as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Ends the wait now. The ask stays open, and the call returns its link.
    pub fn end(&self) {
        self.ended.cancel();
    }

    /// Whether the call has stopped waiting, for any reason.
    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }
}

/// A way to send messages to a waiting call's client. Only the `adapters` crate knows the concrete type.
pub trait ReplyHandle: Any + Send + Sync {
    /// Returns how long from now the call waits on this ask, if its client needs a wait other than the usual one.
    fn patience(&self, _ask: &Ask) -> Option<Duration> {
        None
    }

    /// Whether the client has said that it gives the call up, and did not just lose its connection.
    fn was_cancelled_by_client(&self) -> bool {
        false
    }

    /// Notes the account that the call goes to, which its result must name. The first note stands.
    fn name_account(&self, _connection: ConnectionId, _display_name: &str) {}
}

/// `()` is the handle of a call whose client can be sent nothing but the call's result.
impl ReplyHandle for () {}

/// The link that a call returns when its wait has ended without an answer.
#[derive(Debug)]
pub struct Link {
    pub ask: Arc<Ask>,
    pub url: String,
    /// If the link is a script's, it stands for all of these calls.
    pub script: Option<Arc<ScriptCalls>>,
}

/// What an agent's client replied to a card. The channel that showed the card judges whether it is a person's answer.
#[derive(Clone, Debug)]
pub struct ClientReply {
    pub agent: Arc<Agent>,
    pub ask: Arc<Ask>,
    /// If the card was a script's, these are its other calls that are still open.
    pub also: Vec<Ask>,
    /// This is the client's result, unchanged.
    pub result: Value,
    /// This much time passed between sending the card and getting the reply.
    pub after: Duration,
    /// The reply came together with a new try of the call.
    pub with_call: bool,
}
