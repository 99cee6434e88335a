//! Tests a remote adapter that is a program, through its standard input and output.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use graft_domain::{AskId, ChosenAgents};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use super::far_end::{FarEnd, Seen};
use super::stage::Stage;
use crate::actor::register;
use crate::adapter::ChannelError;
use crate::channels::remote::{Remote, socket_url};

/// A program that connects to `GRAFT_REMOTE_URL` with `GRAFT_REMOTE_TOKEN`.
///
/// It prints a line that starts `offer ID` when it shows an ask, and `settled ID` when it takes one down. It reads
/// the person's answers as lines, `allow ID` or `deny ID`. It is killed when this is dropped.
pub struct RemoteCommand {
    command: Command,
    child: Option<Child>,
    seen: Arc<Mutex<HashMap<AskId, Seen>>>,
}

impl RemoteCommand {
    pub fn new(command: std::process::Command) -> Self {
        Self { command: command.into(), child: None, seen: Arc::default() }
    }
}

impl FarEnd for RemoteCommand {
    async fn attach(&mut self, stage: &Stage) -> Result<(), ChannelError> {
        let remote = Remote::default();
        register(stage.graft(), remote.clone());
        stage.serve(remote.router(stage.graft().channel_handle(), stage.allowed_hosts()?)).await?;
        if self.child.is_none() {
            let (_, token) =
                stage.graft().owner_handle().create_remote(stage.person(), "Kit", ChosenAgents::All).await?;
            self.command.env("GRAFT_REMOTE_URL", socket_url(stage.url())).env("GRAFT_REMOTE_TOKEN", token);
            let spawned = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
            let program = self.command.as_std().get_program().display();
            let child = self.child.insert(spawned.map_err(|error| format!("cannot run {program}: {error}"))?);
            tokio::spawn(read_lines(child.stdout.take().ok_or("it has no output")?, Arc::clone(&self.seen)));
        }
        Ok(())
    }

    async fn sees(&mut self, ask: AskId) -> Seen {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).get(&ask).copied().unwrap_or_default()
    }

    async fn press(&mut self, ask: AskId, allow: bool) -> Result<(), ChannelError> {
        let input = self.child.as_mut().and_then(|child| child.stdin.as_mut()).ok_or("it has no input")?;
        let line = format!("{} {ask}\n", if allow { "allow" } else { "deny" });
        Ok(input.write_all(line.as_bytes()).await.map_err(|_| "the program has stopped reading its input")?)
    }
}

async fn read_lines(output: ChildStdout, seen: Arc<Mutex<HashMap<AskId, Seen>>>) {
    let mut lines = BufReader::new(output).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        let mut words = line.split_whitespace();
        let (now, ask) = match (words.next(), words.next().and_then(|id| id.parse().ok())) {
            (Some("offer"), Some(ask)) => (Seen::Open, ask),
            (Some("settled"), Some(ask)) => (Seen::Settled, ask),
            _ => continue,
        };
        seen.lock().unwrap_or_else(PoisonError::into_inner).insert(ask, now);
    }
}
