//! What each harness needs, in a file for each.

mod claude;
mod codex;
mod facts;
mod hermes;
mod openclaw;

use clap::ValueEnum;
use serde_json::json;
use url::Url;

use self::claude::Claude;
use self::codex::Codex;
pub(super) use self::facts::{Facts, Harness, WakeOptions, Waking};
use self::hermes::Hermes;
use self::openclaw::OpenClaw;
use super::config::{Config, Setting};
use crate::error::Result;

#[derive(Clone, Copy, ValueEnum)]
pub(in crate::commands) enum HarnessName {
    Hermes,
    Openclaw,
    #[value(alias = "claude-code")]
    Claude,
    Codex,
}

impl HarnessName {
    /// Its name on the command line.
    pub(in crate::commands) fn argument(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub(super) fn harness(self) -> &'static dyn Harness {
        match self {
            Self::Hermes => &Hermes,
            Self::Openclaw => &OpenClaw,
            Self::Claude => &Claude,
            Self::Codex => &Codex,
        }
    }
}

/// The token that the harness has for Graft. It fails if the name `graft` is taken by an entry that cannot be given one.
pub(super) fn present_token(facts: &Facts, config: &Config) -> Result<Option<String>> {
    let entry = config.get(facts.entry);
    if let Some(key) = ["command", "auth", "bearer_token_env_var"].into_iter().find(|key| !entry[*key].is_null()) {
        let place = facts.entry.join(".");
        return Err(format!("{} has {place} with `{key}`: remove or rename that first", config.path().display()).into());
    }
    let header = config.expanded(&[facts.entry, &[facts.headers, header_name(facts, config)]].concat());
    Ok(header.and_then(|header| Some(header.strip_prefix("Bearer ")?.trim().to_owned())))
}

/// All that the harness needs in order to reach Graft at `url`.
pub(super) fn server_settings(harness: &dyn Harness, config: &Config, url: &Url, token: &str) -> Vec<Setting> {
    let facts = harness.facts();
    let entry = config.get(facts.entry);
    let header = json!({ header_name(facts, config): format!("Bearer {token}") });
    let enabled = (entry["enabled"] == false).then_some(true);
    let common = json!({ "url": url, facts.headers: header, "enabled": enabled });
    [common, harness.own_settings(entry)].iter().flat_map(|tree| Setting::all_of(facts.entry, tree)).collect()
}

/// The header's name as the file spells it, so that it is not sent twice.
fn header_name<'a>(facts: &Facts, config: &'a Config) -> &'a str {
    let mut names = config.get(facts.entry)[facts.headers].as_object().into_iter().flat_map(|headers| headers.keys());
    names.find(|name| name.eq_ignore_ascii_case("authorization")).map_or("Authorization", String::as_str)
}
