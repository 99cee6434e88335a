//! The main job with nothing mocked but the model and the chat service: Hermes, OpenClaw, Codex, Chromium and Gitea.

mod codex;
mod console;
mod hermes;
mod openclaw;
mod telegram;

use crate::support::*;

/// Graft with a connection to a Gitea that has one repository.
struct Site {
    server: Server,
    gitea: Gitea,
    connection: Connection,
    issues: String,
}

impl Site {
    async fn start(settings: ServerBuilder) -> Self {
        let (server, gitea) = tokio::join!(settings.start(), Gitea::start());
        let connection = gitea.connect(&server).await;
        let issues = format!("{}/issues", gitea.repository("plans").await);
        Self { server, gitea, connection, issues }
    }

    /// A new agent, with `gitea__list_issues`, `gitea__create_issue` and `gitea__delete_issue`.
    async fn agent(&self, harness: &str) -> Agent {
        let agent = self.server.agent(harness).await;
        let delete = format!(
            "export default (input: Input, ctx: Context) => ctx.fetch(`{}/${{input.number}}`, {{ method: 'DELETE' }});",
            self.issues
        );
        let tools = [
            ("list_issues", module("GET", &self.issues)),
            ("create_issue", module("POST", &self.issues)),
            ("delete_issue", delete),
        ];
        for (name, source) in tools {
            self.server.tool(&self.connection, name, &source, &[&agent]).await;
        }
        agent
    }

    /// The titles of the issues that Gitea holds, sorted.
    async fn titles(&self) -> Vec<String> {
        let issues = self.gitea.get(&self.issues).await;
        let mut titles: Vec<_> = issues.as_array().unwrap().iter().map(|issue| text(&issue["title"])).collect();
        titles.sort();
        titles
    }

    /// The titles, once Gitea holds any.
    async fn first_titles(&self) -> Vec<String> {
        eventually("an issue", async || Some(self.titles().await).filter(|titles| !titles.is_empty())).await
    }

    /// The ids of an agent's open asks, oldest first.
    async fn open_asks_of(&self, agent: &Agent) -> Vec<String> {
        let asks = self.server.open_asks().await;
        asks.iter().rev().filter(|ask| ask["agentId"] == agent.id).map(|ask| text(&ask["id"])).collect()
    }
}

const CREATE: &str = "gitea__create_issue";

fn titled(title: &str) -> Value {
    json!({ "title": title })
}
