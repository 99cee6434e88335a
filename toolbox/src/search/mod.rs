//! The word search that ranks tools, OpenAPI operations and the sections of a docs page.

mod query;
mod tools;
mod words;

pub(crate) use self::query::Query;
pub use self::tools::{rank, resembles};
pub(crate) use self::words::{split_words, terms};
