//! Graft behind a real PgBouncer in session mode, with no other setting.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt as _;
use std::process::Command;

use tempfile::TempDir;
use url::Url;

use super::*;

/// Starts PgBouncer in front of the database of `direct`, with room for two nodes and a backup, and gives the URL that
/// leads through it.
async fn pgbouncer(folder: &Path, direct: &Url) -> (Process, Url) {
    let port = free_port();
    let host = direct.host_str().unwrap();
    let settings = format!(
        "[databases]\n* = host={host} port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = session\ndefault_pool_size = 60\n",
        direct.port().unwrap_or(5432)
    );
    std::fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    let user = format!("{:?} {:?}\n", direct.username(), direct.password().unwrap_or_default());
    std::fs::write(folder.join("users"), user).unwrap();
    std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o755)).unwrap();

    let mut command = Command::new(if Path::new(DEBIAN).exists() { DEBIAN } else { "pgbouncer" });
    // PgBouncer refuses to run as root.
    if rustix::process::geteuid().is_root() {
        command.args(["--user", "nobody"]);
    }
    let mut process = Process::spawn(command.arg("pgbouncer.ini").current_dir(folder));
    process.line_after("process up").await.expect("PgBouncer did not start");
    let mut pooled = direct.clone();
    pooled.set_host(Some("127.0.0.1")).unwrap();
    pooled.set_port(Some(port)).unwrap();
    (process, pooled)
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn two_nodes_serve_an_approved_write_and_a_backup_through_it() {
    let settings = Server::builder().postgres().waiting();
    let command = settings.command();
    let direct = command.get_envs().find(|(name, _)| *name == OsStr::new("GRAFT_DATABASE_URL")).unwrap().1.unwrap();
    let folder = TempDir::new().unwrap();
    let (_pgbouncer, pooled) = pgbouncer(folder.path(), &direct.to_str().unwrap().parse().unwrap()).await;

    let shop = Shop::open(settings.env("GRAFT_DATABASE_URL", pooled)).await;
    let other_node = shop.server.sibling().start().await;
    let mut stream = shop.mcp.listen().await;
    shop.mcp.call("find_tool", json!({})).await.value();
    other_node.tool(&shop.connection, "create", &module("POST", "/orders"), &[&shop.agent]).await;
    assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
    assert_eq!(
        shop.mcp.call("find_tool", json!({ "query": "create" })).await.value()["tools"][0]["tool"],
        "acme__create"
    );

    let mut call = shop.mcp.start("acme__create", json!({ "text": "x".repeat(10_000) }));
    other_node.answer(&other_node.next_ask().await, true).await;
    call.outcome().await.value();
    assert_eq!(shop.vendor.writes().len(), 1);

    let health: Value =
        http().get(format!("{}/api/health", other_node.url)).send().await.unwrap().json().await.unwrap();
    assert_eq!(health["status"], "ok", "{health}");
    let backup = shop.server.command().arg("backup").arg(folder.path().join("backup.tar.gz")).output().unwrap();
    assert!(backup.status.success(), "{backup:?}");
}

const DEBIAN: &str = "/usr/sbin/pgbouncer";
