//! The operator API.

mod accounts;
mod calls;
mod document;
mod records;
mod walk;
