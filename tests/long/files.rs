//! A large file's cost to the server, a disk that it does not fit on, and its link in the real harnesses.

use super::faults::machine::Disk;
use super::load::peak_mib;
use crate::files::real::Scene;
use crate::files::{Fixture, assert_says, noise, picture};
use crate::support::*;

#[tokio::test]
#[ignore = "a benchmark; needs Gitea and moto"]
async fn two_hundred_mebibytes_go_from_gitea_to_s3() {
    let scene = Scene::start(Server::builder().release()).await;
    let mut before = 0;
    let note_memory = || {
        // This sets the peak back to the present size (https://docs.kernel.org/filesystems/proc.html).
        std::fs::write(format!("/proc/{}/clear_refs", scene.server.pid()), "5").unwrap();
        before = peak_mib(&scene.server);
    };
    let (context, took) = scene.copy_to_s3(&noise(200 << 20), note_memory).await;
    let growth = peak_mib(&scene.server).saturating_sub(before);
    println!(
        "copied in {took:.1?}; {context} bytes of the agent's text; the server grew by {growth} MiB from {before}"
    );
    assert!(context < 2000 && growth < 32);
}

#[tokio::test]
#[ignore = "mounts a tmpfs"]
async fn a_file_that_would_fill_the_disk_is_refused_and_the_server_goes_on() {
    let disk = Disk::mount().await;
    let fixture = Fixture::start(Server::builder().release().env("GRAFT_DATA_DIR", disk.path().display())).await;
    fixture.serve("application/zip", &noise(130 << 20));
    assert_says(&fixture.get().await.failed("too_large"), "disk is full");
    assert!(fixture.on_disk().is_empty());
    fixture.serve("application/zip", &noise(1 << 20));
    assert!(fixture.get().await.value()["fileId"].is_string());
}

#[tokio::test]
#[ignore = "needs Hermes, OpenClaw and curl"]
async fn a_harness_takes_a_picture_and_its_shell_can_use_both_kinds_of_link() {
    let fixture = Fixture::start(Server::builder()).await;
    fixture.serve("image/png", &picture());
    let id = fixture.get().await.value()["fileId"].clone();
    for driver in [Driver::hermes(&fixture.agent, "once"), Driver::openclaw(&fixture.agent)] {
        let folder = tempfile::tempdir().unwrap();
        let curl = |arguments: &str| {
            format!("cd '{}' && curl -fsS --noproxy '*' {arguments} \"$LINK\"", folder.path().display())
        };
        let driver = driver
            .call("acme__get", json!({}))
            .call("file_url", json!({}))
            .shell(&curl("-T /etc/os-release -o uploaded"));
        let chat = driver.call("file_url", json!({ "fileId": id })).shell(&curl("-o picture")).run().await;
        println!("{}", chat.results[0]);
        assert!(chat.results[0].contains(&text(&id)) && chat.results[0].len() < 2000, "{chat:?}");
        assert!(std::fs::read(folder.path().join("picture")).unwrap() == picture());
        assert!(
            std::fs::read_to_string(folder.path().join("uploaded")).unwrap().contains(r#""filename":"os-release""#)
        );
        let reply = chat.replies[0].replace('\\', "");
        let link = reply.split_whitespace().find(|word| word.contains("/files/")).unwrap();
        assert_eq!(http().get(link).send().await.unwrap().status(), 200, "{reply}");
    }
}
