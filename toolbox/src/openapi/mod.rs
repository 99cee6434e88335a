//! Tools from an OpenAPI document (2.0, 3.0 or 3.1; JSON or YAML), with no model.
//!
//! A document is untrusted input. Its size and depth are bounded as it is read, no `$ref` leaves it, and the work
//! on one operation has a budget. All of it is blocking work: keep it off the runtime's threads.

mod document;
mod draft;
mod error;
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
pub use self::operation::{Listing, Operation};
pub use self::tree::MAX_DOCUMENT_BYTES;
