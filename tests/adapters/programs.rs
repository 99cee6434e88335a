//! Remote adapters that are programs, and the examples in the docs.

use std::process::{Command, Stdio};

use graft_adapters::kit::RemoteCommand;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};

use super::*;

#[tokio::test]
#[ignore = "needs Python and the websockets package"]
async fn the_python_example_passes_the_kit() {
    let mut python = Command::new(peer("python/bin/python"));
    python.arg(script("remote_adapter.py")).env("no_proxy", "127.0.0.1");
    assert_passes(Profile::Answers, RemoteCommand::new(python)).await;
}

#[tokio::test]
async fn the_command_passes_ask_watch_and_fails_a_program_that_shows_nothing() {
    let home = tempfile::tempdir().unwrap();
    let test = async |arguments: &[&str]| {
        let mut command = tokio::process::Command::from(graft(home.path()));
        let output = command.args(["adapter", "test"]).args(arguments).kill_on_drop(true).output().await.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (passed, report) = test(&["--patience", "60", "--", env!("CARGO_BIN_EXE_graft"), "ask", "watch"]).await;
    assert!(passed && report.lines().filter(|line| line.starts_with("ok ")).count() == 10, "{report}");
    let (passed, report) = test(&["--patience", "1", "--", "cat"]).await;
    assert!(!passed && report.contains("FAILED  an ask is shown"), "{report}");
    let (passed, report) = test(&["--", "./no-such-adapter"]).await;
    assert!(!passed && report.contains("cannot run ./no-such-adapter"), "{report}");
}

#[tokio::test]
async fn ask_watch_answers_by_number_with_a_token_of_its_own_that_it_then_removes() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let mut command = tokio::process::Command::from(shop.server.command());
    command
        .args(["ask", "watch", "--agent", "hermes"])
        .env("GRAFT_URL", &shop.server.url)
        .env("GRAFT_TOKEN", &shop.server.token);
    let mut watch = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut keys = watch.stdin.take().unwrap();
    let mut screen = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut see =
        async |words: &str| while !within(words, screen.next_line()).await.unwrap().unwrap().contains(words) {};

    let mcp = shop.agent.connect().await;
    let mut create = mcp.start("acme__create", json!({ "item": "\u{9b}2J" }));
    see("<U+009B>2J").await;
    let mut delete = mcp.start("acme__delete", json!({}));
    see("`y 2`").await;
    keys.write_all(b"y\ny 3\ny 2 1\n N 2  Keep  them.\r\nonce y 1\n").await.unwrap();
    assert_eq!(delete.outcome().await.declined()["note"], "Keep  them.");
    create.outcome().await.value();
    see("(number 1): approved through remote").await;
    assert_eq!(shop.server.list("/asks?tool=acme__create").await[0]["settlement"]["oneCall"], true);

    assert_eq!(shop.server.list("/channels").await[0]["agents"], json!([shop.agent.id]));
    kill_process(Pid::from_raw(watch.id().unwrap().cast_signed()).unwrap(), Signal::INT).unwrap();
    assert!(within("it to stop", watch.wait()).await.unwrap().success());
    assert_eq!(shop.server.list("/channels").await, [] as [Value; 0]);
}

#[test]
fn the_example_adapters_stay_short() {
    let folder = include_str!("folder.rs");
    let python = include_str!("../peers/remote_adapter.py");
    assert!(folder.lines().count() < 100 && python.lines().count() < 40);
}
