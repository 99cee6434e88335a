//! Acquire jobs and their transcripts, as the API shows them.

use graft_domain::{AgentId, ConnectionId, JobId, JobState, PersonId, StepKind, Timestamp};

use super::convert::view;

view! {
    /// One `acquire`: Graft's model writing a tool for an agent.
    struct Job from graft_domain::Job {
        id: JobId,
        person_id: PersonId,
        agent_id: AgentId,
        connection_id: ConnectionId,
        #[serde(flatten)]
        wish: Wish,
        /// The model's name.
        model: String,
        state: JobState,
        /// The latest progress line.
        progress: String,
        /// How many of the model's drafts were judged.
        attempts: u32,
        tokens: TokenUse,
        /// The number of the transcript's last entry.
        entries: u32,
        /// The wire name of the tool that it published.
        tool: Option<String>,
        version: Option<u32>,
        /// Why it ended without a tool. It may quote the model and the vendor.
        report: Option<String>,
        started_at: Timestamp,
        ended_at: Option<Timestamp>,
    }
}

view! {
    /// What an agent wants a tool for, in its own words.
    struct Wish from graft_domain::Wish {
        goal: String,
        hints: Option<String>,
        /// Always http(s).
        docs_url: Option<String>,
        /// Absent for a job that writes a new tool.
        repair: Option<graft_domain::Repair>,
    }
}

view! {
    /// Tokens as the model's server counted them, or estimated where it did not.
    struct TokenUse from graft_domain::TokenUse {
        input: u64,
        output: u64,
    }
}

view! {
    /// One thing that happened in a job. A restarted job goes on from its steps alone.
    struct Step from graft_domain::Step {
        kind: StepKind,
        text: String,
        /// What a reply cost.
        tokens: TokenUse,
    }
}

view! {
    /// A step in its place in the transcript.
    struct TranscriptEntry from graft_domain::TranscriptEntry {
        /// From 1.
        number: u32,
        at: Timestamp,
        #[serde(flatten)]
        step: Step,
    }
}
