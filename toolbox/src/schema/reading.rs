//! Reads an input by its schema, as clients really send it: with values in strings, and with blanks for fields left out.

use std::collections::HashMap;
use std::mem::discriminant;

use graft_domain::file_input::{describes_file, has_added_file_id, needs_filename};
use graft_domain::{Failure, FileId, Reason, schema_parts};
use serde_json::{Map, Number, Value, json};

use super::walk::referred;
use crate::json_text::{check_limits, embedded};
use crate::text::shorten;

/// An input that fits its schema.
#[derive(Debug, PartialEq)]
pub struct Input {
    /// What the module gets.
    pub value: Value,
    /// Tells the agent which of its fields were left out.
    pub note: Option<String>,
    /// The path to each `{fileId}` that stands where the tool expects a file's content.
    pub file_places: Vec<Vec<String>>,
}

pub(super) struct Reader<'s> {
    root: &'s Value,
    /// The input fits the schema already, so none of its values is converted.
    is_valid: bool,
    changed: bool,
    path: Vec<String>,
    /// Those of the latest round.
    pub file_places: Vec<Vec<String>>,
    /// The first few fields that were left out, and the number of all.
    dropped: Vec<String>,
    dropped_count: usize,
    /// Whether each pattern seen so far matches the empty string.
    patterns: HashMap<&'s str, bool>,
}

impl<'s> Reader<'s> {
    pub fn new(root: &'s Value) -> Self {
        Self {
            root,
            is_valid: false,
            changed: false,
            path: Vec::new(),
            file_places: Vec::new(),
            dropped: Vec::new(),
            dropped_count: 0,
            patterns: HashMap::new(),
        }
    }

    /// Mends the input once, without looking inside the JSON that it finds in strings. Tells whether anything changed.
    pub fn mend(&mut self, input: &mut Value, is_valid: bool) -> Result<bool, Failure> {
        self.is_valid = is_valid;
        self.file_places.clear();
        self.visit(&[self.root], input)?;
        Ok(std::mem::take(&mut self.changed))
    }

    pub fn note(&self) -> Option<String> {
        let more = self.dropped_count - self.dropped.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        (self.dropped_count > 0).then(|| {
            format!(
                "The tool ran without {}{more}, because its schema takes no null or empty value there. Such a value \
                 clears nothing at the vendor.",
                self.dropped.join(", ")
            )
        })
    }

    /// `schemas` are all that may describe the value.
    fn visit(&mut self, schemas: &[&'s Value], value: &mut Value) -> Result<(), Failure> {
        match value {
            _ if schemas.is_empty() => {}
            Value::Object(fields) => self.visit_fields(schemas, fields)?,
            Value::Array(items) => {
                let parts = self.parts(schemas);
                for (index, item) in items.iter_mut().enumerate() {
                    let of_item = |part: &&'s Value| part["prefixItems"].get(index).or_else(|| part.get("items"));
                    let inner: Vec<_> = parts.iter().filter_map(of_item).collect();
                    self.path.push(index.to_string());
                    self.visit(&inner, item)?;
                    self.path.pop();
                }
            }
            Value::String(_) if !self.is_valid && !self.any_takes(schemas, value) => {
                let text = value.as_str().unwrap_or_default();
                let spelled = match FileId::recognise(text) {
                    Some(id) if self.parts(schemas).into_iter().any(describes_file) => Some(json!({ "fileId": id })),
                    _ => spelled(text).map_err(|fault| self.invalid(&fault))?,
                };
                if let Some(spelled) = spelled.filter(|spelled| self.any_takes(schemas, spelled)) {
                    *value = spelled;
                    self.changed = true;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_fields(&mut self, schemas: &[&'s Value], fields: &mut Map<String, Value>) -> Result<(), Failure> {
        let parts = self.parts(schemas);
        let file_schema = parts.iter().find(|part| describes_file(part));
        let is_file = file_schema.is_some();
        if let Some(schema) = file_schema {
            self.read_file(schema, fields)?;
        }
        let mut blank = Vec::new();
        for (name, field) in fields.iter_mut() {
            let mut inner: Vec<_> = parts.iter().filter_map(|part| part["properties"].get(name)).collect();
            let is_optional = !inner.is_empty() && !schemas.iter().all(|schema| self.requires(schema, name));
            if inner.is_empty() {
                let unpatterned = parts.iter().filter(|part| part.get("patternProperties").is_none());
                inner.extend(unpatterned.filter_map(|part| part.get("additionalProperties")));
            }
            self.path.push(name.clone());
            if is_optional && is_file && *field == "" {
                blank.push(name.clone());
            } else if is_optional && self.stands_for_nothing(&inner, field) {
                blank.push(name.clone());
                self.dropped_count += 1;
                if self.dropped.len() < MAX_NAMED {
                    self.dropped.push(self.field());
                }
            } else {
                self.visit(&inner, field)?;
            }
            self.path.pop();
        }
        self.changed |= !blank.is_empty();
        for name in blank {
            fields.shift_remove(&name);
        }
        Ok(())
    }

    fn read_file(&mut self, schema: &Value, file: &mut Map<String, Value>) -> Result<(), Failure> {
        let has_id = file.get("fileId").is_some_and(|id| !id.is_null() && *id != "");
        // A file may be passed on just as a result gave it.
        if has_id && file.contains_key("size") && schema["properties"].get("size").is_none() {
            file.retain(|name, _| name != "base64" && (name == "text" || schema["properties"].get(name).is_some()));
            self.changed = true;
        } else if has_id && schema["properties"].get("filename").is_none() {
            self.changed |= file.shift_remove("filename").is_some();
        }
        let field = |name: &str| file.get(name).and_then(Value::as_str).unwrap_or_default();
        let fault = match (has_id, !field("text").is_empty(), !field("base64").trim().is_empty()) {
            (false, false, false) => "The file has no content. Give a `fileId`, its `text` or its `base64`.",
            (false, true, _) if !field("base64").is_empty() => "The file has both `text` and `base64`. Give one.",
            (true, true, _) | (true, _, true) => "The file has both a `fileId` and content. Give one.",
            (false, ..) if needs_filename(schema) && field("filename").is_empty() => "Its `filename` is required.",
            _ => {
                self.file_places.extend((has_id && has_added_file_id(schema)).then(|| self.path.clone()));
                return Ok(());
            }
        };
        Err(self.invalid(fault))
    }

    /// Whether the value is a null or an empty string that the field cannot hold.
    fn stands_for_nothing(&mut self, schemas: &[&'s Value], value: &Value) -> bool {
        // Formats are not enforced, so a valid input may still have an empty date.
        let is_candidate = *value == "" || (value.is_null() && !self.is_valid);
        let has_format = |reader: &Self| reader.parts(schemas).into_iter().any(has_nonempty_format);
        is_candidate && (!self.is_valid || has_format(self)) && !self.any_takes(schemas, value)
    }

    fn any_takes(&mut self, schemas: &[&'s Value], value: &Value) -> bool {
        schemas.iter().any(|schema| self.takes(schema, value))
    }

    /// Whether a schema has a place for a value of this type, or for the empty string if that is the value.
    fn takes(&mut self, schema: &'s Value, value: &Value) -> bool {
        let is_like =
            |other: &Value| if *value == "" { other == value } else { discriminant(other) == discriminant(value) };
        let takes_itself = match &schema["type"] {
            Value::Null => *schema != false,
            Value::Array(kinds) => kinds.iter().any(|kind| is_of_type(value, kind)),
            kind => is_of_type(value, kind),
        };
        let branches = |keyword: &str| schema[keyword].as_array();
        takes_itself
            && branches("enum").is_none_or(|choices| choices.iter().any(is_like))
            && schema.get("const").is_none_or(is_like)
            && (*value != "" || self.takes_empty_text(schema))
            && branches("anyOf").is_none_or(|all| all.iter().any(|branch| self.takes(branch, value)))
            && branches("oneOf").is_none_or(|all| all.iter().any(|branch| self.takes(branch, value)))
            && branches("allOf").is_none_or(|all| all.iter().all(|part| self.takes(part, value)))
            && referred(self.root, schema).is_none_or(|target| self.takes(target, value))
    }

    fn takes_empty_text(&mut self, schema: &'s Value) -> bool {
        let matches_empty = |pattern: &&str| {
            jsonschema::draft202012::new(&json!({ "pattern": pattern })).is_ok_and(|it| it.is_valid(&json!("")))
        };
        let pattern = schema["pattern"].as_str();
        schema["minLength"].as_f64().is_none_or(|least| least < 1.0)
            && !has_nonempty_format(schema)
            && pattern.is_none_or(|pattern| *self.patterns.entry(pattern).or_insert_with_key(matches_empty))
    }

    fn requires(&self, schema: &Value, name: &str) -> bool {
        schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it.as_str() == Some(name)))
            || schema["allOf"].as_array().into_iter().flatten().any(|part| self.requires(part, name))
            || referred(self.root, schema).is_some_and(|target| self.requires(target, name))
    }

    fn parts(&self, schemas: &[&'s Value]) -> Vec<&'s Value> {
        schema_parts(schemas.to_vec(), |schema| referred(self.root, schema))
    }

    fn field(&self) -> String {
        format!("`{}`", shorten(&self.path.join("."), MAX_NAME))
    }

    fn invalid(&self, fault: &str) -> Failure {
        let place = if self.path.is_empty() { String::new() } else { format!(" at {}", self.field()) };
        Failure::new(Reason::InputInvalid, format!("The input is not valid{place}. {fault}"))
    }
}

/// The number, boolean, null, list or object that a string spells.
fn spelled(text: &str) -> Result<Option<Value>, String> {
    let text = text.trim();
    match text {
        "true" | "True" => Ok(Some(true.into())),
        "false" | "False" => Ok(Some(false.into())),
        "null" => Ok(Some(Value::Null)),
        _ => match text.parse::<Number>() {
            Ok(number) => check_limits(text).map(|()| Some(number.into())),
            Err(_) => embedded(text),
        },
    }
}

fn is_of_type(value: &Value, kind: &Value) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(_) => kind == "number" || kind == "integer",
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

/// An address or a link is not among these, because vendors take an empty one to clear it.
fn has_nonempty_format(schema: &Value) -> bool {
    matches!(schema["format"].as_str(), Some("date" | "date-time" | "time" | "duration" | "uuid"))
}

const MAX_NAMED: usize = 20;
const MAX_NAME: usize = 80;
