//! The diagnostic for a schema that cannot be used.

use crate::diagnostic::{Diagnostic, Rule};

pub(super) fn refusal(message: impl Into<String>, hint: &str) -> Diagnostic {
    Diagnostic::new(Rule::SchemaInvalid, "inputSchema", message, hint)
}
