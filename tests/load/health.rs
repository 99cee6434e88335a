//! Health is not `ok` while what Graft is given would be lost.

use super::*;

/// Waits until a part of health has this value, and gives the HTTP status and the overall one.
async fn once(server: &Server, part: &str, value: &str) -> (u16, String) {
    eventually(&format!("{part} to be {value}"), async || {
        let response = http().get(format!("{}/api/health", server.url)).send().await.unwrap();
        let code = response.status().as_u16();
        let health: Value = response.json().await.unwrap();
        (health[part] == value).then(|| (code, text(&health["status"])))
    })
    .await
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_shows_until_there_is_room_again() {
    use rustix::process::Resource;
    let shop = Shop::open(constrained()).await;
    assert_eq!(once(&shop.server, "database", "ok").await, (200, "ok".into()));
    limit(&shop.server, Resource::Fsize, Some(4096));
    assert_eq!(once(&shop.server, "database", "unwritable").await, (503, "down".into()));
    once(&shop.server, "toolbox", "unwritable").await;
    limit(&shop.server, Resource::Fsize, None);
    once(&shop.server, "status", "ok").await;
}

#[tokio::test]
async fn a_database_file_that_is_gone_shows() {
    let shop = Shop::open(Server::builder()).await;
    std::fs::remove_file(shop.server.data_dir().join("graft.db")).unwrap();
    assert_eq!(once(&shop.server, "database", "unreachable").await, (503, "down".into()));
}

#[tokio::test]
async fn a_lost_toolbox_shows_also_after_a_restart() {
    let settings = Server::builder();
    let root = settings.home().join("toolbox");
    let mut shop = Shop::open(settings.env("GRAFT_TOOLBOX_ROOT", root.display())).await;
    std::fs::remove_dir_all(root).unwrap();
    assert_eq!(once(&shop.server, "toolbox", "missing").await, (503, "down".into()));
    shop.server.restart().await;
    assert_eq!(once(&shop.server, "toolbox", "missing").await, (503, "down".into()));
    shop.tool("new", "return 1;").await;
    assert_eq!(once(&shop.server, "toolbox", "incomplete").await, (200, "degraded".into()));
}
