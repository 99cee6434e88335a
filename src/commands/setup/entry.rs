//! Graft's entry in a harness's settings, as the harness would use it. `graft doctor` reads it, and nothing is run.

use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use super::config::Config;
use super::harnesses::{Facts, HarnessName, present_token};
use super::program::Program;
use crate::commands::login::{server_url, usual_server};
use crate::error::{About, Result};
use crate::settings::web_url;
use crate::text;

/// What one harness's settings file says about Graft.
pub(in crate::commands) struct HarnessSettings {
    pub harness: HarnessName,
    pub title: &'static str,
    pub file: PathBuf,
    pub entry: Entry,
}

pub(in crate::commands) enum Entry {
    NoFile,
    /// The file cannot be read or parsed, for this reason.
    Unreadable(String),
    Absent,
    /// The harness cannot use the entry, for this reason.
    Unusable(String),
    /// Only the harness can tell where the entry leads, for this reason.
    Unknown(String),
    Found(Endpoint),
}

/// Where an entry leads, and the token that goes there.
pub(in crate::commands) struct Endpoint {
    pub url: Url,
    pub token: Token,
    /// Whether `graft setup` can rewrite the entry. It refuses one that it would not have written.
    pub is_rewritable: bool,
}

pub(in crate::commands) enum Token {
    Given(String),
    /// It comes from a variable that is not set here.
    Unset,
    /// The entry says that the harness signs in by OAuth.
    OAuth,
    Absent,
}

impl HarnessSettings {
    pub(in crate::commands) fn read(name: HarnessName) -> Self {
        let harness = name.harness();
        let facts = harness.facts();
        let (file, entry) = match harness.file() {
            Ok(file) => {
                let entry = Config::read(file.clone(), facts.format).map(|config| entry(facts, &config));
                (file, entry)
            }
            Err(error) => (PathBuf::new(), Err(error)),
        };
        let entry = entry.unwrap_or_else(|error| Entry::Unreadable(error.to_string()));
        Self { harness: name, title: facts.title, file, entry }
    }

    pub(in crate::commands) fn endpoint(&self) -> Option<&Endpoint> {
        match &self.entry {
            Entry::Found(endpoint) => Some(endpoint),
            _ => None,
        }
    }
}

fn entry(facts: &Facts, config: &Config) -> Entry {
    let Some(keys) = entry_keys(facts, config) else {
        return if !config.path().exists() {
            Entry::NoFile
        } else if config.text().contains("$include") {
            Entry::Unknown("it may be in an included file".to_owned())
        } else {
            Entry::Absent
        };
    };
    let is_rewritable = keys == facts.entry && present_token(facts, config).is_ok();
    let entry = config.get(&keys);
    let read = if entry["enabled"] == false {
        Err("it has `enabled` set to false".into())
    } else if entry["command"].is_null() {
        over_http(facts, config, &keys, is_rewritable)
    } else {
        over_stdio(config, &keys)
    };
    read.unwrap_or_else(|error| Entry::Unusable(error.to_string()))
}

/// The keys of the entry named `graft`, or else of the first that holds an agent's token or names its variable.
fn entry_keys<'a>(facts: &Facts, config: &'a Config) -> Option<Vec<&'a str>> {
    if !config.get(facts.entry).is_null() {
        return Some(facts.entry.to_vec());
    }
    let (_, group) = facts.entry.split_last()?;
    let mut entries = config.get(group).as_object()?.iter();
    let (name, _) = entries.find(|(_, entry)| entry.to_string().to_lowercase().contains("graft_agent_"))?;
    Some([group, &[name.as_str()]].concat())
}

fn over_http(facts: &Facts, config: &Config, keys: &[&str], is_rewritable: bool) -> Result<Entry> {
    let entry = config.get(keys);
    if entry["url"].is_null() {
        return Err("it has no `url`".into());
    }
    let url = entry["url"].as_str().unwrap_or_default();
    if has_variable(url) {
        return Ok(not_filled_in("`url`"));
    }
    let url = web_url(url.trim()).about("its `url` is wrong")?;
    let mut headers = entry[facts.headers].as_object().into_iter().flat_map(|headers| headers.keys());
    let token = if let Some(name) = headers.find(|name| name.eq_ignore_ascii_case("authorization")) {
        match config.expanded(&[keys, &[facts.headers, name.as_str()]].concat()) {
            Some(header) => Token::Given(bearer(&header).ok_or("its Authorization header lacks `Bearer`")?),
            None => Token::Unset,
        }
    } else if let Some(variable) = entry["bearer_token_env_var"].as_str() {
        config.variable(variable).map_or(Token::Unset, Token::Given)
    } else if entry["auth"].is_null() {
        Token::Absent
    } else {
        Token::OAuth
    };
    Ok(Entry::Found(Endpoint { url, token, is_rewritable }))
}

/// An entry that starts `graft mcp` leads where that would relay to, by the entry's own variables.
fn over_stdio(config: &Config, keys: &[&str]) -> Result<Entry> {
    let entry = config.get(keys);
    let Some(command) = config.expanded(&[keys, &["command"]].concat()) else { return Ok(unset("`command`")) };
    if Program::find(&command, &[]).is_none() {
        // Messages quote a setting as it is written, because a variable in it may hold a secret.
        return Err(format!("its command {} is not a file, nor on the PATH", entry["command"]).into());
    }
    // The outer option says whether the entry has the variable, and the inner whether its value is known here.
    let variable =
        |name: &str| (!entry["env"][name].is_null()).then(|| config.expanded(&[keys, &["env", name]].concat()));
    let token = match (variable("GRAFT_AGENT_TOKEN"), variable("GRAFT_AGENT_TOKEN_FILE")) {
        (Some(_), Some(_)) => return Err("it sets both GRAFT_AGENT_TOKEN and GRAFT_AGENT_TOKEN_FILE".into()),
        (Some(Some(token)), None) => Token::Given(bearer(&token).unwrap_or(token)),
        (None, Some(Some(file))) => Token::Given(
            text::read(Path::new(&file))
                .map_err(|_| format!("its token file {} cannot be read", entry["env"]["GRAFT_AGENT_TOKEN_FILE"]))?,
        ),
        (Some(None), None) | (None, Some(None)) => Token::Unset,
        (None, None) if Path::new(&command).ends_with("graft") => {
            return Err("its `env` has no GRAFT_AGENT_TOKEN".into());
        }
        (None, None) => return Ok(Entry::Unknown("it starts another program than `graft mcp`".to_owned())),
    };
    if Path::new(&command).ends_with("graft") && !entry["args"].to_string().contains("mcp") {
        return Err("its `args` lack \"mcp\", so it would start a second server".into());
    }
    let server = match &entry["env"]["GRAFT_URL"] {
        Value::Null => usual_server()?,
        Value::String(url) if has_variable(url) => return Ok(not_filled_in("GRAFT_URL")),
        url => server_url(url.as_str().unwrap_or_default()).about("its GRAFT_URL is wrong")?,
    };
    Ok(Entry::Found(Endpoint { url: server.join("/mcp")?, token, is_rewritable: false }))
}

fn bearer(header: &str) -> Option<String> {
    let (scheme, token) = header.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.to_owned())
}

fn has_variable(text: &str) -> bool {
    text.contains("${")
}

/// An agent can write to the file, so a variable in an address could carry any secret of this shell to any host.
fn not_filled_in(setting: &str) -> Entry {
    Entry::Unknown(format!("its {setting} names a variable, which may hold a secret"))
}

fn unset(setting: &str) -> Entry {
    Entry::Unknown(format!("its {setting} names a variable that is not set here"))
}
