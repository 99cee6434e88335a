//! Validates an input against a tool's schema.

use graft_domain::{Failure, Reason};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError};
use serde_json::Value;

use super::cost;
use super::walk::{depth, referred};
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

    pub fn validate(&self, input: &Value) -> Result<(), Failure> {
        let invalid = |faults: &str| Failure::new(Reason::InputInvalid, format!("The input is not valid: {faults}."));
        if !input.is_object() {
            return Err(invalid("it must be a JSON object"));
        }
        let Some(steps) = (depth(input) <= MAX_DEPTH).then(|| cost::steps(&self.schema, input)).flatten() else {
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

    /// Drops each `null` that stands for an optional field left out, where the schema has no place for one.
    ///
    /// Takes only an input that `validate` did not find too large: that bounds this walk too.
    pub fn drop_nulls(&self, input: &mut Value) {
        if input.is_object() && holds_null(input) && !self.compiled.is_valid(input) {
            self.drop_nulls_under(&[&self.schema], input);
        }
    }

    fn drop_nulls_under(&self, schemas: &[&Value], value: &mut Value) {
        let mut parts = Vec::new();
        schemas.iter().for_each(|schema| gather_parts(&self.schema, schema, &mut parts));
        let under = |keyword: &str| parts.iter().filter_map(|part| part.get(keyword)).collect::<Vec<&Value>>();
        match value {
            Value::Object(fields) => {
                let properties = under("properties");
                fields.retain(|name, field| {
                    let inner: Vec<&Value> = properties.iter().filter_map(|known| known.get(name.as_str())).collect();
                    if inner.is_empty() {
                        return true;
                    }
                    self.drop_nulls_under(&inner, field);
                    !field.is_null()
                        || inner.iter().any(|schema| self.takes_null(schema))
                        || schemas.iter().all(|schema| requires(schema, name))
                });
            }
            Value::Array(items) => {
                let inner = under("items");
                items.iter_mut().for_each(|item| self.drop_nulls_under(&inner, item));
            }
            _ => {}
        }
    }

    fn takes_null(&self, schema: &Value) -> bool {
        let some = |keyword: &str, fits: &dyn Fn(&Value) -> bool| match &schema[keyword] {
            Value::Null => true,
            Value::Array(choices) => choices.iter().any(fits),
            only => fits(only),
        };
        some("type", &|kind| kind == "null")
            && some("enum", &Value::is_null)
            && schema["const"].is_null()
            && ["anyOf", "oneOf"].iter().all(|keyword| some(keyword, &|branch| self.takes_null(branch)))
            && schema["allOf"].as_array().into_iter().flatten().all(|part| self.takes_null(part))
            && referred(&self.schema, schema).is_none_or(|target| self.takes_null(target))
    }
}

/// A schema and all that describe the same value with it: what it refers to, its parts and its alternatives.
fn gather_parts<'s>(root: &'s Value, schema: &'s Value, parts: &mut Vec<&'s Value>) {
    parts.push(schema);
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    for part in branches.chain(referred(root, schema)) {
        gather_parts(root, part, parts);
    }
}

fn requires(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it.as_str() == Some(name)))
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(fields) => fields.values().any(holds_null),
        other => other.is_null(),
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

const MAX_DEPTH: usize = 64;
const MAX_EXPLAINED_STEPS: usize = 200_000;
const MAX_FAULTS: usize = 12;
const MAX_FAULT: usize = 300;
