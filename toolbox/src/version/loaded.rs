//! A version in memory, and the form in which its code is stored.

use std::sync::Arc;

use graft_domain::{Failure, Reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sandbox::Code;
use crate::schema::Validator;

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

    /// Validates an input against the schema, as [`Self::input`] gives it. The failure names each field at fault.
    pub fn validate(&self, sent: &Value) -> Result<(), Failure> {
        match self.validator.validate(sent) {
            Err(failure) if failure.reason == Reason::InputInvalid => {
                self.validator.validate(&self.input(sent)).map_err(|it| it.with("inputSchema", self.listed.clone()))
            }
            outcome => outcome,
        }
    }

    /// What the module gets of a validated input. Models send `null` for an optional field that they mean to leave out.
    pub fn input(&self, sent: &Value) -> Value {
        let mut input = sent.clone();
        self.validator.drop_nulls(&mut input);
        input
    }
}

/// The content of `graft.code.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    pub code: Code,
    /// The schema in the form that inputs are validated against.
    pub schema: Value,
}
