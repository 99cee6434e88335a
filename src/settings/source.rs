//! Reads settings from the flags that were given, and otherwise from the environment.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use secrecy::SecretString;

use super::setting::{Setting, non_blank};
use crate::error::{About, Result};

/// The settings of a server: the flags that were given, and behind them the environment.
#[derive(Clone, Default)]
pub struct Source(pub(super) BTreeMap<&'static str, String>);

impl Source {
    /// The setting's text, if it is set.
    pub fn text(&self, setting: Setting) -> Result<Option<String>> {
        self.0.get(setting.variable).map_or_else(|| setting.in_environment(), |text| Ok(non_blank(text)))
    }

    pub fn secret(&self, setting: Setting) -> Result<Option<SecretString>> {
        Ok(self.text(setting)?.map(Into::into))
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, setting: Setting) -> Result<Option<T>> {
        self.read(setting, str::parse)
    }

    /// The setting as `read` understands it. The error names the setting and leaves out its text.
    pub fn read<T, E: Display>(
        &self,
        setting: Setting,
        read: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        self.text(setting)?.map(|text| read(&text).about(self.name(setting))).transpose()
    }

    /// Whether any of a group is set. If so, each of `required` has to be.
    pub fn group(&self, required: &[Setting], optional: &[Setting]) -> Result<bool> {
        let mut set = None;
        let mut missing = Vec::new();
        for (index, setting) in required.iter().chain(optional).enumerate() {
            match self.text(*setting)? {
                Some(_) => set = set.or(Some(setting.variable)),
                None if index < required.len() => missing.push(setting.variable),
                None => {}
            }
        }
        match set {
            Some(set) if !missing.is_empty() => Err(format!("{set} also needs {}", missing.join(" and ")).into()),
            _ => Ok(set.is_some()),
        }
    }

    fn name(&self, setting: Setting) -> String {
        match self.0.contains_key(setting.variable) {
            true => format!("--{} ({})", setting.flag(), setting.variable),
            false => setting.variable.to_owned(),
        }
    }
}

/// An `http` or `https` URL, for [`Source::read`].
pub fn web_url(text: &str) -> std::result::Result<url::Url, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL that starts with http:// or https://")
}
