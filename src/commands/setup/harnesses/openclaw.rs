//! OpenClaw.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::facts::{Facts, Harness, WakeOptions, Waking, path_from, secret_at};
use crate::commands::setup::config::{Config, Setting};
use crate::commands::setup::formats::{Format, has_comments};
use crate::commands::setup::program::Program;
use crate::error::Result;

pub(in crate::commands::setup) struct OpenClaw;

impl Harness for OpenClaw {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "OpenClaw",
            kind: "openclaw",
            format: Format::Json5,
            entry: &["mcp", "servers", "graft"],
            headers: "headers",
            program: "openclaw",
            probe: &["mcp", "probe", "graft"],
            probe_prints: "tools",
            next_step: "Restart OpenClaw's gateway, if it is running.",
        }
    }

    fn file(&self) -> Result<PathBuf> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        if variable("OPENCLAW_CONFIG_PATH").is_some() {
            return path_from("OPENCLAW_CONFIG_PATH", "");
        }
        let folder = match (variable("OPENCLAW_STATE_DIR"), variable("OPENCLAW_PROFILE").filter(|it| it != "default")) {
            (Some(_), _) => path_from("OPENCLAW_STATE_DIR", "")?,
            (None, Some(profile)) => path_from("OPENCLAW_HOME", "")?.join(format!(".openclaw-{profile}")),
            (None, None) => path_from("OPENCLAW_HOME", "")?.join(".openclaw"),
        };
        Ok(folder.join("openclaw.json"))
    }

    /// Without these it tries an older transport, and gives the list of tools only 1.5 s.
    fn own_settings(&self, present: &Value) -> Value {
        json!({ "transport": "streamable-http", "requestTimeoutMs": present["requestTimeoutMs"].is_null().then_some(120_000) })
    }

    fn waking(&self, config: &Config, options: &WakeOptions) -> Option<Result<Waking>> {
        Some(waking(config, options))
    }

    /// Its own command drops comments and refuses a link, so such a file is edited. So is one with parts in other files,
    /// which the command would write to.
    fn writer(&self, config: &Config, settings: &[Setting]) -> Result<Option<Program>> {
        let is_plain = !has_comments(config.text()) && !config.path().is_symlink() && !config.text().contains(INCLUDE);
        let patch = Setting::as_tree(settings)?.to_string();
        let program = Program::find("openclaw", &["config", "patch", "--stdin"]).filter(|_| is_plain);
        Ok(program.map(|program| program.with_input(patch)))
    }
}

fn waking(config: &Config, options: &WakeOptions) -> Result<Waking> {
    let parts: [&[&str]; 3] = [&[INCLUDE], &["hooks", INCLUDE], &["gateway", INCLUDE]];
    if parts.into_iter().any(|keys| !config.get(keys).is_null()) {
        return Err("its hooks may be set in an included file, so use the agent's Setup page".into());
    }
    let secret = secret_at(config, &["hooks", "token"])?;
    let scheme = if *config.get(&["gateway", "tls", "enabled"]) == true { "https" } else { "http" };
    let port = config.variable("OPENCLAW_GATEWAY_PORT").or(config.expanded(&["gateway", "port"]));
    let path = config.expanded(&["hooks", "path"]).unwrap_or("hooks".to_owned());
    let usual_url =
        format!("{scheme}://127.0.0.1:{}/{}/wake", port.as_deref().unwrap_or("18789"), path.trim_matches('/'));
    let settings = Setting::all_of(&["hooks"], &json!({ "enabled": true, "token": secret }));
    Ok(Waking { url: options.wake_url.as_ref().map_or(usual_url, ToString::to_string), secret, settings })
}

const INCLUDE: &str = "$include";
