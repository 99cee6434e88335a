//! The check: what a module may hold, and which HTTP methods it can send.
//!
//! [`analyse`] is pure, but it parses code from outside, which can overflow the stack. The server reaches it only
//! through a child process.

mod analysis;
mod child;
mod compile;
mod files;
mod flow;
mod imports;
#[cfg(test)]
mod tests;

pub use self::analysis::{Analysis, analyse};
pub(crate) use self::child::{in_child, serve};
pub use self::files::MAX_WIRE_NAME;
pub(crate) use self::files::check_names;
pub use crate::diagnostic::{Diagnostic, Report, Rule};
pub use crate::source::{SourceFile, files_from};
