//! A tool's input schema, in two forms: the one that Graft enforces, and the plainer one that models are shown.

mod cost;
mod listing;
mod normal;
mod reading;
mod refusal;
#[cfg(test)]
mod tests;
mod types;
mod validator;
mod walk;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::reading::Input;
use self::refusal::refusal;
pub(crate) use self::types::TSCONFIG;
pub(crate) use self::validator::Validator;
use crate::diagnostic::Diagnostic;

/// A schema that passed the check.
#[derive(Serialize, Deserialize)]
pub(crate) struct Schema {
    /// Draft 2020-12, with every `$ref` pointing into the root's `$defs`.
    pub enforced: Value,
    /// Without references or alternatives at the root, which model APIs refuse.
    pub listed: Value,
    /// The text of `graft.d.ts`.
    pub types: String,
    fields: Vec<String>,
}

impl Schema {
    /// The names of the input's fields.
    pub fn fields(&self) -> Vec<&str> {
        self.fields.iter().map(String::as_str).collect()
    }
}

/// Checks a schema as its author wrote it. The advice says what models will not see of it.
pub(crate) fn prepare(written: &Value) -> Result<(Schema, Vec<Diagnostic>), Diagnostic> {
    let enforced = normal::normalise(written)?;
    let mut advice = Vec::new();
    let inlined = listing::inline(&enforced, &mut advice)?;
    // Inlining has bounded how deep references lead, so compiling is safe from here on.
    if let Err(error) = jsonschema::draft202012::meta::validate(&inlined) {
        let hint = "Write JSON Schema draft-07 or 2020-12. `required` is a list of names, beside `properties`.";
        return Err(refusal(format!("At #{}: {error}.", error.instance_path()), hint));
    }
    Validator::new(enforced.clone()).map_err(|fault| refusal(fault, "Correct it, or leave that keyword out."))?;
    let types = types::declarations(&inlined);
    let mut root = listing::flatten(inlined, &mut advice)?;
    let fields = root["properties"].as_object().into_iter().flat_map(Map::keys).cloned().collect();
    listing::list_unsupported_names_by_pattern(&mut root, &mut advice);
    Ok((Schema { enforced, listed: root, types, fields }, advice))
}
