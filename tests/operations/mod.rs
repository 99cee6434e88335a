//! Backups, key rotation, metrics, probes, logs, retention and upgrades.

mod archive;
mod backup;
mod fixtures;
mod observing;
mod refusals;
mod retention;
mod rotation;
#[cfg(target_os = "linux")]
mod upgrade;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::*;

/// A server with a bit of everything: `acme__list` reads, `acme__create` has a yes, and `acme__remove` an open ask.
struct Shop {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    open: Awaiting,
}

impl Shop {
    async fn start(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        for (name, method) in [("list", "GET"), ("create", "POST"), ("remove", "DELETE")] {
            server.tool(&connection, name, &module(method, "/orders"), &[&agent]).await;
        }
        let mcp = agent.connect().await;
        mcp.call("acme__list", json!({})).await.value();
        server.answer(&mcp.call("acme__create", json!({})).await.awaiting().id, true).await;
        mcp.call("acme__create", json!({})).await.value();
        let open = mcp.call("acme__remove", json!({ "note": "naïve \"text\"\n\u{0} 🌳" })).await.awaiting();
        // Listing writes the rows that were queued.
        server.list("/activity").await;
        Self { server, vendor, agent, connection, open }
    }

    /// Backs it up into a new file beside its data folder.
    async fn backup(&self) -> PathBuf {
        let file = self.server.data_dir().with_file_name(graft_storage::random_token("backup-"));
        succeed(self.server.command().arg("backup").arg(&file)).await;
        file
    }

    /// Fails unless `server` has the agent, the credential, the tools, the yes and the open ask.
    async fn assert_is_on(&self, server: &Server) {
        let mut agent = self.agent.clone();
        agent.mcp_url = format!("{}/mcp", server.url);
        let mcp = agent.connect().await;
        let writes = self.vendor.writes().len();
        mcp.call("acme__create", json!({ "write": writes })).await.value();
        let key = format!("Bearer {}", self.connection.key);
        assert_eq!(self.vendor.writes()[writes].header("authorization"), Some(key.as_str()));
        assert_eq!(server.next_ask().await, self.open.id);
    }

    fn version_directory(&self, tool: &str) -> PathBuf {
        let toolboxes = std::fs::read_dir(self.server.data_dir().join("toolboxes")).unwrap();
        let mut versions = toolboxes.map(|it| it.unwrap().path().join(format!("tools/acme/{tool}/v1")));
        versions.find(|version| version.exists()).unwrap()
    }
}

/// Settings whose key is [`SECRET`].
fn keyed() -> ServerBuilder {
    Server::builder().env("GRAFT_KEYRING_SECRET", SECRET)
}

fn keyed_postgres() -> ServerBuilder {
    Server::builder().postgres().env("GRAFT_KEYRING_SECRET", SECRET)
}

fn restore(target: &ServerBuilder, archive: &Path) -> Command {
    let mut command = target.command();
    command.arg("restore").arg(archive);
    command
}

/// What a command that has to succeed printed.
async fn succeed(command: &mut Command) -> String {
    ended(command, true).await
}

/// What a command that has to fail printed.
async fn fail(command: &mut Command) -> String {
    ended(command, false).await
}

async fn ended(command: &mut Command, well: bool) -> String {
    let mut process = Process::spawn(command.stdin(Stdio::null()));
    assert_eq!(process.ended().await.code(), Some(i32::from(!well)));
    process.log()
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

/// Every file and link below a folder.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() && !path.is_symlink() { files_under(&path) } else { vec![path] }).collect()
}

const SECRET: &str = "a keyring secret that only tests use";
