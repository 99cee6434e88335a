//! What the health route tells anyone: the server's state, its workers' confinement, and its failing actors.

use serde::Deserialize;
use url::Url;

use super::finding::{Check, Finding};
use super::probe::{self, origin};

#[derive(Deserialize)]
pub(super) struct Health {
    status: String,
    version: String,
    database: String,
    toolbox: String,
    parked: Vec<String>,
    confinement: Vec<String>,
}

/// Why there is no [`Health`].
pub(super) enum NoHealth {
    NoReply(String),
    NotGraft(reqwest::StatusCode),
}

impl Health {
    pub(super) async fn ask(server: &Url) -> Result<Self, NoHealth> {
        let reply = probe::get(server, "/api/health", None).await;
        let reply = reply.map_err(|cause| NoHealth::NoReply(cause.to_string()))?;
        serde_json::from_value(reply.json).map_err(|_| NoHealth::NotGraft(reply.status))
    }

    fn state(&self, server: &str) -> Finding {
        let Self { status, version, database, toolbox, .. } = self;
        let check = Check::new("server");
        let parked: Vec<_> = self.parked.iter().filter(|name| !name.starts_with(ADAPTERS)).cloned().collect();
        if status == "stopping" {
            check.broken(format!("Graft at {server} is stopping."), "Start it again with `graft serve`.")
        } else if database != "ok" {
            let remedy = "Check GRAFT_DATABASE_URL, and the free space and permissions of the data folder.";
            check.broken(format!("The database of Graft at {server} is {database}."), remedy)
        } else if toolbox != "ok" {
            let remedy = "Check that GRAFT_TOOLBOX_ROOT is mounted and writable, or restore it from a backup.";
            check.broken(format!("The toolbox of Graft at {server} is {toolbox}."), remedy)
        } else if !parked.is_empty() {
            check.broken(format!("These parts of Graft at {server} keep failing: {}.", parked.join(", ")), READ_LOG)
        } else if status == "down" {
            check.broken(format!("Graft at {server} says that it is down."), READ_LOG)
        } else {
            check.ok(format!("Graft {version} answers at {server}."))
        }
    }

    fn confinement(&self) -> Finding {
        let check = Check::new("confinement");
        if self.confinement.is_empty() {
            let remedy = "Let Graft's user start processes, and raise its limits on processes and memory.";
            return check.broken("No sandbox worker can start, so no tool can run.", remedy);
        }
        let lacks = |layer: &&(&str, &str)| !self.confinement.iter().any(|present| present == layer.0);
        let (missing, remedies): (Vec<_>, Vec<_>) = LAYERS.iter().filter(lacks).copied().unzip();
        if missing.is_empty() {
            return check.ok(format!("Workers are confined by {}.", self.confinement.join(", ")));
        }
        check.warning(
            format!("Workers lack {}, so code that broke out of the engine could do more.", missing.join(" and ")),
            format!("{} Until then, publish only tools whose packages you trust.", remedies.join(" ")),
        )
    }

    fn adapters(&self) -> Finding {
        let down: Vec<_> = self.parked.iter().filter_map(|name| name.strip_prefix(ADAPTERS)).collect();
        let check = Check::new("adapters");
        if down.is_empty() {
            return check.ok("No built-in adapter is failing.");
        }
        check.broken(format!("These keep failing, and pass on no ask: {}.", down.join(", ")), READ_LOG)
    }
}

pub(super) fn check(server: &Url, health: &Result<Health, NoHealth>) -> Vec<Finding> {
    let server = origin(server);
    let check = Check::new("server");
    let state = match health {
        Ok(health) => return vec![health.state(&server), health.confinement(), health.adapters()],
        Err(NoHealth::NoReply(cause)) => check.broken(
            format!("Nothing answers at {server}: {cause}."),
            "Start it with `graft serve`. If it is elsewhere, give its address with --url.",
        ),
        Err(NoHealth::NotGraft(status)) => check.broken(
            format!("{server} answered {status}, and not as Graft does."),
            "Give Graft's address with --url. If a reverse proxy is there, check that Graft runs behind it.",
        ),
    };
    vec![state, Check::new("confinement").needs_server(), Check::new("adapters").needs_server()]
}

/// The layers that a system may lack, and what each needs.
const LAYERS: [(&str, &str); 2] = [
    ("landlock", "Landlock needs Linux 5.13 or later, `landlock` in its lsm= list, and no filter on its system calls."),
    ("seccomp", "Seccomp needs Linux on x86-64 or aarch64, and a container or unit that allows the `seccomp` call."),
];
const ADAPTERS: &str = "adapters/";
const READ_LOG: &str = "The server's log names the cause. Mend that, and restart Graft.";
