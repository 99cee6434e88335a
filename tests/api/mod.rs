//! The operator API.

mod accounts;
mod calls;
pub mod document;
mod records;
mod walk;
