use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Command;

use super::{Agent, Operator, free_port, peer, script, text};

/// A script for the real Hermes, OpenClaw or Codex, whose model makes the calls given here and relays any link.
pub struct Driver {
    program: &'static str,
    /// The peers' folder that holds the harness.
    installed_in: &'static str,
    agent: Agent,
    press: Option<String>,
    first_call: Vec<String>,
    rest: Vec<String>,
}

/// What a driver saw.
#[derive(Debug)]
pub struct Transcript {
    /// Each call's result, as the model saw it.
    pub results: Vec<String>,
    /// The text of each card.
    pub cards: Vec<String>,
    /// What the person was sent at the end of each turn.
    pub replies: Vec<String>,
    /// The driver's whole report.
    pub json: Value,
}

impl Driver {
    /// Each card gets `press`: `once`, `session`, `always`, `deny`, `timeout`, or `noninteractive` for no chat at all.
    pub fn hermes(agent: &Agent, press: &str) -> Self {
        Self { press: Some(press.to_owned()), ..Self::new("drive_hermes.py", "harness", agent) }
    }

    pub fn openclaw(agent: &Agent) -> Self {
        Self::new("drive_openclaw.py", "harness", agent)
    }

    /// With approval `never` and full access.
    pub fn codex(agent: &Agent) -> Self {
        Self::new("drive_codex.py", "npm/clients", agent)
    }

    fn new(program: &'static str, installed_in: &'static str, agent: &Agent) -> Self {
        Self { program, installed_in, agent: agent.clone(), press: None, first_call: vec![], rest: vec![] }
    }

    /// Adds a tool call. The script starts with one.
    pub fn call(mut self, tool: &str, arguments: Value) -> Self {
        if self.first_call.is_empty() {
            self.first_call = vec![tool.to_owned(), arguments.to_string()];
            return self;
        }
        self.arguments(&["--then", tool, &arguments.to_string()])
    }

    /// Adds a shell command, which gets `$RESULT` and `$LINK` of the last call.
    pub fn shell(self, command: &str) -> Self {
        self.arguments(&["--run", command])
    }

    /// Ends the turn, and has the person write again.
    pub fn new_turn(self) -> Self {
        self.arguments(&["--new-turn"])
    }

    /// Has Graft wake this driver's gateway, on a port of its own. The server must let the agent's owner reach loopback.
    pub async fn with_wake(self, owner: &Operator) -> Self {
        let port = free_port().to_string();
        let secret = graft_storage::random_token("wake_");
        let path = if self.press.is_some() { "webhooks/graft" } else { "hooks/wake" };
        let wake = json!({ "url": format!("http://127.0.0.1:{port}/{path}"), "secret": secret });
        owner.patch(&format!("/agents/{}", self.agent.id), json!({ "wake": wake })).await.ok();
        self.arguments(&["--wake", &port, &secret])
    }

    /// Ends the turn, makes the file `ended`, and waits for Graft's wake to begin the next turn. That turn's reply in the
    /// chat is its last call's result.
    pub fn woken(self, ended: &Path) -> Self {
        self.arguments(&["--woken", &format!("touch '{}'", ended.display())])
    }

    /// Adds options of the driver's `--help`, such as `--card-timeout` or `--surface`.
    pub fn arguments(mut self, arguments: &[&str]) -> Self {
        self.rest.extend(arguments.iter().map(ToString::to_string));
        self
    }

    /// Runs the script, which has to reach its end. The driver keeps its own deadline and ends the harness.
    pub async fn run(self) -> Transcript {
        let mut command = Command::new("python3");
        command.arg("-B").arg(script("harness").join(self.program)).args([&self.agent.mcp_url, &self.agent.token]);
        command.args(self.first_call).args(self.press).args(self.rest).env("HARNESS_DIR", peer(self.installed_in));
        let output = command.stdin(Stdio::null()).output().await.unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{} failed:\n{report}\n{log}", self.program);
        self.agent.secrets.assert_absent("what the harness saw", report.as_bytes());
        let json: Value = serde_json::from_str(&report).unwrap();
        let each =
            |list: &str, field: &str| json[list].as_array().into_iter().flatten().map(|it| text(&it[field])).collect();
        Transcript {
            results: each("calls", "result"),
            cards: each("cards", "text"),
            replies: each("replies", "text"),
            json,
        }
    }
}

impl Transcript {
    /// The first link to an ask in the last reply.
    pub fn link(&self) -> String {
        // Telegram's MarkdownV2 escapes punctuation, and shows it plain.
        let reply = self.replies.last().expect("the harness did not reply").replace('\\', "");
        let link =
            reply.split(|c: char| c.is_whitespace() || "\"<>".contains(c)).find(|word| word.contains("/pending/"));
        link.unwrap_or_else(|| panic!("no link in {reply:?}")).to_owned()
    }
}
