//! The word search that ranks tools and the operations of API documents, and the simpler one for a docs page.

mod entry;
mod goal;
mod index;
mod item;
mod phrasal;
mod query;
mod rank;
mod score;
mod tool_index;
mod tools;
mod verbs;
mod vocabulary;
mod weights;
mod words;

pub use self::entry::Entry;
pub use self::index::Index;
pub(crate) use self::query::Query;
pub use self::rank::{Hit, Ranked, search};
pub use self::tool_index::ToolIndex;
pub use self::tools::resembles;
pub(crate) use self::words::{split_words, terms};
