//! What the harness's OS user can read.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::process::CommandExt as _;

use super::*;

#[tokio::test]
async fn a_readable_data_folder_and_a_saved_login_are_warnings() {
    let server = Server::start().await;
    let nobody = server.with_token("");
    let home = Home::new();
    let folder = server.data_dir().display().to_string();
    let report = async || Report::of(&home, &nobody, &["--data-dir", &folder]).await;
    report().await.has("data-folder", "unchecked", "harness's OS user").has("saved-login", "unchecked", "");

    home.setup(&server, "hermes").unwrap();
    report().await.has_nothing_broken().has("data-folder", "warning", &folder).has("saved-login", "ok", "");
    if cfg!(target_os = "linux") {
        Report::of(&home, &nobody, &[]).await.has("data-folder", "warning", "port is this OS user's");
    }
    home.graft(&nobody, &format!("login --email {ADMIN_EMAIL}"), PASSWORD).unwrap();
    report().await.has_nothing_broken().has("saved-login", "warning", "graft logout").has("login", "ok", "");
}

#[tokio::test]
async fn a_data_folder_is_ok_only_if_it_is_there_and_closed() {
    let owner = Operator::at(&stopped_server().await);
    let home = Home::new();
    home.write(CODEX, "");
    Report::of(&home, &owner, &[]).await.has("data-folder", "unchecked", "--data-dir");

    home.write("data/keyring.key", "");
    let set_mode = |path: &str, mode| fs::set_permissions(home.path(path), Permissions::from_mode(mode)).unwrap();
    let mut command = doctor(&home, &owner);
    // No mode keeps root out, so another user runs a copy that it can reach.
    if rustix::process::geteuid().is_root() {
        let copied = Command::new("cp").arg(env!("CARGO_BIN_EXE_graft")).arg(home.path("graft")).status();
        assert!(copied.unwrap().success());
        ["", "graft", ".codex", CODEX].into_iter().for_each(|path| set_mode(path, 0o755));
        command = doctor_at(home.path("graft"), &home, &owner);
        command.uid(65534).gid(65534);
    }
    set_mode("data", 0o000);
    let report = Report::from(&mut command, "").await;
    set_mode("data", 0o700);
    report.has("data-folder", "ok", "cannot read");
}
