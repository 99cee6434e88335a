//! What an agent with a shell can read, if it runs as the OS user who runs this check.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use url::Url;

use super::finding::{Check, Finding};
use crate::commands::client::is_loopback;
use crate::commands::login;
use crate::commands::setup::{Entry, HarnessSettings};
use crate::error::Result;
use crate::settings::Source;
use crate::settings::store::{DATA_DIR, StoreLocations};

pub(super) fn check(harnesses: &[HarnessSettings], data_dir: Option<&str>, server: &Url) -> Vec<Finding> {
    let present = harnesses.iter().filter(|harness| !matches!(harness.entry, Entry::NoFile));
    let titles = present.map(|harness| harness.title).collect::<Vec<_>>().join(" or ");
    let folder = Check::new("data-folder");
    let saved = Check::new("saved-login");
    if titles.is_empty() {
        return [folder, saved].map(|check| check.unchecked("This has to be run as the harness's OS user.")).into();
    }
    let saved = match login::saved_file() {
        Some(file) => saved.warning(
            format!("With a shell, {titles} can read {} and answer its own asks.", file.display()),
            "Run `graft logout` when you are done, or sign in only as another OS user.",
        ),
        None => saved.ok("This OS user has no saved operator token."),
    };
    let folder = match data_folders(data_dir) {
        Ok(folders) => data_folder(folder, &folders, &titles, server),
        Err(error) => folder.unchecked(format!("Its place is not known: {error}.")),
    };
    vec![folder, saved]
}

/// The folder that was named, or else the default and those of the service files in `docs/deploy`.
fn data_folders(given: Option<&str>) -> Result<Vec<PathBuf>> {
    let named = given.map(str::to_owned).or(DATA_DIR.in_environment()?);
    let services = if named.is_some() { &[][..] } else { &["/var/lib/graft", "/usr/local/var/graft"] };
    let own = StoreLocations::read(&Source::only(named.map(|folder| (DATA_DIR, folder))))?.data_dir;
    Ok([own].into_iter().chain(services.iter().map(PathBuf::from)).collect())
}

fn data_folder(check: Check, folders: &[PathBuf], titles: &str, server: &Url) -> Finding {
    let remedy = "On a personal machine you may accept this. Otherwise run Graft as an OS user of its own, with its \
                  folder at mode 0700, or put the agent in a container.";
    let opened = |folder: &Path| ["keyring.key", "graft.db"].map(|file| File::open(folder.join(file)));
    if let Some(folder) = folders.iter().find(|folder| opened(folder).iter().any(|file| file.is_ok())) {
        let message = format!("With a shell, {titles} can read {}, which holds your credentials.", folder.display());
        return check.warning(message, remedy);
    }
    if is_loopback(server) && listener_user(server) == Some(rustix::process::geteuid().as_raw()) {
        let message = format!("The server's port is this OS user's, so with a shell {titles} can read Graft's data.");
        return check.warning(message, remedy);
    }
    let is_denied =
        |file: &std::io::Result<File>| file.as_ref().is_err_and(|it| it.kind() == ErrorKind::PermissionDenied);
    match folders.iter().find(|folder| opened(folder).iter().any(is_denied)) {
        Some(folder) => check.ok(format!("This OS user cannot read {}.", folder.display())),
        None => check
            .unchecked("No data folder of Graft's was found on this machine.")
            .with_remedy("If Graft runs here, give its folder with --data-dir."),
    }
}

/// The id of the user who listens on the URL's port, by [Linux's table](https://docs.kernel.org/networking/proc_net_tcp.html).
fn listener_user(url: &Url) -> Option<u32> {
    const LISTENING: &str = "0A";
    let port = format!(":{:04X}", url.port_or_known_default()?);
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, user, ..] if local.ends_with(&port) => user.parse().ok(),
        _ => None,
    })
}
