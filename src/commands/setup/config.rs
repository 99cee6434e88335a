//! A harness's settings file.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::formats::Format;
use super::program::is_for_harness;
use crate::error::{About, Result};
use crate::text;

pub(super) struct Config {
    path: PathBuf,
    format: Format,
    text: String,
    values: Value,
}

/// One string, number or switch, at its place in a file.
#[derive(Clone)]
pub(super) struct Setting {
    keys: Vec<String>,
    value: Value,
}

impl Config {
    /// A file that does not exist is read as an empty one.
    pub(super) fn read(path: PathBuf, format: Format) -> Result<Self> {
        if path.is_symlink() && !path.exists() {
            return Err(format!("{} is a link to a file that does not exist", path.display()).into());
        }
        let text = if path.try_exists().about(path.display())? { text::read(&path)? } else { String::new() };
        let values = format.read(&text).about(path.display())?;
        Ok(Self { path, format, text, values })
    }

    pub(super) fn read_again(&self) -> Result<Self> {
        Self::read(self.path.clone(), self.format)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// The value under these keys, or null.
    pub(super) fn get(&self, keys: &[impl AsRef<str>]) -> &Value {
        keys.iter().fold(&self.values, |value, key| &value[key.as_ref()])
    }

    /// A string or a number as the harness reads it, with its `${VARIABLE}` filled in. `None` if that is not possible.
    pub(super) fn expanded(&self, keys: &[impl AsRef<str>]) -> Option<String> {
        let text = match self.get(keys) {
            Value::String(text) => text,
            Value::Number(number) => return Some(number.to_string()),
            _ => return None,
        };
        let Some((before, rest)) = text.split_once("${") else { return Some(text.clone()) };
        let (name, after) = rest.split_once('}')?;
        Some(format!("{before}{}{after}", self.variable(name.trim_start_matches("env:"))?))
    }

    /// A variable of the environment, or of the `.env` beside the file. The agent can write to the file, so it must not
    /// be able to name the operator token as the secret that it is woken with.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let in_file = || {
            let lines = text::read(&self.path.with_file_name(".env")).ok()?;
            let mut assignments =
                lines.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
            let (_, value) = assignments.rfind(|(left, _)| left.trim() == name)?;
            Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']).to_owned())
        };
        std::env::var(name).ok().filter(|_| is_for_harness(name)).or_else(in_file).filter(|value| !value.is_empty())
    }

    pub(super) fn lacking(&self, mut settings: Vec<Setting>) -> Vec<Setting> {
        settings.retain(|setting| !self.has(setting));
        settings
    }

    fn has(&self, setting: &Setting) -> bool {
        *self.get(&setting.keys) == setting.value || self.expanded(&setting.keys).is_some_and(|it| setting.value == it)
    }

    pub(super) fn describe(&self, settings: &[Setting]) -> String {
        if settings.is_empty() {
            return format!("{} needs no change.", self.path.display());
        }
        let line = |Setting { keys, value }: &Setting| {
            let is_secret = keys.last().is_some_and(|key| SECRETS.contains(&key.to_lowercase().as_str()));
            let value = if is_secret { "(a secret)".to_owned() } else { value.to_string() };
            let note = if self.get(keys).is_null() { "" } else { ", in place of its present value" };
            format!("\n  {} = {value}{note}", keys.join("."))
        };
        format!("{} gets:{}", self.path.display(), settings.iter().map(line).collect::<String>())
    }

    /// The file's text with these settings. It is read back, so that an edit which changed anything else is never saved.
    pub(super) fn text_with(&self, settings: &[Setting]) -> Result<String> {
        let edit = || -> Result<String> {
            let has_crlf = self.text.contains("\r\n");
            let mut text = self.text.replace("\r\n", "\n");
            let mut expected = self.format.read(&text)?;
            for setting in settings {
                setting.put_in(&mut expected)?;
                text = self.format.set(&text, &setting.keys, &setting.value)?;
            }
            if self.format.read(&text).ok() != Some(expected) {
                return Err("an edit would change other settings too".into());
            }
            Ok(if has_crlf { text.replace('\n', "\r\n") } else { text })
        };
        let advice = "It is unchanged. An agent's Setup page in the console has the lines to add by hand";
        edit().map_err(|error| format!("cannot edit {}: {error}. {advice}", self.path.display()).into())
    }

    /// Adds those of the settings that the file lacks.
    pub(super) fn write(&self, settings: &[Setting]) -> Result {
        let lacking = self.lacking(settings.to_vec());
        if lacking.is_empty() { Ok(()) } else { text::write_private(&self.path, &self.text_with(&lacking)?) }
    }
}

impl Setting {
    /// A setting for each value of `tree` that is not itself an object, below `keys`. A null is left out.
    pub(super) fn all_of(keys: &[&str], tree: &Value) -> Vec<Self> {
        match tree {
            Value::Null => Vec::new(),
            Value::Object(fields) => {
                fields.iter().flat_map(|(key, value)| Self::all_of(&[keys, &[key.as_str()]].concat(), value)).collect()
            }
            value => vec![Self { keys: keys.iter().map(ToString::to_string).collect(), value: value.clone() }],
        }
    }

    pub(super) fn as_tree(settings: &[Self]) -> Result<Value> {
        let mut tree = json!({});
        settings.iter().try_for_each(|setting| setting.put_in(&mut tree))?;
        Ok(tree)
    }

    fn put_in(&self, mut place: &mut Value) -> Result {
        for (depth, key) in self.keys.iter().enumerate() {
            if place.is_null() {
                *place = json!({});
            }
            let fields = place.as_object_mut();
            let fields =
                fields.ok_or_else(|| format!("`{}` is not a plain group of settings", self.keys[..depth].join(".")))?;
            place = fields.entry(key).or_insert(Value::Null);
        }
        *place = self.value.clone();
        Ok(())
    }
}

const SECRETS: [&str; 3] = ["authorization", "secret", "token"];
