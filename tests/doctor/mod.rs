//! `graft doctor`.

mod channels;
mod harnesses;
mod os_user;
mod server;

use std::process::{Command, Stdio};

use tokio::io::AsyncWriteExt as _;

use crate::setup::{CLAUDE, CODEX, HERMES, Home, OPENCLAW};
use crate::support::*;

/// What `--json` printed.
struct Report(Value);

impl Report {
    /// Runs it as the owner, who is not signed in if the token is empty.
    async fn of(home: &Home, owner: &Operator, arguments: &[&str]) -> Self {
        Self::from(doctor(home, owner).args(arguments), "").await
    }

    async fn from(command: &mut Command, stdin: &str) -> Self {
        let (status, printed) = run(command.arg("--json"), stdin).await;
        let report = Self(serde_json::from_str(&printed).unwrap());
        let checks = report.0["checks"].as_array().unwrap();
        assert_eq!(status, i32::from(checks.iter().any(|check| check["status"] == "broken")), "{printed}");
        for check in checks.iter().filter(|check| check["status"] == "broken" || check["status"] == "warning") {
            assert!(check["remedy"].is_string(), "{check}");
        }
        report
    }

    /// Asserts a check's status, and words in its message or remedy. `name` may end with a space and the subject.
    #[track_caller]
    fn has(&self, name: &str, status: &str, words: &str) -> &Self {
        let (name, subject) = name.split_once(' ').map_or((name, None), |(name, subject)| (name, Some(subject)));
        let mut checks = self.0["checks"].as_array().unwrap().iter();
        let check = checks.find(|it| it["check"] == name && subject.is_none_or(|subject| it["subject"] == subject));
        let check = check.unwrap_or_else(|| panic!("no {name} in {:#}", self.0));
        let said = format!("{} {}", text(&check["message"]), check["remedy"].as_str().unwrap_or_default());
        assert!(check["status"] == status && said.contains(words), "expected {status} and {words:?}: {check:#}");
        self
    }

    #[track_caller]
    fn has_nothing_broken(&self) -> &Self {
        assert_eq!(self.0["broken"], 0, "{:#}", self.0);
        self
    }
}

/// The command, with no setting but a scratch home folder and the owner's server and token.
fn doctor(home: &Home, owner: &Operator) -> Command {
    doctor_at(env!("CARGO_BIN_EXE_graft"), home, owner)
}

fn doctor_at(program: impl AsRef<std::ffi::OsStr>, home: &Home, owner: &Operator) -> Command {
    let mut command = Command::new(program);
    command.arg("doctor").current_dir(home.path("")).env_clear().env("HOME", home.path("")).env("PATH", "");
    command.env("GRAFT_CONFIG_DIR", home.path("config")).env("GRAFT_DATA_DIR", home.path("data"));
    command.env("GRAFT_URL", &owner.url).env("GRAFT_TOKEN", &owner.token);
    command
}

/// Gives the exit status and stdout. Neither stream may hold a token.
async fn run(command: &mut Command, stdin: &str) -> (i32, String) {
    let mut command = tokio::process::Command::from(std::mem::replace(command, Command::new("")));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).await.ok();
    let output = child.wait_with_output().await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    for secret in ["graft_agent_", "graft_op_", PASSWORD] {
        assert!(!stdout.contains(secret) && !stderr.contains(secret), "{stdout}{stderr}");
    }
    assert!(!stdout.is_empty(), "{stderr}");
    (output.status.code().unwrap(), stdout)
}

/// The address of a server that has stopped.
async fn stopped_server() -> String {
    let mut server = Server::start().await;
    server.stop().await;
    server.url.clone()
}

#[tokio::test]
async fn a_first_install_has_nothing_broken_and_is_found_by_its_harness_s_entry() {
    let server = Server::start().await;
    let home = Home::new();
    home.setup(&server, "hermes").unwrap();
    let settings = home.read(HERMES);
    let state = async || json!([server.list("/activity").await, server.list("/tokens").await.len()]);
    let before = state().await;

    let (status, printed) = run(doctor(&home, &server.with_token("")).env_remove("GRAFT_URL"), "").await;
    assert_eq!(status, 0, "{printed}");
    for line in [
        format!("ok           harness \"Hermes\": {}/mcp accepts the token in", server.url).as_str(),
        "warning      links: Links start with",
        "\n             -> To answer on a phone",
        "-> `graft doctor --url ADDRESS --email YOUR_EMAIL`",
        "not checked  telegram: This needs a sign-in.",
        "Nothing was found broken.",
    ] {
        assert!(printed.contains(line), "{printed}");
    }

    let mut remedy = doctor(&home, &server.with_token(""));
    remedy.env_remove("GRAFT_URL").args(["--url", &server.url, "--email", ADMIN_EMAIL]);
    let signed_in = Report::from(&mut remedy, PASSWORD).await;
    signed_in.has_nothing_broken().has("login", "ok", ADMIN_EMAIL).has("wake Hermes", "unchecked", "--test");
    assert_eq!((state().await, home.read(HERMES)), (before, settings));
    assert!(!home.path("config").exists());
}

#[tokio::test]
async fn a_sign_in_that_fails_hides_no_other_check() {
    let server = Server::start().await;
    let home = Home::new();
    let stale = Report::of(&home, &server.with_token("graft_op_unknown"), &[]).await;
    stale.has("login", "broken", "does not know it").has("server", "ok", "").has("wake", "unchecked", "sign-in");

    let nobody = server.with_token("");
    Report::from(doctor(&home, &nobody).args(["--email", ADMIN_EMAIL]), "wrong").await.has("login", "broken", "failed");
    home.write("config/login.json", "{");
    Report::of(&home, &nobody, &[]).await.has("login", "broken", "damaged").has("public-url", "ok", "");
}
