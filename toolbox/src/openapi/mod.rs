//! Tools from the description of an API, with no model: OpenAPI (2.0, 3.0 or 3.1), Google Discovery, or GraphQL.
//!
//! A document is untrusted input. Its size and depth are bounded as it is read, nothing here fetches, and the work
//! on one operation has a budget. All of it is blocking work: keep it off the runtime's threads.

mod discovery;
mod document;
mod draft;
mod error;
mod examples;
mod files;
mod graphql;
mod intent;
mod module;
mod operation;
mod request;
mod route;
mod schema;
mod search;
#[cfg(test)]
mod tests;
mod tree;
mod yaml;

pub use self::document::Document;
pub use self::error::{DocumentError, Inexpressible};
pub use self::files::{File, Loader};
pub use self::graphql::{INTROSPECTION_QUERY, takes_selection};
pub use self::operation::{Listing, MUTATION, Operation, QUERY};
pub use self::tree::MAX_DOCUMENT_BYTES;
