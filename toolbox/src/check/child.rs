//! The check in a process of its own, which may crash or be killed without harm to the server.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use graft_domain::Failure;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::analysis::{Analysis, analyse};
use super::files;
use crate::diagnostic::{Diagnostic, Rule};
use crate::source::{ENTRY, SourceFile};
use crate::worker::confine;

/// Runs [`analyse`] in `program worker check`.
pub(crate) async fn in_child(
    program: &Path,
    files: &[SourceFile],
    schema: Option<&Value>,
) -> Result<Analysis, Failure> {
    if let Some(refusal) = files::too_large(files) {
        return Ok(Analysis::refused(vec![refusal]));
    }
    let request = serde_json::to_vec(&(files, schema)).map_err(Failure::internal)?;
    let mut child = Command::new(program)
        .args(["worker", "check"])
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| Failure::internal(format!("{} could not be started: {error}", program.display())))?;
    let exchange = async {
        if let Some(mut stdin) = child.stdin.take() {
            // A write fails if the child has died, and its exit status then gives the cause.
            let _ = stdin.write_all(&request).await;
        }
        child.wait_with_output().await
    };
    let Ok(output) = tokio::time::timeout(DEADLINE, exchange).await else {
        return Ok(too_complex("The check ran out of time on this module and schema."));
    };
    let output = output.map_err(Failure::internal)?;
    match output.status.code() {
        Some(0) => serde_json::from_slice(&output.stdout).map_err(Failure::internal),
        None | Some(PANICKED) => {
            Ok(too_complex("The module or its schema is too deeply nested or too complex to check."))
        }
        Some(code) => Err(Failure::internal(format!("the check's process ended with status {code}"))),
    }
}

fn too_complex(message: &str) -> Analysis {
    let hint = "Flatten deeply nested expressions, and split very long ones into statements.";
    Analysis::refused(vec![Diagnostic::new(Rule::TooLarge, ENTRY, message, hint)])
}

/// The child's side: a request on standard input, its analysis on standard output.
pub(crate) fn serve() -> io::Result<()> {
    confine(MEMORY_BYTES);
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let analysis = match serde_json::from_slice::<(Vec<SourceFile>, Option<Value>)>(&request) {
        Ok((files, schema)) => analyse(&files, schema.as_ref()),
        // The parent always sends valid JSON, so parsing fails only on a schema that is nested too deeply.
        Err(_) => too_complex("The schema is too deeply nested to check."),
    };
    let mut stdout = io::stdout().lock();
    stdout.write_all(&serde_json::to_vec(&analysis)?)?;
    stdout.flush()
}

const DEADLINE: Duration = Duration::from_secs(30);
const MEMORY_BYTES: usize = 1 << 30;
/// The status of a Rust program that panicked.
const PANICKED: i32 = 101;
