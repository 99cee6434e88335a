//! Validates an input against a tool's schema.

use graft_domain::{Failure, Reason};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError};
use serde_json::Value;

use super::cost;
use super::reading::{Input, Reader};
use super::walk::depth;
use crate::json_text::MOST_DEPTH;
use crate::text::shorten;

/// An enforced schema, compiled.
pub(crate) struct Validator {
    schema: Value,
    compiled: jsonschema::Validator,
}

impl Validator {
    /// Takes only a schema that `prepare` has bounded.
    pub fn new(schema: Value) -> Result<Self, String> {
        let compiled = jsonschema::draft202012::options()
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(cost::BACKTRACKS))
            .build(&schema)
            .map_err(|error| format!("{error}."))?;
        Ok(Self { schema, compiled })
    }

    /// Reads an input as its sender meant it, and validates that.
    pub fn read(&self, sent: &Value) -> Result<Input, Failure> {
        let mut value = sent.clone();
        let mut reader = Reader::new(&self.schema);
        let mut verdict = self.validate(&value);
        // Each round opens one level of JSON in strings. Validation comes first, because it bounds the reader's work.
        for round in 1..=MAX_ROUNDS {
            let is_too_large = verdict.as_ref().is_err_and(|failure| failure.reason == Reason::TooLarge);
            if is_too_large || !value.is_object() || !reader.mend(&mut value, verdict.is_ok())? {
                break;
            }
            verdict = self.validate(&value);
            // What the last round opened has not been looked through for files.
            if round == MAX_ROUNDS && verdict.is_ok() {
                reader.mend(&mut value, true)?;
            }
        }
        verdict.map(|()| Input { value, note: reader.note(), file_places: reader.file_places })
    }

    pub fn validate(&self, input: &Value) -> Result<(), Failure> {
        let invalid = |faults: &str| Failure::new(Reason::InputInvalid, format!("The input is not valid: {faults}."));
        if !input.is_object() {
            return Err(invalid("it must be a JSON object"));
        }
        let Some(steps) = (depth(input) <= MOST_DEPTH).then(|| cost::steps(&self.schema, input)).flatten() else {
            let message = "The input is too large or too deeply nested to validate against this tool's schema.";
            return Err(Failure::new(Reason::TooLarge, message));
        };
        if self.compiled.is_valid(input) {
            return Ok(());
        }
        // Listing the errors can allocate one for each step, so it is skipped for a large input.
        if steps > MAX_EXPLAINED_STEPS {
            return Err(invalid("it does not fit the schema, and is too large to say where"));
        }
        let mut errors = self.compiled.iter_errors(input);
        let mut faults: Vec<_> = errors.by_ref().take(MAX_FAULTS).map(|error| describe(&error)).collect();
        faults.extend(errors.next().map(|_| "and more".to_owned()));
        Err(invalid(&faults.join("; ")))
    }
}

/// One fault, by its field. The value is left out: it may be long, and its sender has it.
fn describe(error: &ValidationError<'_>) -> String {
    let path = error.instance_path().as_str().split('/').skip(1);
    let mut path: Vec<_> = path.map(|part| part.replace("~1", "/").replace("~0", "~")).collect();
    let text = if let ValidationErrorKind::Required { property } = error.kind() {
        path.extend(property.as_str().map(str::to_owned));
        format!("`{}` is required", path.join("."))
    } else {
        let field = if path.is_empty() { "the input".to_owned() } else { format!("`{}`", path.join(".")) };
        let text = error.masked_with(field.as_str()).to_string();
        if text.contains(&field) { text } else { format!("{field}: {text}") }
    };
    shorten(&text, MAX_FAULT)
}

const MAX_ROUNDS: usize = 5;
const MAX_EXPLAINED_STEPS: usize = 200_000;
const MAX_FAULTS: usize = 12;
const MAX_FAULT: usize = 300;
