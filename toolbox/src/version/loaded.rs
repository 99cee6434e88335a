//! A version in memory, and the form in which its code is stored.

use std::sync::Arc;

use graft_domain::file_input::add_file_ids;
use graft_domain::{Failure, Reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sandbox::Code;
use crate::schema::{Input, Validator};

/// A version that matched its digest, ready to run.
pub struct Loaded {
    code: Arc<Code>,
    validator: Validator,
    pub(super) listed: Value,
    takes_blobs: bool,
}

impl Loaded {
    pub(crate) fn new(mut compiled: Compiled, listed: Value) -> Result<Self, Failure> {
        add_file_ids(&mut compiled.schema);
        let takes_blobs = compiled.code.modules.first().is_some_and(|entry| entry.js.contains(IMPORTED_FILE_CONTENT));
        let validator = Validator::new(compiled.schema).map_err(Failure::internal)?;
        Ok(Self { code: Arc::new(compiled.code), validator, listed, takes_blobs })
    }

    /// Whether the code only puts a file's `text` into a `Blob`, as an import's does, so that a `Blob` can stand there.
    pub fn takes_blobs(&self) -> bool {
        self.takes_blobs
    }

    /// What the sandbox runs.
    pub fn code(&self) -> Arc<Code> {
        Arc::clone(&self.code)
    }

    /// Reads an input by the schema, as clients send it. The failure names each field at fault.
    pub fn read(&self, sent: &Value) -> Result<Input, Failure> {
        self.validator.read(sent).map_err(|failure| match failure.reason {
            Reason::InputInvalid => {
                let mut shown = self.listed.clone();
                add_file_ids(&mut shown);
                failure.with("inputSchema", shown)
            }
            _ => failure,
        })
    }

    /// Fails where [`Self::read`] would.
    pub fn validate(&self, sent: &Value) -> Result<(), Failure> {
        self.read(sent).map(drop)
    }
}

/// How every imported tool reads a file, in this release and in those before it.
const IMPORTED_FILE_CONTENT: &str = "bytes ?? file.text ?? ";

/// The content of `graft.code.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    pub code: Code,
    /// The schema in the form that inputs are validated against.
    pub schema: Value,
}
