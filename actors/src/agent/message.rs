//! What an agent actor is asked, and what it replies.

use std::sync::Arc;

use graft_domain::rule::{DecisionInputs, OwnersNo, Permit};
use graft_domain::{Agent, Ask, AskId, Cards, ConnectionId, Digest, Preview, Scope, Tool, ToolId};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::limits::AgentLimits;
use crate::ask::rows::NewAsk;
use crate::supervisor::Reply;

pub(crate) enum AgentMessage {
    Limits(Reply<Arc<AgentLimits>>),
    /// Finds the rows that a call is decided on.
    Resolve(Target, Reply<Arc<DecisionInputs>>),
    /// Passes the rule where that spends an answer or opens an ask.
    Decide(Decision, Reply<Decided>),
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
    pub(crate) input_digest: Digest,
    /// The ask whose stored input this call runs, which happens once.
    pub(crate) claim: Option<AskId>,
    /// With the revision of the connection that it was made against.
    pub(crate) preview: Option<(u32, Preview)>,
    pub(crate) cancelled: CancellationToken,
}

pub(crate) enum Decided {
    Run(Permit),
    Refuse(OwnersNo),
    Wait(Box<Ask>),
    /// An ask must be opened, and its card needs the dry run.
    NeedsPreview,
    /// The tool changed since the input was validated, or the client has gone.
    Again,
}

pub(crate) enum Raised {
    Open(Box<Ask>),
    /// The question was answered, or its facts changed, since the caller looked.
    Again,
}

#[derive(Clone, Debug)]
pub enum AgentChange {
    Rename(String),
    Cards(Cards),
    Scope(Scope),
    BuildApproval {
        connection: ConnectionId,
        granted: bool,
    },
    /// Takes back every yes and no for the tool, so that it asks again.
    Withdraw(ToolId),
    /// A standing yes for the tool's current version, before any call asks.
    YesAhead {
        tool: ToolId,
        /// The tool's default connection if absent.
        connection: Option<ConnectionId>,
        /// The version that the owner was shown. If the tool has changed since, the yes is refused.
        digest: Option<Digest>,
        channel: String,
    },
    AskEveryTime {
        tool: ToolId,
        on: bool,
    },
    Promote(ToolId),
    Demote(ToolId),
    /// Made by `rotate_token`.
    Token(Digest),
    /// Ends its token and closes its asks, for good.
    Revoke,
}
