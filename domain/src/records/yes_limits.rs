use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::Digest;
use crate::schema_path::may_name_field;
use crate::time::Timestamp;

/// The limits on which calls a standing yes covers. The default sets no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct YesLimits {
    /// The value that each of these fields of the input must have. A name is a path with dots between its steps.
    pub only: BTreeMap<String, Value>,
    pub until: Option<Timestamp>,
    /// The yes covers this many more calls.
    pub uses: Option<u32>,
}

impl YesLimits {
    pub fn is_unlimited(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses limits that could cover no call. The error is the field's name and a sentence.
    pub fn check(&self, now: Timestamp) -> Result<(), (&'static str, String)> {
        if self.until.is_some_and(|until| until <= now) {
            Err(("until", "`until` is in the past.".to_owned()))
        } else if self.uses == Some(0) {
            Err(("uses", "`uses` must be 1 or more. For only the calls shown, answer with `once`.".to_owned()))
        } else if self.only.keys().any(|path| path.is_empty()) {
            Err(("only", "Each name in `only` is a field of the input, such as `repo` or `body.owner`.".to_owned()))
        } else if self.only.iter().map(|(path, value)| path.len() + value.to_string().len()).sum::<usize>() > ONLY_BYTES
        {
            Err(("only", format!("The names and values in `only` may have {ONLY_BYTES} bytes together.")))
        } else {
            Ok(())
        }
    }

    /// The first name in `only` that is neither in the tool's schema nor in a call that the person saw. It would limit
    /// nothing, since an agent could add that field, or leave it out, and give the real one any value.
    pub fn unknown_field(&self, schema: &Value, shown: &[&Value]) -> Option<&str> {
        let is_shown = |path: &str| shown.iter().any(|input| !values_at(input, path).is_empty());
        self.only.keys().map(String::as_str).find(|path| !may_name_field(schema, path) && !is_shown(path))
    }

    /// Whether a yes with these limits can still cover some call.
    pub fn is_live(&self, now: Timestamp) -> bool {
        !self.has_lapsed(now) && self.uses != Some(0)
    }

    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until <= now)
    }

    /// Whether the input has the values of `only`.
    pub fn fits(&self, input: &Value) -> bool {
        self.only.iter().all(|(path, wanted)| has_value(input, path, wanted))
    }

    /// Says which limit this call exceeds, if any, in a sentence for its card that quotes none of the call's input.
    pub fn passed_by(&self, input: &Value, now: Timestamp) -> Option<String> {
        if let Some((path, wanted)) = self.only.iter().find(|(path, wanted)| !has_value(input, path, wanted)) {
            Some(format!("Your yes is only for calls whose {path} is {wanted}."))
        } else if let Some(until) = self.until.filter(|_| self.has_lapsed(now)) {
            Some(format!("Your yes ended at {until}."))
        } else {
            (self.uses == Some(0)).then(|| "Your yes was for a number of calls, and they are used up.".to_owned())
        }
    }
}

/// A field's own name may hold a dot, so a path can lead to several values. Each must be the wanted one, or an input
/// could show the rule one value and the module another.
fn has_value(input: &Value, path: &str, wanted: &Value) -> bool {
    let found = values_at(input, path);
    // A card offers the fields as the client sent them, but the schema reads `"5"` as 5, and `""` as left out.
    let as_read =
        wanted.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()).filter(|it| !it.is_string());
    let forms: Vec<_> = as_read.iter().chain([wanted]).map(Digest::of_json).collect();
    let may_be_absent = wanted.is_null() || wanted == "";
    found.iter().all(|value| forms.contains(&Digest::of_json(value))) && (may_be_absent || !found.is_empty())
}

fn values_at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    let child = |name: &str| match value {
        Value::Array(items) => items.get(name.parse::<usize>().ok()?),
        _ => value.get(name),
    };
    let deeper = path.match_indices('.').filter_map(|(at, _)| Some(values_at(child(&path[..at])?, &path[at + 1..])));
    deeper.flatten().chain(child(path)).collect()
}

const ONLY_BYTES: usize = 4096;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_compares_values_at_dotted_paths() {
        let fits = |only: Value, input: Value| {
            serde_json::from_value::<YesLimits>(json!({ "only": only })).unwrap().fits(&input)
        };
        assert!(fits(json!({"repo": "app", "n": 1}), json!({"repo": "app", "n": 1.0, "text": "any"})));
        assert!(fits(json!({"body.to.0": "a"}), json!({"body": {"to": ["a"]}})));
        assert!(fits(json!({"a.b": 1, "cc": null}), json!({"a.b": 1})));
        for other in [json!({"repo": "App"}), json!({"repo": ["app"]}), json!({}), json!("app")] {
            assert!(!fits(json!({"repo": "app"}), other));
        }
        assert!(!fits(json!({"n": 1}), json!({"n": "1"})));
        assert!(fits(json!({"n": "5", "cc": ""}), json!({"n": 5})));
        assert!(!fits(json!({"cc": ""}), json!({"cc": "a"})));
        assert!(!fits(json!({"cc": null}), json!({"cc": "a"})));
        assert!(!fits(json!({"a.b": 1}), json!({"a.b": 1, "a": {"b": 2}})));
    }
}
