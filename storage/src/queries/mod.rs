//! The queries, a file for each kind of record. A read that takes a person finds only what is theirs.

mod accounts;
mod activity;
mod adapter_states;
mod agents;
mod api_documents;
pub(crate) mod ask_row;
mod asks;
mod calls;
mod capacity;
mod cards;
mod channels;
mod client_grants;
mod connections;
mod consents;
mod convert;
mod failing;
pub(crate) mod files;
mod jobs;
mod kept_results;
mod labels;
mod leases;
mod mcp;
mod owed_replies;
mod people;
mod retention;
mod tool_index;
mod tools;
mod waits;
mod wakes;

pub use activity::ActivityFilter;
pub use api_documents::OperationRow;
pub use asks::{AskFilter, OpenAsk};
pub use channels::NoticeTurn;
pub use kept_results::SealedResult;
pub use mcp::SIGNAL_LIFE;
pub use owed_replies::OwedReply;
pub use tool_index::IndexedTool;
pub use waits::WaitMark;
pub use wakes::{OwedAsk, WakeState};

/// One page of a list, newest first.
#[derive(Clone, Debug)]
pub struct Page<T, Id> {
    pub items: Vec<T>,
    /// Pass it as `before` for the next page.
    pub next: Option<Id>,
}

impl<T, Id> Page<T, Id> {
    /// Cuts a page from up to `limit + 1` rows.
    fn cut(mut items: Vec<T>, limit: usize, id: impl Fn(&T) -> Id) -> Self {
        let more = items.len() > limit;
        items.truncate(limit);
        Self { next: items.last().filter(|_| more).map(id), items }
    }
}
