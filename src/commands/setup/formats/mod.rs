//! Reads a settings file, and changes one value in it while its comments and layout stay.

mod json5;
mod toml;
mod yaml;

use serde_json::{Value, json};

pub(super) use self::json5::has_comments;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Yaml,
    Json5,
    Toml,
}

impl Format {
    /// The file's values, as an object.
    pub(super) fn read(self, text: &str) -> Result<Value> {
        let values = match self {
            Self::Yaml => yaml::read(text)?,
            Self::Json5 => json5::read(text)?,
            Self::Toml => toml::read(text)?,
        };
        match values {
            Value::Null => Ok(json!({})),
            Value::Object(_) => Ok(values),
            _ => Err("this is not a group of named settings".into()),
        }
    }

    /// Sets a string, a number or a switch under `keys`, and adds the groups that lead to it.
    pub(super) fn set(self, text: &str, keys: &[String], value: &Value) -> Result<String> {
        let (name, groups) = keys.split_last().ok_or("a setting has no name")?;
        match self {
            Self::Yaml => yaml::set(text, keys, value),
            Self::Json5 => json5::set(text, groups, name, value),
            Self::Toml => toml::set(text, groups, name, value),
        }
    }
}
