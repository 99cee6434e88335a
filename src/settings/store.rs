//! Where the data is, its key, and the first account.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::PathBuf;

use graft_actors::accounts::{check_email, check_password};
use graft_storage::{Database, Keyring};
use secrecy::SecretString;

use super::{Setting, Source};
use crate::error::{About, Result};

pub const DATA_DIR: Setting =
    Setting::new("GRAFT_DATA_DIR", "FOLDER", "Where the data is [default: the platform's data folder]");
const DATABASE_URL: Setting =
    Setting::new("GRAFT_DATABASE_URL", "URL", "postgres://… or sqlite:FILE [default: SQLite in the data folder]");
const TOOLBOX_ROOT: Setting =
    Setting::new("GRAFT_TOOLBOX_ROOT", "FOLDER", "Where tools' code is [default: toolboxes in the data folder]");
const KEYRING_SECRET: Setting =
    Setting::secret("GRAFT_KEYRING_SECRET", "Seals credentials [default: a key file in the data folder]");
pub const ADMIN_EMAIL: Setting =
    Setting::new("GRAFT_ADMIN_EMAIL", "EMAIL", "Creates the first account in an empty store");
pub const ADMIN_PASSWORD: Setting = Setting::secret("GRAFT_ADMIN_PASSWORD", "That account's password");

pub(super) const SETTINGS: &[Setting] =
    &[DATA_DIR, DATABASE_URL, TOOLBOX_ROOT, KEYRING_SECRET, ADMIN_EMAIL, ADMIN_PASSWORD];

/// The locations that hold a server's data.
pub struct StoreLocations {
    pub data_dir: PathBuf,
    pub database: Database,
    pub keyring: Keyring,
    pub toolbox_root: PathBuf,
}

impl StoreLocations {
    /// Reads the settings, without creating any file or folder.
    pub fn read(source: &Source) -> Result<Self> {
        let data_dir = source.text(DATA_DIR)?.map(|text| path(&text)).or_else(|| Some(dirs::data_dir()?.join("graft")));
        let data_dir = data_dir.ok_or("this user has no home folder: set GRAFT_DATA_DIR")?;
        let database = source.read(DATABASE_URL, database)?.unwrap_or(Database::Sqlite(data_dir.join("graft.db")));
        let keyring = match (source.secret(KEYRING_SECRET)?, &database) {
            (Some(secret), _) => Keyring::Secret(secret),
            (None, Database::Sqlite(_)) => Keyring::File(data_dir.join("keyring.key")),
            (None, Database::Postgres(_)) => {
                return Err("GRAFT_KEYRING_SECRET is required with PostgreSQL, the same on every node".into());
            }
        };
        let toolbox_root = source.text(TOOLBOX_ROOT)?.map_or_else(|| data_dir.join("toolboxes"), |text| path(&text));
        Ok(Self { data_dir, database, keyring, toolbox_root })
    }

    /// Refuses a SQLite file that is not there, which opening would make.
    pub fn existing(self) -> Result<Self> {
        match &self.database {
            Database::Sqlite(file) if !file.exists() => {
                Err(format!("there is no store at {}: give the server's own GRAFT_DATA_DIR", file.display()).into())
            }
            _ => Ok(self),
        }
    }

    /// Makes the folders that are missing, for their owner alone.
    pub fn create(&self) -> Result {
        let create = |setting: Setting, folder: &PathBuf| {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
            made.about(format!("{}: cannot make {}", setting.variable, folder.display()))
        };
        if matches!(self.database, Database::Sqlite(_)) || self.toolbox_root.starts_with(&self.data_dir) {
            create(DATA_DIR, &self.data_dir)?;
        }
        create(TOOLBOX_ROOT, &self.toolbox_root)
    }
}

/// The email and the password of the first account, if they are set.
pub fn first_account(source: &Source) -> Result<Option<(String, SecretString)>> {
    source.group(&[ADMIN_EMAIL, ADMIN_PASSWORD], &[])?;
    let password = source.read(ADMIN_PASSWORD, |text| check_password(&text.into()).map(|()| text.into()))?;
    Ok(source.read(ADMIN_EMAIL, check_email)?.zip(password))
}

fn database(text: &str) -> std::result::Result<Database, &'static str> {
    match text.split_once(':') {
        Some(("postgres" | "postgresql", _)) => Ok(Database::Postgres(text.into())),
        Some(("sqlite", rest)) => match rest.strip_prefix("//").unwrap_or(rest) {
            file if file.is_empty() || file.starts_with(':') || file.contains('?') => {
                Err("expected a file's path after sqlite:, without options")
            }
            file => Ok(Database::Sqlite(path(file))),
        },
        _ => Err("expected postgres://… or sqlite:FILE"),
    }
}

/// Expands a leading `~`, because no shell does so in a unit file or after `--flag=`.
fn path(text: &str) -> PathBuf {
    text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| text.into())
}
