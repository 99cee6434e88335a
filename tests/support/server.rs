use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use tempfile::TempDir;

use super::postgres::Postgres;
use super::secrets::Secrets;
use super::{Operator, Process, eventually};

pub const ADMIN_EMAIL: &str = "admin@example.com";
/// The password of every account that the support code makes.
pub const PASSWORD: &str = "correct horse battery staple";

/// A running `graft serve`. It derefs to the admin's [`Operator`].
///
/// Dropping it kills it, and fails the test if it panicked or if a secret is in its log, data folder or database.
pub struct Server {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    process: Process,
    earlier_logs: String,
    admin: Operator,
    builder: ServerBuilder,
}

/// A server's settings. Unless changed, it has an admin, may reach `127.0.0.1`, and does not wait for answers.
#[derive(Clone)]
pub struct ServerBuilder {
    env: BTreeMap<String, String>,
    secrets: Secrets,
    postgres: Option<Arc<Postgres>>,
    home: Arc<TempDir>,
    program: PathBuf,
}

impl Server {
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub fn builder() -> ServerBuilder {
        let home = Arc::new(TempDir::new().unwrap());
        ServerBuilder {
            env: BTreeMap::new(),
            secrets: Secrets::default(),
            postgres: None,
            home: home.clone(),
            program: BUILT.into(),
        }
        .env("GRAFT_DATA_DIR", home.path().join("data").display())
        .env("GRAFT_LISTEN", "127.0.0.1:0")
        .env("GRAFT_ADMIN_EMAIL", ADMIN_EMAIL)
        .env("GRAFT_ADMIN_PASSWORD", PASSWORD)
        .env("GRAFT_PRIVATE_HOSTS", "127.0.0.1")
        .env("GRAFT_APPROVAL_WAIT_SECONDS", 0)
    }

    /// Settings for another server on the same folder and database, and a new port.
    pub fn sibling(&self) -> ServerBuilder {
        self.builder.clone().env("GRAFT_LISTEN", "127.0.0.1:0")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.builder.env["GRAFT_DATA_DIR"].clone().into()
    }

    /// Runs a statement on its PostgreSQL, behind its back.
    pub fn sql(&self, statement: &str) {
        self.builder.postgres.as_ref().unwrap().execute(statement);
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// All that it has printed, across restarts.
    pub fn log(&self) -> String {
        self.earlier_logs.clone() + &self.process.log()
    }

    /// `graft` with this server's settings and home folder, for a command beside it.
    pub fn command(&self) -> Command {
        self.builder.command()
    }

    /// Names a secret that reached the server other than through [`Operator`] or a setting, such as in a form.
    pub fn secret(&self, secret: &str) {
        self.builder.secrets.add(secret);
    }

    /// Fails if `text` holds a secret that the test gave or got.
    #[track_caller]
    pub fn assert_no_secret(&self, text: &str) {
        self.builder.secrets.assert_absent(text, text.as_bytes());
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// SIGTERM, and waits for the end.
    pub async fn stop(&mut self) -> ExitStatus {
        self.process.terminate();
        self.process.ended().await
    }

    /// Changes a setting for the next [`Self::restart`].
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.builder = self.builder.clone().env(name, value);
    }

    /// `kill -9` if it still runs, and a start on the same port.
    pub async fn restart(&mut self) {
        self.kill();
        self.earlier_logs = self.log();
        self.process = eventually("the port to be free", async || {
            let mut process = Process::spawn(self.command().arg("serve"));
            let started = process.line_after(LISTENING).await.is_some();
            assert!(started || process.log().contains("in use"), "the server did not start");
            started.then_some(process)
        })
        .await;
    }
}

impl ServerBuilder {
    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        if ["_SECRET", "_KEY", "_PASSWORD", "_TOKEN"].iter().any(|end| name.ends_with(end)) {
            self.secrets.add(&value.to_string());
        }
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// A call waits for its answer, for longer than any test takes to give one.
    pub fn waiting(self) -> Self {
        self.env("GRAFT_APPROVAL_WAIT_SECONDS", 120)
    }

    /// No account is made at the start, and the server's [`Operator`] has no token.
    pub fn without_admin(self) -> Self {
        self.unset("GRAFT_ADMIN_EMAIL").unset("GRAFT_ADMIN_PASSWORD")
    }

    /// On a new database of `GRAFT_TEST_POSTGRES_URL`.
    pub fn postgres(mut self) -> Self {
        let url = self.postgres.insert(Arc::new(Postgres::create())).url.clone();
        self.env("GRAFT_DATABASE_URL", url).env("GRAFT_KEYRING_SECRET", graft_storage::random_token(""))
    }

    /// The release build, for a benchmark.
    pub fn release(self) -> Self {
        let program =
            std::env::var_os("GRAFT_TEST_RELEASE").expect("run benchmarks through .ci/long, which builds the release");
        self.program(program)
    }

    pub fn program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// A scratch folder that lasts as long as the server. The data folder is `data` in it.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// `graft` with these settings.
    pub fn command(&self) -> Command {
        let mut command = isolated(&self.program, self.home());
        command.envs(&self.env);
        command
    }

    pub async fn start(self) -> Server {
        let mut process = Process::spawn(self.command().arg("serve"));
        let url = process.line_after(LISTENING).await.expect("the server did not start");
        let nobody = Operator::nobody(&url, self.secrets.clone());
        let admin = match self.env.contains_key("GRAFT_ADMIN_PASSWORD") {
            true => nobody.sign_in(ADMIN_EMAIL, PASSWORD).await,
            false => nobody,
        };
        let builder = self.env("GRAFT_LISTEN", url.trim_start_matches("http://"));
        Server { url, process, earlier_logs: String::new(), admin, builder }
    }

    /// Starts a server that has to stop by itself with an error, and gives what it printed.
    pub async fn refusal(self) -> String {
        let mut process = Process::spawn(self.command().arg("serve"));
        assert_eq!(process.line_after(LISTENING).await, None, "the server started");
        assert!(!process.ended().await.success());
        self.secrets.assert_absent("the refusal", process.log().as_bytes());
        process.log()
    }
}

impl Deref for Server {
    type Target = Operator;

    fn deref(&self) -> &Operator {
        &self.admin
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            return;
        }
        let secrets = &self.builder.secrets;
        let log = self.log();
        assert!(!log.contains("panicked at"), "the server panicked:\n{log}");
        secrets.assert_absent("the log", log.as_bytes());
        secrets.assert_absent_under(&self.data_dir());
        if let Some(postgres) = &self.builder.postgres {
            secrets.assert_absent("the database", postgres.dump().as_bytes());
        }
    }
}

/// The built binary, with none of the developer's own Graft settings, and its own folders under `home`.
pub fn graft(home: &Path) -> Command {
    isolated(Path::new(BUILT), home)
}

fn isolated(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GRAFT_")) {
        command.env_remove(name);
    }
    command.env("GRAFT_DATA_DIR", home.join("data")).env("GRAFT_CONFIG_DIR", home.join("config")).current_dir(home);
    command
}

const BUILT: &str = env!("CARGO_BIN_EXE_graft");
const LISTENING: &str = "Listening on ";
