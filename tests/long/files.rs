//! A large file's cost to the server, a slow one, a disk that it does not fit on, and its link in the real
//! harnesses.

use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt as _;

use super::faults::machine::Disk;
use super::load::peak_mib;
use crate::files::real::Scene;
use crate::files::{Fixture, assert_says, in_pieces, noise, picture};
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

#[tokio::test]
#[ignore = "takes over a minute; needs PostgreSQL"]
async fn a_slow_copy_outlasts_every_deadline_while_another_node_watches() {
    let fixture = Fixture::start(Server::builder().postgres().env("GRAFT_RUN_TIMEOUT_SECONDS", 5)).await;
    let _other = fixture.server.sibling().start().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let slow_host = listener.local_addr().unwrap().to_string();
    let read_slowly = async |body: Body| {
        let mut chunks = body.into_data_stream();
        let mut size = 0;
        while let Some(chunk) = chunks.next().await {
            let length = chunk.unwrap().len();
            size += length;
            tokio::time::sleep(Duration::from_nanos(250) * length as u32).await;
        }
        axum::Json(size)
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(read_slowly)).into_future());
    let hosts = json!({ "hosts": [format!("http://{slow_host}")], "secrets": { "token": fixture.connection.key } });
    fixture.server.patch(&format!("/connections/{}", fixture.connection.id), hosts).await.ok();
    let file = "await (await ctx.fetch('/file')).blob()";
    fixture.publish(&format!("const file = {file}; return ctx.fetch('/', {{ method: 'PUT', host: '{slow_host}', body: new Blob(Array(48).fill(file)) }});")).await;
    fixture.serve("application/zip", &noise(1 << 20));
    let ask = fixture.mcp.call("acme__tool", json!({})).await.awaiting();

    // A call's stored deadline is 90 s after its start with this time limit, and the worker's own is 35 s.
    fixture.vendor.on("GET", "/file", |_| {
        ([("content-type", "application/zip")], in_pieces(&noise(1 << 20), 10_900, Duration::from_secs(1)))
    });
    fixture.server.answer(&ask.id, true).await;
    tokio::time::sleep(Duration::from_secs(96)).await;
    assert_eq!(fixture.mcp.result_of(&ask).await.value(), 48 << 20);
    assert_eq!(fixture.vendor.requests().iter().filter(|request| request.path == "/file").count(), 2);
}
