//! Runs a harness's own command.

use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt as _;
use tokio::process::Command;

use crate::error::{About, Result};
use crate::output::with_progress;

pub(super) struct Program {
    path: PathBuf,
    shown: String,
    /// The machine's other users can see these, so a secret goes in `input`.
    arguments: Vec<String>,
    input: String,
}

impl Program {
    /// The command, if its program is on the `PATH`.
    pub(super) fn find(name: &str, arguments: &[&str]) -> Option<Self> {
        let folders = std::env::var_os("PATH")?;
        let path = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())?;
        let shown = format!("{name} {}", arguments.join(" "));
        Some(Self { path, shown, arguments: arguments.iter().map(ToString::to_string).collect(), input: String::new() })
    }

    pub(super) fn with_input(self, input: String) -> Self {
        Self { input, ..self }
    }

    /// Returns what it printed, without `token`. It fails unless the command succeeds.
    pub(super) async fn run(&self, token: &str) -> Result<String> {
        let mut command = Command::new(&self.path);
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| !is_for_harness(name)) {
                command.env_remove(name);
            }
        }
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().about(self.path.display())?;
        if let Some(mut stdin) = child.stdin.take() {
            // A command that fails early does not read its input, and its status says why.
            stdin.write_all(self.input.as_bytes()).await.ok();
        }
        let ended = tokio::time::timeout(PATIENCE, child.wait_with_output());
        let ended = with_progress(&format!("Running `{self}`"), ended).await;
        let output = ended.map_err(|_| format!("`{self}` did not end within {} s", PATIENCE.as_secs()))??;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().replace(token, "…");
        if output.status.success() { Ok(printed) } else { Err(format!("`{self}` failed:\n{printed}").into()) }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// Whether a harness may have this variable's value. It must get no operator token, and none of a server's secrets.
pub(super) fn is_for_harness(variable: &str) -> bool {
    !variable.starts_with("GRAFT_") || variable == "GRAFT_AGENT_TOKEN"
}

const PATIENCE: Duration = Duration::from_secs(180);
