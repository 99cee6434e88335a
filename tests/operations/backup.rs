use std::fs;
use std::os::unix::fs::{PermissionsExt as _, symlink};

use super::archive::Archive;
use super::*;

#[tokio::test]
async fn a_live_store_comes_back_whole_once_its_key_file_is_brought() {
    let shop = Shop::start(Server::builder()).await;
    let version = shop.version_directory("list");
    let long = "a-long-name-".repeat(12);
    let script = format!("node_modules/{long}/cli.js");
    fs::create_dir_all(version.join("node_modules/.bin")).unwrap();
    fs::create_dir_all(version.join(format!("node_modules/{long}/empty"))).unwrap();
    fs::write(version.join(&script), b"\xff\0\r\n").unwrap();
    fs::set_permissions(version.join(&script), fs::Permissions::from_mode(0o755)).unwrap();
    symlink(format!("../{long}/cli.js"), version.join("node_modules/.bin/cli")).unwrap();
    let key_file = shop.server.data_dir().join("keyring.key");
    symlink(&key_file, version.join("node_modules/outside")).unwrap();

    let file = shop.server.data_dir().with_file_name("graft.tar.gz");
    let said = succeed(shop.server.command().arg("backup").arg(&file)).await;
    for words in [&format!("Keep a copy of {}", key_file.display()), "0 of 3 tool versions", "outside is left out"] {
        assert_says(&said, words);
    }
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    shop.server.secret(&fs::read_to_string(&key_file).unwrap());
    Archive::read(&file).0.iter().for_each(|it| shop.server.assert_no_secret(&String::from_utf8_lossy(&it.content)));

    let target = Server::builder();
    assert_says(&succeed(&mut restore(&target, &file)).await, "copy the old key file");
    assert_says(&target.clone().refusal().await, "keyring.key is missing");
    fs::rename(key_file, target.home().join("data/keyring.key")).unwrap();
    let server = target.start().await;
    assert_eq!(server.list("/activity").await, shop.server.list("/activity").await);
    shop.assert_is_on(&server).await;
    let restored = server.data_dir().join(version.strip_prefix(shop.server.data_dir()).unwrap());
    assert!(restored.join("node_modules/.bin/cli").is_symlink());
    assert_eq!(fs::read(restored.join("node_modules/.bin/cli")).unwrap(), b"\xff\0\r\n");
    assert_ne!(fs::metadata(restored.join(script)).unwrap().permissions().mode() & 0o100, 0);
    assert!(restored.join(format!("node_modules/{long}/empty")).is_dir());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_row_is_carried_from_sqlite_to_postgres_and_back() {
    let shop = Shop::start(keyed()).await;
    let first = shop.backup().await;
    let postgres = keyed_postgres();
    let sqlite = keyed();
    let mut latest = first.clone();
    for target in [&postgres, &sqlite] {
        succeed(&mut restore(target, &latest)).await;
        latest = target.home().join("again.tar.gz");
        succeed(target.command().arg("backup").arg(&latest)).await;
        assert_eq!(Archive::read(&latest).rows(), Archive::read(&first).rows());
    }
    shop.assert_is_on(&postgres.start().await).await;
    shop.assert_is_on(&sqlite.start().await).await;
}

#[tokio::test]
async fn a_backup_is_of_one_moment_while_calls_and_publishes_go_on() {
    of_one_moment(keyed()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_backup_of_postgres_is_of_one_moment() {
    of_one_moment(keyed_postgres()).await;
}

async fn of_one_moment(builder: ServerBuilder) {
    let shop = Shop::start(builder).await;
    let keep_writing = async {
        for round in 0.. {
            let agent = shop.server.agent("other").await;
            shop.server.tool(&shop.connection, "busy", &module("POST", &format!("/{round}")), &[&agent]).await;
            agent.connect().await.call("acme__busy", json!({})).await.awaiting();
        }
    };
    let backups = async { [shop.backup().await, shop.backup().await, shop.backup().await] };
    let files = tokio::select! { files = backups => files, () = keep_writing => unreachable!() };
    for file in files {
        let archive = Archive::read(&file);
        let count = |table: &str, words: &str| {
            archive.rows().iter().filter(|row| row.starts_with(&format!("{table} ")) && row.contains(words)).count()
        };
        // An ask and its activity are one transaction, in two tables.
        assert_eq!(count("asks", ""), count("activity", r#","ask","#));
        assert_eq!(count("versions", ""), archive.0.iter().filter(|it| it.name.ends_with("/index.ts")).count());
        succeed(&mut restore(&keyed(), &file)).await;
    }
}

#[tokio::test]
async fn a_pipe_carries_a_store_to_a_new_database_beside_the_same_toolbox() {
    let mut shop = Shop::start(keyed()).await;
    shop.server.stop().await;
    let target = shop.server.sibling().env("GRAFT_DATABASE_URL", "sqlite:second.db");
    let mut backup = shop.server.command();
    let mut backup = backup.args(["backup", "-"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let restored = restore(&target, Path::new("-")).stdin(backup.stdout.take().unwrap()).output().unwrap();
    assert!(backup.wait().unwrap().success() && restored.status.success(), "{restored:?}");
    shop.assert_is_on(&target.start().await).await;
}

#[tokio::test]
async fn an_archive_of_fewer_migrations_is_brought_up_to_date() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0/backup.tar.gz");
    let mut older = Archive::read(&released).with_manifest(|manifest| manifest["migrations"] = json!([1]));
    older.0.retain(|entry| {
        !["rows/tokens/", "rows/channels/", "rows/notices/"].iter().any(|rows| entry.name.starts_with(rows))
    });
    let target = keyed();
    let file = target.home().join("older.tar.gz");
    fs::write(&file, older.recounted().bytes()).unwrap();
    succeed(&mut restore(&target, &file)).await;
    let server = target.start().await;
    assert_eq!((server.list("/tools").await.len(), server.list("/connections").await.len()), (4, 1));
    assert_eq!(server.open_asks().await[0]["tool"], "acme__remove");
}

#[tokio::test]
async fn a_restored_store_sends_no_call_that_may_have_been_sent_since_its_backup() {
    let shop = Shop::start(keyed()).await;
    shop.vendor.on_async("DELETE", "/orders", |_| std::future::pending::<()>());
    let second = shop.agent.connect().await.call("acme__remove", json!({})).await.awaiting().id;
    shop.server.answer_with(&shop.open.id, json!({ "allow": true, "once": true, "also": [second] })).await.ok();
    eventually("the first delete", async || (shop.vendor.writes().len() == 2).then_some(())).await;
    let target = keyed();
    succeed(&mut restore(&target, &shop.backup().await)).await;
    let server = target.start().await;
    let mut agent = shop.agent.clone();
    agent.mcp_url = format!("{}/mcp", server.url);
    for ask in [&shop.open.id, &second] {
        agent.connect().await.call("run_tool", json!({ "pendingActionId": ask })).await.failed("outcome_unknown");
    }
    assert_eq!(shop.vendor.writes().len(), 2);
}

#[tokio::test]
async fn a_backup_says_what_is_wrong_and_replaces_no_file_unasked() {
    let shop = Shop::start(keyed()).await;
    let nowhere = keyed();
    assert_says(&fail(nowhere.command().args(["backup", "a"])).await, "there is no store");
    assert_eq!(files_under(nowhere.home()), [] as [PathBuf; 0]);

    let file = shop.backup().await;
    let backup = || shop.server.command();
    assert_says(&fail(backup().arg("backup").arg(&file)).await, "--force");
    let before = fs::read(&file).unwrap();
    let said = fail(backup().args(["backup", "--force", "--toolbox-root", "elsewhere"]).arg(&file)).await;
    assert_says(&said, "GRAFT_TOOLBOX_ROOT");
    assert_eq!(fs::read(&file).unwrap(), before);
    assert!(files_under(file.parent().unwrap()).iter().all(|path| path.extension() != Some("partial".as_ref())));

    fs::remove_dir_all(shop.version_directory("list")).unwrap();
    let said = succeed(backup().args(["backup", "--force"]).arg(&file).env("GRAFT_KEYRING_SECRET", "another")).await;
    assert_says(&said, "list/v1 is missing");
    assert_says(&said, "GRAFT_KEYRING_SECRET does not open this store");
}
