//! Asks, as the API shows them.

use graft_domain::{
    AgentId, AskId, AskState, Author, ConnectionId, Digest, Label, Methods, PersonId, Setup, Timestamp, ToolId,
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::convert::{each, optional, view};

view! {
    /// A durable question from an agent to the person who owns it, with the facts that it shows.
    struct Ask from graft_domain::Ask {
        id: AskId,
        person_id: PersonId,
        agent_id: AgentId,
        agent_name: String,
        /// Absent for a `connect` ask until it is approved.
        connection_id: Option<ConnectionId>,
        connection_revision: u32,
        /// The connection as it stood when asked; for a `connect` ask, the proposal.
        connection: Setup,
        #[serde(flatten)]
        question: Question,
        /// Identical calls have the same key, and share one open ask.
        key: Digest,
        state: AskState,
        asked_at: Timestamp,
        expires_at: Timestamp,
        settlement: Option<Settlement> = optional,
        /// Why the last sign-in at the vendor did not settle it.
        last_attempt: Option<String>,
    }
}

/// The kind of an ask, with the facts of that kind.
#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Question {
    Run(Box<RunFacts>),
    Acquire {
        /// The agent's words.
        goal: String,
    },
    #[serde(rename_all = "camelCase")]
    Connect {
        /// The Pipedream app that covers the proposal, if one does.
        pipedream_app: Option<String>,
        /// It was answered with a connection that existed, so none was made.
        reused: bool,
    },
    #[serde(rename_all = "camelCase")]
    Widen {
        added_hosts: Vec<String>,
    },
    #[serde(rename_all = "camelCase")]
    Credential {
        /// What the vendor said, in the agent's words.
        reason: Option<String>,
        added_scopes: Vec<String>,
    },
    Scope,
    Replace(Box<Replacement>),
}

impl From<graft_domain::Question> for Question {
    fn from(question: graft_domain::Question) -> Self {
        use graft_domain::Question as Record;
        match question {
            Record::Run(facts) => Self::Run(Box::new((*facts).into())),
            Record::Acquire { goal } => Self::Acquire { goal },
            Record::Connect { pipedream_app, reused } => Self::Connect { pipedream_app, reused },
            Record::Widen { added_hosts } => Self::Widen { added_hosts },
            Record::Credential { reason, added_scopes } => Self::Credential { reason, added_scopes },
            Record::Scope => Self::Scope,
            Record::Replace(facts) => Self::Replace(Box::new((*facts).into())),
        }
    }
}

view! {
    /// New code for a tool, on whose current code other agents have a yes.
    struct Replacement from graft_domain::Replacement {
        tool_id: ToolId,
        /// The wire name.
        tool: String,
        /// The version that would be replaced.
        version: u32,
        current_digest: Digest,
        current_label: Label,
        /// The new code's digest. A yes lets the agent publish exactly this, once.
        digest: Digest,
        /// The new description.
        description: String,
        author: Author,
        /// The names of the other agents that have a yes.
        approved_for: Vec<String>,
    }
}

view! {
    struct RunFacts from graft_domain::RunFacts {
        tool_id: ToolId,
        /// The wire name.
        tool: String,
        version: u32,
        digest: Digest,
        methods: Methods,
        description: String,
        /// Who wrote the description: the agent's model, the owner, or the vendor's API document.
        author: Author,
        /// The input of its one call.
        input: Value,
        /// Whether an answer is for this call alone.
        ask_every_time: bool,
        last_approved_version: Option<u32>,
        preview: Preview,
        /// Why it asks although the owner has answered before: the limit of a yes that it passed, say.
        asks_because: Option<String>,
        /// The script that made the call. A script's calls share a card, and `also` may name any of them.
        script: Option<graft_domain::ScriptId>,
    }
}

view! {
    /// What the call would send, from a dry run. No model sees it.
    struct Preview from graft_domain::Preview {
        /// The writes in their order. A long list is cut, but it keeps every delete.
        writes: Vec<PlannedWrite> = each,
        /// How many writes the dry run made in all.
        write_count: usize,
        /// If true, a yes to this ask allows no more writes and no other deletes. If false, the call may send more.
        complete: bool,
        /// What went wrong in the dry run.
        failure: Option<String>,
        /// The stored files that the call's input names.
        files: Vec<StoredFile> = each,
    }
}

view! {
    /// A file that is stored for an agent. Its bytes never change.
    struct StoredFile from graft_domain::FileFacts {
        id: graft_domain::FileId,
        /// Empty if nobody named it.
        name: String,
        content_type: String,
        size: u64,
        /// In hex.
        sha256: String,
    }
}

view! {
    /// A write that a dry run stopped.
    struct PlannedWrite from graft_domain::PlannedWrite {
        method: String,
        effect: Option<graft_domain::Effect>,
        /// Without the credential.
        url: String,
        content_type: Option<String>,
        /// The start of the body; absent when it is empty or not text.
        body: Option<String>,
        /// The whole body's size.
        body_bytes: usize,
        /// The rule that an answer with `onlyReads` would add.
        read_rule: Option<graft_domain::EffectRule>,
    }
}

view! {
    /// How an ask ended.
    struct Settlement from graft_domain::Settlement {
        at: Timestamp,
        /// Where it was answered; absent when it expired or was closed.
        channel: Option<String>,
        /// The person's note on a decline, or why the ask was closed.
        note: Option<String>,
        /// The answer was only for the calls shown.
        one_call: bool,
        /// A client was waiting on the node that took the answer. An approved call runs whether or not one was.
        call_waiting: bool,
    }
}
