//! Connects to a database and brings it up to date.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Executor as _, SqlSafeStr as _};

use crate::OpenError;

/// Every migration. A released one never changes: its checksum is stored.
const MIGRATIONS: &[(i64, &str)] = &[
    // Each entry is a version and its SQL.
    (1, include_str!("../migrations/0001_core.sql")),
    (2, include_str!("../migrations/0002_accounts.sql")),
    (3, include_str!("../migrations/0003_mcp.sql")),
    (4, include_str!("../migrations/0004_consents.sql")),
    (5, include_str!("../migrations/0005_jobs.sql")),
    (6, include_str!("../migrations/0006_channels.sql")),
    (7, include_str!("../migrations/0007_calls.sql")),
    (8, include_str!("../migrations/0008_deleted.sql")),
];

/// Where the rows are.
#[derive(Clone, Debug)]
pub enum Database {
    Sqlite(PathBuf),
    /// A `postgres://` URL, which may hold a password.
    Postgres(SecretString),
}

pub(crate) struct Pools {
    pub(crate) readers: AnyPool,
    /// On SQLite this has one connection, so that writers wait in order and do not poll the file's lock.
    pub(crate) writers: AnyPool,
}

impl Database {
    /// Takes the lock that keeps a second server off a SQLite file. The system drops it when the process ends.
    pub(crate) fn lock_file(&self) -> Result<Option<File>, OpenError> {
        let Self::Sqlite(path) = self else { return Ok(None) };
        let mut lock_path = create_private(path)?.into_os_string();
        lock_path.push(".lock");
        let lock = File::create(&lock_path).map_err(OpenError::at(&lock_path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Err(OpenError::InUse(path.clone())),
            Err(TryLockError::Error(error)) => Err(OpenError::at(lock_path)(error)),
        }
    }

    pub(crate) async fn connect(&self) -> Result<Pools, OpenError> {
        sqlx::any::install_default_drivers();
        let pools = match self {
            Self::Sqlite(path) => {
                let url = sqlite_url(&create_private(path)?);
                Pools { writers: sqlite_pool(1).connect(&url).await?, readers: sqlite_pool(4).connect_lazy(&url)? }
            }
            // There are two pools, so that writers who wait for a lock cannot starve reads.
            Self::Postgres(url) => Pools {
                writers: postgres_pool().connect(url.expose_secret()).await?,
                readers: postgres_pool().connect_lazy(url.expose_secret())?,
            },
        };
        migrate_only(&mut *pools.writers.acquire().await?, &versions()).await?;
        Ok(pools)
    }

    /// Opens a pool of one connection, and applies no migration.
    pub(crate) async fn connect_unmigrated(&self) -> Result<AnyPool, OpenError> {
        sqlx::any::install_default_drivers();
        Ok(match self {
            Self::Sqlite(path) => sqlite_pool(1).connect(&sqlite_url(&create_private(path)?)).await?,
            Self::Postgres(url) => postgres_pool().max_connections(1).connect(url.expose_secret()).await?,
        })
    }
}

/// Whether this release has the migration.
pub fn knows_migration(version: i64) -> bool {
    versions().contains(&version)
}

pub(crate) fn versions() -> Vec<i64> {
    MIGRATIONS.iter().map(|(version, _)| *version).collect()
}

/// Applies those of the `wanted` migrations that the database lacks.
pub(crate) async fn migrate_only(connection: &mut AnyConnection, wanted: &[i64]) -> Result<(), OpenError> {
    if let Some(unknown) = wanted.iter().find(|version| !knows_migration(**version)) {
        return Err(OpenError::Newer(*unknown));
    }
    let migrations = MIGRATIONS.iter().filter(|(version, _)| wanted.contains(version)).map(|&(version, text)| {
        // The checksum is the same for a copy of the source whose line ends were converted.
        let text = AssertSqlSafe(text.replace("\r\n", "\n")).into_sql_str();
        Migration::new(version, format!("migration {version}").into(), MigrationType::Simple, text, false)
    });
    match Migrator::with_migrations(migrations.collect()).run_direct(None, connection, false).await {
        Err(MigrateError::VersionMissing(version)) => Err(OpenError::Newer(version)),
        other => Ok(other?),
    }
}

fn sqlite_pool(size: u32) -> AnyPoolOptions {
    // `secure_delete` makes a revoke wipe the sealed credential from the file too.
    const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST";
    AnyPoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
        .after_connect(|connection, _| Box::pin(async move { connection.execute(PRAGMAS).await.map(drop) }))
}

fn postgres_pool() -> AnyPoolOptions {
    AnyPoolOptions::new().max_connections(8).acquire_timeout(Duration::from_secs(10))
}

/// Creates the file if it is missing, readable only by its owner, and returns its canonical path.
fn create_private(path: &Path) -> Result<PathBuf, OpenError> {
    // An existing file is not opened: closing it would drop the locks that SQLite holds on it in this process.
    if !path.exists() {
        File::options().append(true).create(true).mode(0o600).open(path).map_err(OpenError::at(path))?;
    }
    path.canonicalize().map_err(OpenError::at(path))
}

fn sqlite_url(path: &Path) -> String {
    let escaped = path.as_os_str().as_encoded_bytes().iter().map(|&byte| match byte {
        b'/' | b'.' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    format!("sqlite://{}", escaped.collect::<String>())
}
