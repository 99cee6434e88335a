//! What an agent actor is asked, and what it replies.

use std::sync::Arc;

use graft_domain::rule::{DecisionInputs, Permit};
use graft_domain::{
    Agent, AgentAccess, Ask, Cards, ConnectionId, Digest, Effect, Preview, Scope, StandingNo, Timestamp, Tool, ToolId,
    YesLimits,
};
use graft_storage::OwedReply;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::in_flight::{Admission, CallsInFlight};
use crate::ask::rows::NewAsk;
use crate::run::outcome::StoppedRun;
use crate::supervisor::Reply;

pub(crate) enum AgentMessage {
    /// Admits the calls of a token or an OAuth grant, unless it is no longer the agent's.
    Admit(AgentAccess, Reply<Option<Arc<Admission>>>),
    InFlight(Reply<Arc<CallsInFlight>>),
    /// The agent's row may have changed.
    Read,
    /// Finds the rows that a call is decided on.
    Resolve(Target, Reply<Arc<Resolved>>),
    /// Decides a call in a transaction, because it may spend a yes, repeat an earlier call or open an ask.
    Decide(Box<Decision>, Reply<Decided>),
    /// Opens or joins an ask of any kind but `run`.
    Raise(Box<NewAsk>, Reply<Raised>),
    Change(AgentChange, Reply<Agent>),
    WorkingSet(Reply<Vec<Tool>>),
    Sweep,
}

/// A tool as a call names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub(crate) wire_name: String,
    pub(crate) connection: Option<ConnectionId>,
}

/// A call whose input is valid for the version with this digest.
#[derive(Clone)]
pub(crate) struct Decision {
    pub(crate) target: Target,
    pub(crate) digest: Digest,
    pub(crate) input: Arc<Value>,
    pub(crate) input_as_read: Arc<Value>,
    pub(crate) call_key: Digest,
    /// This is the dry run's preview, with the revision of the connection that it was made against.
    pub(crate) preview: Option<(u32, Preview)>,
    /// The call has begun once, and was stopped before a graver request than it was allowed.
    pub(crate) stopped_run: Option<StoppedRun>,
    pub(crate) cancelled: CancellationToken,
    /// A script makes the call, and opens its asks together when it ends.
    pub(crate) is_in_script: bool,
}

/// The rows that a call is decided on.
pub(crate) struct Resolved {
    pub(crate) inputs: DecisionInputs,
    /// Earlier calls of the tool may affect this one, so it must be decided in a transaction.
    pub(crate) has_pending_calls: bool,
    /// The agent could take the call's account for another, so the result names it.
    pub(crate) names_account: bool,
}

pub(crate) enum Decided {
    Run(Permit),
    Refuse(StandingNo),
    /// The request must watch this ask's call. `is_repeat` means that an earlier, identical call opened the ask.
    Watch {
        ask: Box<Ask>,
        is_repeat: bool,
    },
    /// An identical call has sent a write, and its reply may never have reached the client.
    Owed(OwedReply),
    /// The agent must first be told of this earlier call of the tool. It has not heard of `more` others either.
    Announce {
        earlier: Box<Ask>,
        more: usize,
    },
    /// A script's call must ask. This ask is not stored yet.
    Unopened(Box<Ask>),
    /// An ask must be opened, and its card needs the dry run.
    NeedsPreview,
    /// The caller must start again: the tool changed since the input was validated, or the client has gone.
    Again,
}

pub(crate) enum Raised {
    Open(Box<Ask>),
    /// The caller must start again: the question was answered, or its facts changed, since the caller looked.
    Again,
}

#[derive(Clone, Debug)]
pub enum AgentChange {
    Rename(String),
    Cards(Cards),
    /// Sets the most characters in a result. `None` leaves it to the harness.
    ResultCap(Option<usize>),
    Scope(Scope),
    BuildApproval {
        connection: ConnectionId,
        granted: bool,
    },
    /// Takes back every yes and no for the tool, so that it asks again, and stops its approved calls.
    Withdraw(ToolId),
    /// Takes back the one yes with this id.
    WithdrawYes {
        tool: ToolId,
        yes: String,
    },
    /// Gives a standing yes for the tool's current version, before any call asks.
    YesAhead {
        tool: ToolId,
        /// If this is absent, the yes is for the connection that a call goes to if it names none.
        connection: Option<ConnectionId>,
        /// The version that the owner was shown. If the tool has changed since, the yes is refused.
        digest: Option<Digest>,
        /// The yes covers this effect too, if it is graver than the tool's label.
        effect: Option<Effect>,
        limits: YesLimits,
        channel: String,
    },
    /// Gives a standing no, before any call asks. It refuses reads too.
    NoAhead {
        tool: ToolId,
        note: Option<String>,
        until: Option<Timestamp>,
        channel: String,
    },
    AskEveryTime {
        tool: ToolId,
        on: bool,
    },
    Promote(ToolId),
    Demote(ToolId),
    /// Replaces the digest of the agent's token. `rotate_token` sends this.
    Token(Digest),
    /// Ends the agent's token and closes its asks, for good.
    Revoke,
    /// Revokes the agent and deletes it. `delete_agent` sends this.
    Delete,
}
