//! What the set-up must know of a harness.

use std::path::PathBuf;

use clap::Args;
use graft_actors::new_webhook_secret;
use secrecy::ExposeSecret as _;
use serde_json::Value;
use url::Url;

use crate::commands::setup::config::{Config, Setting};
use crate::commands::setup::formats::Format;
use crate::commands::setup::program::Program;
use crate::error::Result;

pub(in crate::commands::setup) trait Harness {
    fn facts(&self) -> &'static Facts;

    /// Its settings file, which may not exist yet.
    fn file(&self) -> Result<PathBuf>;

    /// What Graft's entry needs beside its URL and token. `present` is the entry as it stands.
    fn own_settings(&self, present: &Value) -> Value;

    /// How it is woken, if it can be. An error says why this one cannot.
    fn waking(&self, _config: &Config, _options: &WakeOptions) -> Option<Result<Waking>> {
        None
    }

    /// Its own command that stores these settings and keeps the rest of the file. What that leaves out is edited in.
    fn writer(&self, _config: &Config, _settings: &[Setting]) -> Result<Option<Program>> {
        Ok(None)
    }
}

pub(in crate::commands::setup) struct Facts {
    pub title: &'static str,
    /// The agent's `harness` in the API.
    pub kind: &'static str,
    pub format: Format,
    /// The keys of Graft's entry among its MCP servers.
    pub entry: &'static [&'static str],
    /// The key of the entry's HTTP headers.
    pub headers: &'static str,
    pub program: &'static str,
    /// The arguments with which the program looks at that entry.
    pub probe: &'static [&'static str],
    /// It prints this if all is well. Its exit status does not always tell.
    pub probe_prints: &'static str,
    pub next_step: &'static str,
}

#[derive(Args)]
pub(in crate::commands::setup) struct WakeOptions {
    /// The URL at which Graft reaches the harness to wake it [default: on loopback, by the harness's settings]
    #[arg(long, value_name = "URL")]
    pub wake_url: Option<Url>,
    /// The chat service on which a woken Hermes reports [default: the one that it has]
    #[arg(long, value_name = "SERVICE")]
    pub deliver: Option<String>,
    /// Leave waking as it is
    #[arg(long, conflicts_with_all = ["wake_url", "deliver"])]
    pub no_wake: bool,
}

pub(in crate::commands::setup) struct Waking {
    pub url: String,
    pub secret: String,
    pub settings: Vec<Setting>,
}

/// The secret under these keys, or a new one if there is none. One that is there stays, since others may use it too.
pub(super) fn secret_at(config: &Config, keys: &[&str]) -> Result<String> {
    if config.get(keys).is_null() || config.get(keys) == "" {
        return Ok(new_webhook_secret().expose_secret().to_owned());
    }
    Ok(config
        .expanded(keys)
        .ok_or_else(|| format!("`{}` names a variable that cannot be read here", keys.join(".")))?)
}

/// The path that a variable holds, or else `usual` in the home folder.
pub(super) fn path_from(variable: &str, usual: &str) -> Result<PathBuf> {
    let home = || dirs::home_dir().ok_or_else(|| format!("this user has no home folder: set {variable}"));
    let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from) else {
        return Ok(home()?.join(usual));
    };
    Ok(match path.strip_prefix("~") {
        Ok(rest) => home()?.join(rest),
        Err(_) => std::path::absolute(&path)?,
    })
}
