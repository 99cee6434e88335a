//! What a restore refuses, and that it then leaves nothing behind.

use std::fs;

use tar::EntryType::{Link, Regular, Symlink};

use super::archive::Archive;
use super::*;

#[tokio::test]
async fn a_bad_archive_is_refused_and_the_good_one_restores_afterwards() {
    bad_archives(keyed()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_bad_archive_leaves_postgres_empty() {
    bad_archives(keyed_postgres()).await;
}

async fn bad_archives(target: ServerBuilder) {
    let shop = Shop::start(keyed()).await;
    let good = shop.backup().await;
    let bytes = fs::read(&good).unwrap();
    let archive = || Archive::read(&good);
    let version = shop.version_directory("list");
    let version = version.strip_prefix(shop.server.data_dir()).unwrap().display();
    let inside = format!("{version}/link/planted");
    let link = format!("{version}/link");
    let outside = target.home().join("planted").display().to_string();
    let flipped = |at: usize| [&bytes[..at], &[bytes[at] ^ 4], &bytes[at + 1..]].concat();
    let without = |name: &str| Archive(archive().0.into_iter().filter(|it| !it.name.contains(name)).collect());

    let cases = [
        (Vec::new(), "damaged or cut off"),
        (b"some other file".to_vec(), "no backup of Graft"),
        (without("graft-backup.json").bytes(), "no backup of Graft"),
        (bytes[..bytes.len() / 2].to_vec(), "damaged or cut off"),
        (bytes[..bytes.len() - 1].to_vec(), "damaged or cut off"),
        (flipped(bytes.len() / 3), "damaged or cut off"),
        (flipped(bytes.len() - 6), "damaged or cut off"),
        (Archive(archive().0.split_last().unwrap().1.to_vec()).bytes(), "entries are missing"),
        (without("index.ts").bytes(), "entries are missing"),
        (without("rows/approvals").recounted().bytes(), "`approvals`"),
        (archive().with(Regular, "rows/unknown/1.jsonl", "[]").bytes(), "`unknown`"),
        (archive().with_manifest(|it| it["release"] = json!("999.0.0")).bytes(), "newer release"),
        (archive().with_manifest(|it| it["migrations"] = json!([1, 9999])).bytes(), "newer release"),
        (archive().with(Regular, &outside, "").bytes(), "outside the toolbox"),
        (archive().with(Regular, "toolboxes/../planted", "").bytes(), "leaves its place"),
        (
            archive().with(Regular, &format!("{version}/../../../../../../../../planted"), "").bytes(),
            "leaves its place",
        ),
        (archive().with(Symlink, &link, &outside).bytes(), "leaves its place"),
        (archive().with(Symlink, &link, "..").bytes(), "leaves its place"),
        (archive().with(Symlink, &link, "other/..").bytes(), "leaves its place"),
        (archive().with(Symlink, &link, ".").with(Regular, &inside, "").bytes(), "exists"),
        (archive().with(Link, &link, &outside).bytes(), "no file, folder or symbolic link"),
    ];
    let bad = good.with_file_name("bad.tar.gz");
    for (bytes, words) in cases {
        fs::write(&bad, bytes).unwrap();
        assert_says(&fail(&mut restore(&target, &bad)).await, words);
        assert_holds_nothing(&target);
    }
    let said = fail(restore(&target, &good).env("GRAFT_KEYRING_SECRET", "another secret")).await;
    assert_says(&said, "GRAFT_KEYRING_SECRET does not open the archive");
    assert_holds_nothing(&target);
    succeed(&mut restore(&target, &good)).await;
    shop.assert_is_on(&target.start().await).await;
}

#[tokio::test]
async fn only_a_stopped_store_without_accounts_is_restored_into() {
    stopped_and_empty(keyed()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_a_postgres_without_nodes_or_accounts_is_restored_into() {
    stopped_and_empty(keyed_postgres()).await;
}

async fn stopped_and_empty(target: ServerBuilder) {
    let shop = Shop::start(keyed()).await;
    let file = shop.backup().await;
    let mut unused = target.clone().without_admin().start().await;
    assert_says(&fail(&mut restore(&target, &file)).await, "a Graft is running");
    unused.stop().await;
    succeed(&mut restore(&target, &file)).await;
    assert_says(&fail(&mut restore(&target, &file)).await, "not empty");
    shop.assert_is_on(&target.start().await).await;
}

#[tokio::test]
async fn a_toolbox_with_other_code_in_a_versions_place_is_left_as_it_was() {
    let shop = Shop::start(keyed()).await;
    let target = keyed();
    let theirs = shop.version_directory("remove").join("index.ts");
    let theirs = target.home().join("data").join(theirs.strip_prefix(shop.server.data_dir()).unwrap());
    fs::create_dir_all(theirs.parent().unwrap()).unwrap();
    fs::write(&theirs, "other code").unwrap();
    assert_says(&fail(&mut restore(&target, &shop.backup().await)).await, "differs from the archive");
    assert_eq!(files_under(&target.home().join("data/toolboxes")), [theirs]);
}

#[tokio::test]
async fn a_restore_that_is_killed_can_be_run_again() {
    let shop = Shop::start(keyed()).await;
    let target = keyed();
    let file = shop.backup().await;
    let mut killed = restore(&target, Path::new("-")).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // All of it, but the pipe stays open, so the restore waits for more.
    std::io::Write::write_all(killed.stdin.as_mut().unwrap(), &fs::read(&file).unwrap()).unwrap();
    let staged = || files_under(&target.home().join("data/toolboxes")).pop();
    eventually("a staged file", async || staged()).await;
    killed.kill().unwrap();
    killed.wait().unwrap();
    succeed(&mut restore(&target, &file)).await;
    shop.assert_is_on(&target.start().await).await;
}

#[track_caller]
fn assert_holds_nothing(target: &ServerBuilder) {
    let mut left = files_under(target.home());
    left.retain(|file| !file.ends_with("graft.db.lock"));
    assert_eq!(left, [] as [PathBuf; 0]);
}
