//! The word search that ranks tools, OpenAPI operations and the sections of a docs page.

mod index;
mod query;
mod tools;
mod words;

pub use self::index::ToolIndex;
pub(crate) use self::query::Query;
pub use self::tools::resembles;
pub(crate) use self::words::{split_words, terms};
