//! A version in memory, and the form in which its code is stored.

use std::sync::Arc;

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
}

impl Loaded {
    pub(crate) fn new(compiled: Compiled, listed: Value) -> Result<Self, Failure> {
        let validator = Validator::new(compiled.schema).map_err(Failure::internal)?;
        Ok(Self { code: Arc::new(compiled.code), validator, listed })
    }

    /// What the sandbox runs.
    pub fn code(&self) -> Arc<Code> {
        Arc::clone(&self.code)
    }

    /// Reads an input by the schema, as clients send it. The failure names each field at fault.
    pub fn read(&self, sent: &Value) -> Result<Input, Failure> {
        self.validator.read(sent).map_err(|failure| match failure.reason {
            Reason::InputInvalid => failure.with("inputSchema", self.listed.clone()),
            _ => failure,
        })
    }

    /// Fails where [`Self::read`] would.
    pub fn validate(&self, sent: &Value) -> Result<(), Failure> {
        self.read(sent).map(drop)
    }
}

/// The content of `graft.code.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    pub code: Code,
    /// The schema in the form that inputs are validated against.
    pub schema: Value,
}
