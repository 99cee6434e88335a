//! Runs npm, and Node for the bundler, with a deadline, a size cap and none of Graft's environment.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::process::Command;

use super::policy::{self, Dependencies, MANIFEST, SMALLER, refusal};
use crate::blocking::blocking;
use crate::diagnostic::{Diagnostic, Rule};
use crate::draft::BuildError;
use crate::source::LOCK_FILE;
use crate::version::StagingFolder;

/// Installs into an empty folder inside `folder`, and returns it. The lockfile is checked before any package is
/// unpacked.
pub(super) async fn install(folder: &StagingFolder, dependencies: &Dependencies) -> Result<PathBuf, BuildError> {
    let project = folder.path().join("npm");
    let manifest = json!({ "name": "tool", "private": true, "dependencies": dependencies });
    tokio::fs::create_dir(&project).await?;
    tokio::fs::write(project.join(MANIFEST), manifest.to_string()).await?;
    npm(&project, &["install", "--package-lock-only"]).await?;
    policy::check_lock(&serde_json::from_slice(&tokio::fs::read(project.join(LOCK_FILE)).await?).unwrap_or_default())?;
    npm(&project, &["ci"]).await?;
    if size_of(project.join("node_modules")).await? > MAX_INSTALLED_BYTES {
        return Err(too_large().into());
    }
    Ok(project)
}

async fn npm(project: &Path, arguments: &[&str]) -> Result<(), BuildError> {
    let mut npm = command("npm", project);
    npm.args(arguments).args(FLAGS).arg("--prefix").arg(project).arg("--cache").arg(project.join("cache"));
    // An older npm ignores these settings, but the lockfile check still refuses such packages. `--git` names a missing
    // file, so that npm cannot run git.
    npm.envs(["git", "remote", "file", "directory"].map(|kind| (format!("npm_config_allow_{kind}"), "none")));
    npm.arg("--git").arg(project.join("no-git"));
    let output = tokio::select! {
        output = run(npm, "npm") => output?,
        error = watch_size(project) => return Err(error),
    };
    if output.status.success() { Ok(()) } else { Err(failed(&output, project).into()) }
}

/// A command that sees only what is needed to find the operator's registry, proxy and certificates.
pub(super) fn command(program: &str, folder: &Path) -> Command {
    let kept = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept));
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().envs(kept);
    command
}

fn is_kept(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    match name.strip_prefix("npm_config_") {
        Some(setting) => setting.starts_with("//") || setting.ends_with(":registry") || has(KEPT_SETTINGS, setting),
        None => has(KEPT_VARIABLES, &name),
    }
}

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

/// Runs a command to its end. It and its children are killed at the deadline, or when the publish is dropped.
pub(super) async fn run(mut command: Command, name: &str) -> Result<Output, BuildError> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let child = match command.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let message = format!("This module uses packages, and `{name}` is not installed where Graft runs.");
            let hint = "Have Graft's operator install Node.js with npm, or call the API with ctx.fetch and no package.";
            return Err(refusal(message, hint).into());
        }
        spawned => spawned?,
    };
    let mut group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let late = |_| refusal(format!("`{name}` did not finish within 5 minutes."), "Try again, or use smaller packages.");
    let output = tokio::time::timeout(DEADLINE, child.wait_with_output()).await.map_err(late)??;
    // The process has ended and its id may be reused, so the group must no longer be killed.
    group.0 = None;
    Ok(output)
}

struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Returns only if the folder, downloads included, grows to twice the size limit or cannot be measured.
async fn watch_size(project: &Path) -> BuildError {
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        match size_of(project.to_owned()).await {
            Ok(bytes) if bytes <= 2 * MAX_INSTALLED_BYTES => {}
            Ok(_) => return too_large().into(),
            Err(error) => return error,
        }
    }
}

async fn size_of(folder: PathBuf) -> Result<u64, BuildError> {
    blocking(move || {
        let mut pending = vec![folder];
        let mut bytes = 0;
        while let Some(folder) = pending.pop() {
            // npm moves files while this counts them.
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(metadata) = entry.metadata() else { continue };
                bytes += metadata.len().max(SMALLEST_FILE);
                pending.extend(metadata.is_dir().then(|| entry.path()));
            }
        }
        Ok(bytes)
    })
    .await
}

fn too_large() -> Diagnostic {
    Diagnostic::new(Rule::TooLarge, MANIFEST, "The installed packages take more than 256 MiB.", SMALLER)
}

/// npm's own reason, without the operator's paths and addresses.
fn failed(output: &Output, project: &Path) -> Diagnostic {
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let code = reply["error"]["code"].as_str().unwrap_or("?");
    let summary = reply["error"]["summary"].as_str();
    let summary = summary.unwrap_or("it gave no reason").replace(&*project.to_string_lossy(), ".");
    let words: Vec<_> = summary.split_whitespace().map(without_host).collect();
    let message = format!("npm could not install the packages ({code}): {}", words.join(" "));
    tracing::warn!(%message, "an install failed");
    let hint = match code {
        "E404" | "ETARGET" | "ENOVERSIONS" => "Check the package's name, and that this exact version exists.",
        "ERESOLVE" | "EBADPLATFORM" => "Choose versions that fit together, and that run anywhere.",
        _ if code.starts_with("EALLOW") || summary.contains("git") => {
            "Only registry packages are installed, at any depth. Try another version or package."
        }
        _ => "Try again. If it keeps failing, Graft's operator should check that npm reaches its registry.",
    };
    refusal(message, hint)
}

/// Keeps only the last part of a URL, because a registry's address may hold its password.
fn without_host(word: &str) -> &str {
    if word.contains("://") { word.trim_end_matches('/').rsplit(['/', '@']).next().unwrap_or_default() } else { word }
}

const FLAGS: [&str; 12] = [
    "--ignore-scripts",
    "--no-bin-links",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--no-global",
    "--package-lock",
    "--lockfile-version=3",
    "--omit-lockfile-registry-resolved",
    "--include=optional",
    "--loglevel=error",
    "--json",
];
const KEPT_VARIABLES: &str = "path home tmpdir http_proxy https_proxy no_proxy node_extra_ca_certs ssl_cert_file \
    ssl_cert_dir npm_token node_auth_token volta_home asdf_dir asdf_data_dir mise_data_dir";
const KEPT_SETTINGS: &str = "registry userconfig globalconfig proxy https_proxy noproxy ca cafile strict_ssl before \
    min_release_age fetch_retries fetch_timeout";
const MAX_INSTALLED_BYTES: u64 = 256 << 20;
/// So that a great many empty files count too.
const SMALLEST_FILE: u64 = 1024;
const DEADLINE: Duration = Duration::from_secs(300);
const WATCH_EVERY: Duration = Duration::from_secs(1);
