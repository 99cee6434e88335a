//! A disk that can fill up and a database that can stop. Both are the test's own.

use std::fs::{self, File};
use std::io::{ErrorKind, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::*;

/// A small tmpfs, mounted on a temporary folder until it is dropped.
pub struct Disk(TempDir);

impl Disk {
    pub async fn mount() -> Self {
        let folder = TempDir::new().unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=128m,mode=1777", "tmpfs"]).arg(folder.path());
        assert!(succeeds(mount).await, "this test needs the right to mount a tmpfs");
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn fill(&self) {
        let (mut ballast, block) = (File::create(self.path().join(BALLAST)).unwrap(), vec![0; 1 << 20]);
        let refusal = std::iter::repeat_with(|| ballast.write_all(&block)).find_map(Result::err).unwrap();
        assert_eq!(refusal.kind(), ErrorKind::StorageFull);
    }

    pub(super) fn free(&self) {
        fs::remove_file(self.path().join(BALLAST)).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Lazily, since a killed node's children may still be ending.
        Command::new("umount").arg("--lazy").arg(self.path()).status().ok();
    }
}

/// A PostgreSQL cluster, which runs until it is dropped.
pub(super) struct Database {
    pub(super) url: String,
    port: u16,
    data: PathBuf,
    /// Off the disk that fills.
    logs: TempDir,
}

impl Database {
    pub(super) async fn create(data: PathBuf) -> Self {
        let port = free_port();
        let logs = TempDir::new().unwrap();
        fs::set_permissions(logs.path(), fs::Permissions::from_mode(0o1777)).unwrap();
        let database = Self { url: format!("postgres://postgres@127.0.0.1:{port}/postgres"), port, data, logs };
        let options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--wal-segsize=1"];
        assert!(succeeds(database.command("initdb", &options)).await, "initdb failed");
        assert!(database.start().await, "PostgreSQL did not start");
        database
    }

    pub(super) async fn stop(&self, mode: &str) {
        assert!(succeeds(self.command("pg_ctl", &["stop", "--mode", mode])).await, "PostgreSQL did not stop");
    }

    /// Starts it if it was stopped, or gave up on a full disk.
    pub(super) async fn keep_running(&self) {
        if !succeeds(self.command("pg_ctl", &["status"])).await {
            self.start().await;
        }
    }

    async fn start(&self) -> bool {
        let options = format!("-h 127.0.0.1 -p {} -k '' -c max_wal_size=16MB -c min_wal_size=2MB", self.port);
        let log = self.logs.path().join("postgres.log").display().to_string();
        succeeds(self.command("pg_ctl", &["start", "--options", &options, "--log", &log])).await
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debian = debian.map(|release| release.path().join("bin").join(program)).filter(|path| path.exists()).max();
        let mut command = Command::new(debian.unwrap_or_else(|| program.into()));
        command.args(arguments).env("PGDATA", &self.data).current_dir(self.logs.path()).stdout(Stdio::null());
        // PostgreSQL refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.command("pg_ctl", &["stop", "--mode", "immediate"]).status().ok();
    }
}

async fn succeeds(command: Command) -> bool {
    tokio::process::Command::from(command).stdin(Stdio::null()).status().await.unwrap().success()
}

const BALLAST: &str = "ballast";
const NOBODY: u32 = 65534;
