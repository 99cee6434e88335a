//! The definition of one setting, and its value in the environment.

use std::env::{self, VarError};
use std::path::Path;

use crate::error::{About, Result};
use crate::text;

/// One setting. Its flag is its variable without `GRAFT_`, in lower case and with hyphens.
#[derive(Clone, Copy)]
pub struct Setting {
    pub variable: &'static str,
    /// What the flag's value is, for the help. A secret has no flag, which would show in the process list.
    pub(super) value: Option<&'static str>,
    pub(super) help: &'static str,
}

impl Setting {
    pub const fn new(variable: &'static str, value: &'static str, help: &'static str) -> Self {
        Self { variable, value: Some(value), help }
    }

    pub const fn secret(variable: &'static str, help: &'static str) -> Self {
        Self { variable, value: None, help }
    }

    /// Its text in the environment. An empty variable is an unset one, as Compose files leave them.
    pub fn in_environment(self) -> Result<Option<String>> {
        let file_variable = format!("{}_FILE", self.variable);
        match (variable(self.variable)?, variable(&file_variable)?) {
            (Some(_), Some(_)) => Err(format!("{} and {file_variable} are both set: keep one", self.variable).into()),
            (None, Some(path)) => {
                let text = non_blank(&text::read(Path::new(&path)).about(&file_variable)?);
                Ok(Some(text.ok_or_else(|| format!("{file_variable}: {path} is empty"))?))
            }
            (text, None) => Ok(text),
        }
    }

    pub(super) fn flag(self) -> String {
        self.variable.trim_start_matches("GRAFT_").to_ascii_lowercase().replace('_', "-")
    }
}

fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(text) => Ok(non_blank(&text)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8").into()),
    }
}

pub(super) fn non_blank(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}
