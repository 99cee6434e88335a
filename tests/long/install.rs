//! Each way of installing Graft, from an empty folder to a write that the real Hermes has had approved.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

use crate::support::*;

#[tokio::test]
#[ignore = "needs Hermes, and a release build"]
async fn the_wheel_takes_hermes_to_an_approved_write() {
    let (_dist, wheel) = package(".whl");
    let machine = Machine::new();
    succeed(machine.command("python3").args(["-m", "venv", "venv"]));
    succeed(machine.command(machine.folder.path().join("venv/bin/pip")).args(["install", "--no-index"]).arg(wheel));
    machine.approve_a_write("the wheel", &machine.folder.path().join("venv/bin/graft")).await;
}

#[tokio::test]
#[ignore = "needs Hermes, and a release build"]
async fn the_npm_package_takes_hermes_to_an_approved_write() {
    let (_dist, package) = package(".tgz");
    let machine = Machine::new();
    let options = ["install", "--global", "--offline", "--no-audit", "--no-update-notifier", "--prefix"];
    succeed(machine.command("npm").args(options).arg(machine.folder.path()).arg(package));
    machine.approve_a_write("the npm package", &machine.folder.path().join("bin/graft")).await;
}

/// It builds the last commit, in `CARGO_TARGET_DIR` if that is set.
#[tokio::test]
#[ignore = "needs Hermes, and builds for minutes"]
async fn cargo_install_takes_hermes_to_an_approved_write() {
    let machine = Machine::new();
    let repository = url::Url::from_file_path(REPOSITORY).unwrap();
    let mut cargo = Command::new("cargo");
    cargo.args(["install", "--locked", "--git", repository.as_str(), "graft", "--root"]).arg(machine.folder.path());
    succeed(cargo.current_dir(REPOSITORY));
    machine.approve_a_write("cargo install", &machine.folder.path().join("bin/graft")).await;
}

/// Packs the release build. It gives the folder of the packages, and the one whose name ends so.
fn package(ending: &str) -> (TempDir, PathBuf) {
    let binary = std::env::var_os("GRAFT_TEST_RELEASE").expect("run this through .ci/long, which builds the release");
    let dist = TempDir::new().unwrap();
    succeed(Command::new(Path::new(REPOSITORY).join(".ci/package")).arg(binary).env("GRAFT_DIST_DIR", dist.path()));
    let mut files = std::fs::read_dir(dist.path()).unwrap().map(|entry| entry.unwrap().path());
    let package = files.find(|file| file.to_string_lossy().ends_with(ending)).unwrap();
    (dist, package)
}

/// An empty folder, an empty home folder, and a `PATH` without Rust.
struct Machine {
    folder: TempDir,
    home: TempDir,
    programs: TempDir,
    started: Instant,
}

impl Machine {
    /// Rust may share a folder with other programs, so the `PATH` is a new folder with links to those that are needed.
    fn new() -> Self {
        let programs = TempDir::new().unwrap();
        // A version manager's `python3` is a script that needs the real home folder.
        let python = succeed(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
        let others = ["node", "npm", "sh", "uname"].map(|name| (name, on_path(name)));
        for (name, path) in others.into_iter().chain([("python3", python.trim().into())]) {
            std::os::unix::fs::symlink(path, programs.path().join(name)).unwrap();
        }
        Self { folder: TempDir::new().unwrap(), home: TempDir::new().unwrap(), programs, started: Instant::now() }
    }

    fn command(&self, program: impl Into<OsString>) -> Command {
        let mut command = Command::new(program.into());
        command.current_dir(self.folder.path()).env_clear();
        command.env("HOME", self.home.path()).env("PATH", self.programs.path());
        command
    }

    async fn approve_a_write(&self, way: &str, graft: &Path) {
        let installed = self.started.elapsed().as_secs_f64();
        let vendor = Vendor::start().await;
        let settings = ["serve", "--listen", "127.0.0.1:0", "--private-hosts", "127.0.0.1"];
        let mut server = Process::spawn(self.command(graft).args(settings));
        let url = server.line_after("Listening on ").await.expect("the server did not start");
        let link = server.line_after("/join?t=").await.expect("the server printed no link");
        let nobody = Operator::at(&url);
        nobody.post("/people", json!({ "link": link, "email": ADMIN_EMAIL, "password": PASSWORD })).await.ok();
        let owner = nobody.sign_in(ADMIN_EMAIL, PASSWORD).await;
        let connection = owner.connection("acme", &vendor.url).await;
        owner.tool(&connection, "create", &module("POST", "/orders"), &[]).await;

        // The driver is given an agent that is revoked, so only the one that the set-up makes can call.
        let unused = owner.agent("other").await;
        owner.post(&format!("/agents/{}/revoke", unused.id), json!({})).await.ok();
        let options =
            format!("--url {url} --email {ADMIN_EMAIL} --wake-url http://127.0.0.1:{}/webhooks/graft", free_port());
        let setup = format!("echo '{PASSWORD}' | '{}' setup hermes {options}", graft.display());
        let arrived = std::sync::Arc::new(std::sync::OnceLock::new());
        let (note, started) = (arrived.clone(), self.started);
        vendor.on("POST", "/orders", move |_| {
            note.get_or_init(|| started.elapsed().as_secs_f64());
            axum::Json(json!({ "ordered": "tea" }))
        });
        let chat = Driver::hermes(&unused, "once")
            .call("run_tool", json!({ "vendor": "acme", "name": "create", "input": { "item": "tea" } }))
            .arguments(&["--server-name", "graft", "--setup", &setup, "--press-after", "1.2"])
            .run()
            .await;

        assert!(chat.cards.len() == 1 && chat.cards[0].contains("tea"), "{chat:?}");
        assert!(chat.results[0].contains("ordered"), "{chat:?}");
        assert_eq!(vendor.writes().iter().map(Recorded::json).collect::<Vec<_>>(), [json!({ "item": "tea" })]);
        let seconds = arrived.get().unwrap();
        println!(
            "{way}: {seconds:.1} s from the start of the install to the write, of which {installed:.1} s to install"
        );
    }
}

fn on_path(name: &str) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not on the PATH"))
}

/// Runs a command that has to succeed, and gives its stdout.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{:?} failed:\n{stdout}{stderr}", command.get_program());
    stdout.into_owned()
}

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
