//! What a build takes, and how it can fail.

use std::io;

use graft_domain::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::source::SourceFile;

/// A tool as its author sends it to be published.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub vendor: String,
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub files: Vec<SourceFile>,
}

/// Why a draft did not become a version.
#[derive(Debug)]
pub enum BuildError {
    /// The draft has these faults, which its author can fix.
    Refused(Vec<Diagnostic>),
    Failed(Failure),
}

impl From<Failure> for BuildError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Diagnostic> for BuildError {
    fn from(refusal: Diagnostic) -> Self {
        Self::Refused(vec![refusal])
    }
}

impl From<io::Error> for BuildError {
    fn from(error: io::Error) -> Self {
        Self::Failed(Failure::internal(format!("a version could not be written: {error}")))
    }
}
