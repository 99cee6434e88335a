//! Connects to a database and brings it up to date.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{MetadataExt as _, OpenOptionsExt as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::SqlitePoolOptions;
use sqlx::{AssertSqlSafe, Executor as _, SqlSafeStr as _};

use crate::OpenError;
use crate::driver::{Connection, Pool};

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
    (9, include_str!("../migrations/0009_wakes.sql")),
    (10, include_str!("../migrations/0010_adapter_states.sql")),
    (11, include_str!("../migrations/0011_client_grants.sql")),
    (12, include_str!("../migrations/0012_scripts.sql")),
    (13, include_str!("../migrations/0013_files.sql")),
    (14, include_str!("../migrations/0014_api_documents.sql")),
];

/// Where the rows are.
#[derive(Clone, Debug)]
pub enum Database {
    Sqlite(PathBuf),
    /// A `postgres://` URL, which may hold a password.
    Postgres(SecretString),
}

pub(crate) struct Pools {
    pub(crate) readers: Pool,
    /// On SQLite this has one connection, so that writers wait in order and do not poll the file's lock.
    pub(crate) writers: Pool,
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
        let pools = match self {
            Self::Sqlite(path) => {
                let url = sqlite_url(&create_private(path)?);
                Pools {
                    writers: Pool::Sqlite(sqlite_pool(1).connect(&url).await?),
                    readers: Pool::Sqlite(sqlite_pool(4).connect_lazy(&url)?),
                }
            }
            // There are two pools, so that writers who wait for a lock cannot starve reads.
            Self::Postgres(url) => Pools {
                writers: Pool::Postgres(postgres_pool().connect_with(postgres_options(url)?).await?),
                readers: Pool::Postgres(postgres_pool().connect_lazy_with(postgres_options(url)?)),
            },
        };
        pools.writers.migrate(&migrator(&versions())?).await.map_err(migration_error)?;
        Ok(pools)
    }

    /// Opens a pool of one connection, and applies no migration.
    pub(crate) async fn connect_unmigrated(&self) -> Result<Pool, OpenError> {
        Ok(match self {
            Self::Sqlite(path) => Pool::Sqlite(sqlite_pool(1).connect(&sqlite_url(&create_private(path)?)).await?),
            Self::Postgres(url) => {
                Pool::Postgres(postgres_pool().max_connections(1).connect_with(postgres_options(url)?).await?)
            }
        })
    }

    /// The device and inode that a SQLite file's path leads to now.
    pub(crate) fn file_identity(&self) -> Option<(u64, u64)> {
        let Self::Sqlite(path) = self else { return None };
        path.metadata().ok().map(|file| (file.dev(), file.ino()))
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
pub(crate) async fn migrate_only(connection: Connection<'_>, wanted: &[i64]) -> Result<(), OpenError> {
    connection.migrate(&migrator(wanted)?).await.map_err(migration_error)
}

fn migrator(wanted: &[i64]) -> Result<Migrator, OpenError> {
    if let Some(unknown) = wanted.iter().find(|version| !knows_migration(**version)) {
        return Err(OpenError::Newer(*unknown));
    }
    let migrations = MIGRATIONS.iter().filter(|(version, _)| wanted.contains(version)).map(|&(version, text)| {
        // The checksum is the same for a copy of the source whose line ends were converted.
        let text = AssertSqlSafe(text.replace("\r\n", "\n")).into_sql_str();
        Migration::new(version, format!("migration {version}").into(), MigrationType::Simple, text, false)
    });
    Ok(Migrator::with_migrations(migrations.collect()))
}

fn migration_error(error: MigrateError) -> OpenError {
    match error {
        MigrateError::VersionMissing(version) => OpenError::Newer(version),
        other => other.into(),
    }
}

fn sqlite_pool(size: u32) -> SqlitePoolOptions {
    // `secure_delete` makes a revoke wipe the sealed credential from the file too.
    // `temp_store` keeps copies of pages out of the system's temporary folder.
    // `cache_size` is in KiB when negative. The system caches the file as well, once for all connections.
    const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; \
        PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512";
    SqlitePoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
        .after_connect(|connection, _| Box::pin(async move { connection.execute(PRAGMAS).await.map(drop) }))
}

fn postgres_pool() -> PgPoolOptions {
    PgPoolOptions::new().max_connections(8).acquire_timeout(Duration::from_secs(10))
}

/// PgBouncer refuses a session that starts with `extra_float_digits`, and no column holds a float.
pub(crate) fn postgres_options(url: &SecretString) -> sqlx::Result<PgConnectOptions> {
    Ok(url.expose_secret().parse::<PgConnectOptions>()?.extra_float_digits(None))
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
