//! Claude Code. It keeps much else in its file and rewrites it as it runs, so only its own commands write to it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::facts::{Facts, Harness, path_from};
use crate::commands::setup::config::{Config, Setting};
use crate::commands::setup::formats::Format;
use crate::commands::setup::program::Program;
use crate::error::Result;

pub(in crate::commands::setup) struct Claude;

impl Harness for Claude {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "Claude Code",
            kind: "other",
            format: Format::Json5,
            entry: &["mcpServers", "graft"],
            headers: "headers",
            program: "claude",
            probe: &["mcp", "get", "graft"],
            probe_prints: " Connected",
            next_step: "Start a new session of Claude Code.",
        }
    }

    fn file(&self) -> Result<PathBuf> {
        Ok(path_from("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"))
    }

    fn own_settings(&self, _: &Value) -> Value {
        json!({ "type": "http" })
    }

    fn writers(&self, config: &Config, settings: &[Setting]) -> Result<Vec<Program>> {
        let command = |verb| {
            Program::find("claude", &["mcp", verb, "--scope", "user", "graft"]).ok_or("`claude` is not on the PATH")
        };
        let present = config.get(self.facts().entry);
        let whole = Setting::merged(json!({ "mcpServers": { "graft": present } }), settings)?;
        let add = command("add-json")?.with_secret_argument(whole["mcpServers"]["graft"].to_string());
        // It cannot change an entry, only add one.
        Ok(if present.is_null() { vec![add] } else { vec![command("remove")?, add] })
    }
}
