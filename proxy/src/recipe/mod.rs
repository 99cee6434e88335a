//! What Graft knows of each vendor. The facts are in the data files of `proxy/recipes`, which are built into the binary.

mod author;
mod catalog;
mod document;
mod files;
mod hint;
mod notes;
mod rules;
mod sign_in;
mod signs;
#[cfg(test)]
mod tests;
mod verdict;

pub use author::author_of;
pub use catalog::{Recipe, StarterTool, TestRequest};
pub(crate) use document::NO_DOCUMENT;
pub use document::api_document;
pub use hint::recipe_hint;
pub use notes::recipe_notes;
pub(crate) use rules::recipe_rules;
pub(crate) use sign_in::add_sign_in_habits;
pub use verdict::Verdict;
