//! `graft setup`.

mod files;
mod harnesses;

use std::io::Write as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;
use std::process::Stdio;

use tempfile::TempDir;

use crate::support::*;

/// A scratch home folder with no harness installed, unless `programs` names a folder.
pub struct Home {
    folder: TempDir,
    programs: String,
}

impl Home {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), programs: String::new() }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        std::fs::write(self.path(file), content).unwrap();
    }

    /// Puts a shell script of this name on the `PATH`.
    fn install(&mut self, name: &str, script: &str) {
        let file = format!("bin/{name}");
        self.write(&file, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(self.path(&file), std::fs::Permissions::from_mode(0o700)).unwrap();
        self.programs = self.path("bin").display().to_string();
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    /// Runs `graft`, and gives all that it printed, as an error if it failed. An owner without a token is not signed in.
    pub fn graft(&self, owner: &Operator, arguments: &str, stdin: &str) -> Result<String, String> {
        let mut command = graft(self.folder.path());
        command.env_clear().env("HOME", self.folder.path()).env("GRAFT_CONFIG_DIR", self.path("config"));
        command.env("PATH", &self.programs).env("GRAFT_URL", &owner.url).env("GRAFT_TOKEN", &owner.token);
        command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).ok();
        let output = child.wait_with_output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!printed.contains("graft_agent_") && !printed.contains("whsec_"), "{printed}");
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }

    pub fn setup(&self, owner: &Operator, arguments: &str) -> Result<String, String> {
        self.graft(owner, &format!("setup {arguments}"), "")
    }
}

pub const HERMES: &str = ".hermes/config.yaml";
pub const OPENCLAW: &str = ".openclaw/openclaw.json";
pub const CODEX: &str = ".codex/config.toml";
pub const CLAUDE: &str = ".claude.json";

async fn agent_names(owner: &Operator) -> Vec<String> {
    owner.list("/agents").await.iter().map(|agent| text(&agent["name"])).collect()
}

#[tokio::test]
async fn a_dry_run_shows_the_changes_and_a_second_run_makes_none() {
    let server = Server::start().await;
    let home = Home::new();
    let shown = home.setup(&server, "hermes --dry-run").unwrap();
    assert!(shown.contains("mcp_servers.graft.headers.Authorization = (a secret)"), "{shown}");
    assert!(agent_names(&server).await.is_empty() && !home.path(HERMES).exists());

    for (harness, file) in [("hermes", HERMES), ("openclaw", OPENCLAW), ("codex", CODEX), ("claude", CLAUDE)] {
        assert!(home.setup(&server, harness).unwrap().contains("A call with the agent's token arrived."));
        let first = home.read(file);
        assert!(home.setup(&server, harness).unwrap().contains("needs no change"));
        assert_eq!(home.read(file), first);
        assert_eq!(home.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(agent_names(&server).await, ["Hermes", "OpenClaw", "Codex", "Claude Code"]);
}

#[tokio::test]
async fn an_agent_on_another_machine_keeps_its_token_unless_it_is_named() {
    let server = Server::start().await;
    let elsewhere = server.agent_with(json!({ "name": "Codex" })).await;
    let owner_of = async |owner: &Operator| {
        owner.post("/agents/identify", json!({ "token": elsewhere.token })).await.ok()["agent"]["id"].take()
    };
    Home::new().setup(&server, "codex").unwrap();
    assert_eq!(owner_of(&server).await, elsewhere.id);
    assert_eq!(owner_of(&server.invite("member@example.com").await).await, Value::Null);
    assert!(Home::new().setup(&server, "codex --name codex").unwrap().contains("gets a new token"));
    assert_eq!(owner_of(&server).await, Value::Null);
    assert_eq!(agent_names(&server).await, ["Codex", "Codex 2"]);
}

#[tokio::test]
async fn no_operator_token_is_left_whether_it_signs_in_or_finds_a_login() {
    let server = Server::start().await;
    let nobody = server.with_token("");
    let tokens = server.list("/tokens").await.len();
    let home = Home::new();
    home.graft(&nobody, &format!("setup codex --email {ADMIN_EMAIL}"), PASSWORD).unwrap();
    assert!(!home.path("config").exists());

    home.graft(&nobody, &format!("login --email {ADMIN_EMAIL}"), PASSWORD).unwrap();
    home.setup(&nobody, "codex --keep-login").unwrap();
    assert!(home.setup(&nobody, "codex").unwrap().contains("Signed out"));
    assert!(!home.path("config/login.json").exists());
    assert_eq!(server.list("/tokens").await.len(), tokens);
}

#[tokio::test]
async fn a_harness_is_not_made_to_listen_for_a_wake_that_graft_refuses() {
    let server = Server::builder().unset("GRAFT_PRIVATE_HOSTS").start().await;
    let home = Home::new();
    let printed = home.setup(&server.invite("member@example.com").await, "openclaw").unwrap();
    assert!(printed.contains("Waking is not set up") && printed.contains("GRAFT_PRIVATE_HOSTS"), "{printed}");
    assert!(!home.read(OPENCLAW).contains("hooks"));
}

#[tokio::test]
async fn a_harness_s_command_gets_no_operator_token_and_its_failure_leaves_no_agent() {
    let server = Server::start().await;
    let mut home = Home::new();
    home.install("claude", "echo \"refused [$GRAFT_TOKEN] $*\"; exit 3");
    assert!(home.setup(&server, "claude").unwrap_err().contains("refused [] mcp add-json"));
    assert!(agent_names(&server).await.is_empty());
}

#[tokio::test]
async fn the_agent_s_token_is_in_no_command_s_arguments() {
    let server = Server::start().await;
    let mut home = Home::new();
    home.install("claude", "echo \"$*\" >> \"$HOME/arguments\"; echo 'Status: Connected'");
    home.write(CLAUDE, "{\n  \"numStartups\": 3\n}");
    home.setup(&server, "claude").unwrap();
    let arguments = home.read("arguments");
    assert!(arguments.contains("add-json") && !arguments.contains("graft_agent_"), "{arguments}");
    let file: Value = serde_json::from_str(&home.read(CLAUDE)).unwrap();
    assert_eq!(file["numStartups"], 3);
    assert!(text(&file["mcpServers"]["graft"]["headers"]["Authorization"]).starts_with("Bearer graft_agent_"));
}

#[tokio::test]
async fn a_file_cannot_name_the_operator_token_as_the_secret_of_its_wakes() {
    let server = Server::start().await;
    let home = Home::new();
    home.write(OPENCLAW, "{ hooks: { token: '${GRAFT_TOKEN}' } }");
    let printed = home.setup(&server, "openclaw").unwrap();
    assert!(printed.contains("Waking is not set up: `hooks.token`"), "{printed}");
    assert!(printed.contains("Start it without GRAFT_TOKEN"), "{printed}");
    let agent = text(&server.list("/agents").await[0]["id"]);
    assert_eq!(server.get(&format!("/agents/{agent}")).await.ok()["wake"], Value::Null);
}
