use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Connection, Operator, PASSWORD, Process, eventually, free_port, http, peer};

/// A real Gitea on loopback, with one user, who is its admin and has [`PASSWORD`].
pub struct Gitea {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    /// The user's access token, with every scope.
    pub token: String,
    http: reqwest::Client,
    _process: Process,
    _home: TempDir,
}

impl Gitea {
    pub const USER: &str = "owner";

    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// With more sections of `app.ini`, such as `[oauth2]`.
    pub async fn start_with(ini: &str) -> Self {
        let home = TempDir::new().unwrap();
        let port = free_port();
        prepare(home.path(), port, ini);
        run(home.path(), &["migrate"]).await;
        let create = ["admin", "user", "create", "--admin", "--access-token", "--must-change-password=false"];
        let user = ["--username", Self::USER, "--password", PASSWORD, "--email", "owner@example.com"];
        let created = run(home.path(), &[&create[..], &user].concat()).await;
        let is_token = |word: &&str| word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let token = created.split_whitespace().find(is_token).expect("Gitea printed no token").to_owned();

        let mut process = Process::spawn(command(home.path()).arg("web"));
        let url = format!("http://127.0.0.1:{port}");
        let http = http();
        process.line_after("Starting new Web server").await.expect("Gitea did not start");
        eventually("Gitea to answer", async || http.get(format!("{url}/api/healthz")).send().await.ok()).await;
        Self { url, token, http, _process: process, _home: home }
    }

    /// The API's base, which is a connection's primary host.
    pub fn api_url(&self) -> String {
        format!("{}/api/v1", self.url)
    }

    /// A `bearer` connection named `gitea`, with the user's token.
    pub async fn connect(&self, owner: &Operator) -> Connection {
        let host = self.api_url();
        let secrets = json!({ "token": self.token });
        owner
            .connection_with(json!({ "vendor": "gitea", "primaryHost": host, "scheme": "bearer", "secrets": secrets }))
            .await
    }

    /// Makes a repository, and gives its API path, `/repos/owner/NAME`.
    pub async fn repository(&self, name: &str) -> String {
        self.post("/user/repos", json!({ "name": name })).await;
        format!("/repos/{}/{name}", Self::USER)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.send(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, Some(body)).await
    }

    /// An API request that has to succeed. An empty reply is null.
    pub async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Value {
        let request = self.http.request(method, self.api_url() + path).bearer_auth(&self.token);
        let response = body.iter().fold(request, |request, body| request.json(body)).send().await.unwrap();
        let status = response.status();
        let body = response.text().await.unwrap();
        assert!(status.is_success(), "Gitea answered {path} with {status}: {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }
}

fn prepare(home: &Path, port: u16, more: &str) {
    let ini = format!(
        "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n\
         [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n{more}\n"
    );
    fs::write(home.join("app.ini"), ini).unwrap();
    // Gitea refuses to run as root, and another user may not be let into the peers' folder.
    let program = peer("gitea/bin/gitea");
    let here = home.join("gitea");
    fs::hard_link(&program, &here).or_else(|_| fs::copy(&program, &here).map(drop)).unwrap();
    if rustix::process::geteuid().is_root() {
        for path in [home, &home.join("app.ini")] {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
}

fn command(home: &Path) -> Command {
    let mut command = Command::new(home.join("gitea"));
    command.arg("-w").arg(home).arg("-c").arg(home.join("app.ini")).current_dir(home);
    command.env_clear().env("HOME", home).env("PATH", "/usr/local/bin:/usr/bin:/bin");
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

async fn run(home: &Path, arguments: &[&str]) -> String {
    let mut process = Process::spawn(command(home).args(arguments));
    assert!(process.ended().await.success(), "gitea {arguments:?} failed");
    process.log()
}

const NOBODY: u32 = 65534;
