//! Claude Code.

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

    /// Its command can only add an entry, and takes it as an argument, which the machine's other users can see. So the
    /// command adds one without the token.
    fn writer(&self, config: &Config, settings: &[Setting]) -> Result<Option<Program>> {
        if !config.get(self.facts().entry).is_null() {
            return Ok(None);
        }
        let url = &Setting::as_tree(settings)?["mcpServers"]["graft"]["url"];
        let entry = json!({ "type": "http", "url": url }).to_string();
        Ok(Program::find("claude", &["mcp", "add-json", "--scope", "user", "graft", &entry]))
    }
}
