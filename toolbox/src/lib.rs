//! A tool's code: the check, versions, packages, the sandbox and authoring.

pub mod author;
mod blocking;
pub mod check;
mod diagnostic;
mod draft;
pub mod json_text;
pub mod openapi;
mod packages;
pub mod sandbox;
mod schema;
pub mod search;
pub mod shape;
mod source;
mod text;
mod toolbox;
mod version;
pub mod worker;

pub use diagnostic::{Diagnostic, Report, Rule};
pub use draft::{BuildError, Draft};
pub use schema::Input;
pub use search::resembles;
pub use source::{SourceFile, files_from};
pub use toolbox::Toolbox;
pub use version::{Loaded, Staged};
