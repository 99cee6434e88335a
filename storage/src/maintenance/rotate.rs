//! Replaces the operator's secret and the store's own key together.
//!
//! A new secret alone would not do: an old secret and an old backup give the store's key, which would go on opening
//! every later copy. The rows change in one transaction. A new key file is on disk before that commits, and takes the
//! old one's place afterwards, or at the next start.

use std::path::PathBuf;

use secrecy::{ExposeSecret as _, SecretString};
use sqlx::{AnyPool, AssertSqlSafe, Executor as _};

use super::error::{MaintenanceError, Result};
use super::schema::{self, Table};
use super::transaction::Session;
use crate::vault::{next_key_file, write_key_file};
use crate::{Database, Keyring, OpenError, SealedKey, Vault, random_bytes};

/// How a rotation ended.
pub enum Rotation {
    /// The new secret opened the store already, so nothing was changed.
    DoneBefore,
    Done {
        old_key: String,
        new_key: String,
        /// How many secrets were sealed again.
        resealed: usize,
        /// Where the old key file is kept, for the backups that need it.
        retired: Option<PathBuf>,
        /// Why the old ciphertexts may still be in the database's free space.
        unscrubbed: Option<String>,
    },
}

/// Seals the store under `new`, or without it under a new key file. No server may be running.
pub async fn rotate_key(database: &Database, keyring: &Keyring, new: Option<SecretString>) -> Result<Rotation> {
    let mut session = Session::alone(database).await?;
    let (migrations, old_box) = session.identity().await?;
    let columns = sealed_columns(&schema::tables(&migrations).await?)?;
    let opens_already = new.as_ref().is_some_and(|new| old_box.open(new).is_ok());
    let old_vault = match (old_box.unlock(keyring), opens_already) {
        (Ok(_), true) => return Err(MaintenanceError::NeedsNewSecret),
        (Err(_), true) => {
            // That rotation may have been killed before it scrubbed.
            session.tx.rollback().await?;
            scrub(&session.pool, session.is_postgres, &columns).await?;
            return Ok(Rotation::DoneBefore);
        }
        (vault, false) => vault?,
    };
    let (key_file, is_given) = (keyring.file(), new.is_some());
    let new = new.or_else(|| key_file.map(|_| hex::encode(random_bytes::<32>()).into()));
    let new = new.ok_or(MaintenanceError::NeedsNewSecret)?;

    let (new_box, new_vault) = SealedKey::create(&new)?;
    let mut resealed = 0;
    for column in &columns {
        resealed += column.reseal(&mut session, &old_vault, &new_vault).await?;
    }
    let update = sqlx::query("UPDATE vault SET salt = $1, sealed = $2");
    update.bind(new_box.salt.clone()).bind(new_box.sealed.clone()).execute(session.connection()).await?;

    let retired = key_file.map(|file| file.with_added_extension(format!("retired-{}", old_box.key_id())));
    if let Some((file, retired)) = key_file.zip(retired.as_ref()) {
        write_key_file(retired, &keyring.secret(false)?, Some(file))?;
        if !is_given {
            write_key_file(&next_key_file(file), &new, Some(file))?;
        }
    }
    let Session { tx, pool, is_postgres, claim: _claim } = session;
    tx.commit().await?;
    match key_file {
        Some(file) if is_given => std::fs::remove_file(file).map_err(OpenError::at(file))?,
        Some(_) => drop(new_box.unlock(keyring)?),
        None => {}
    }
    let unscrubbed = scrub(&pool, is_postgres, &columns).await.err().map(|error| error.to_string());
    pool.close().await;
    Ok(Rotation::Done { old_key: old_box.key_id(), new_key: new_box.key_id(), resealed, retired, unscrubbed })
}

/// A column whose values are bound to `<kind> <person_id> <id>`.
struct Sealed {
    table: &'static str,
    column: &'static str,
    kind: &'static str,
}

impl Sealed {
    async fn reseal(&self, session: &mut Session, old: &Vault, new: &Vault) -> Result<usize> {
        let Self { table, column, kind } = self;
        let select = format!("SELECT person_id, id, {column} FROM {table} WHERE {column} IS NOT NULL");
        let rows: Vec<(String, String, String)> =
            sqlx::query_as(AssertSqlSafe(select)).fetch_all(session.connection()).await?;
        for (person, id, sealed) in &rows {
            let binding = format!("{kind} {person} {id}");
            let clear = old.open(&binding, sealed).map_err(|_| MaintenanceError::Unreadable(format!("{kind} {id}")))?;
            let sealed = new.seal(&binding, clear.expose_secret())?;
            let update = sqlx::query(AssertSqlSafe(format!("UPDATE {table} SET {column} = $1 WHERE id = $2")));
            update.bind(sealed).bind(id.clone()).execute(session.connection()).await?;
        }
        Ok(rows.len())
    }
}

/// A column that is named like a sealed one and is not listed stops the rotation, which would make it unreadable.
fn sealed_columns(tables: &[Table]) -> Result<Vec<&'static Sealed>> {
    let columns = tables.iter().flat_map(|table| table.columns.iter().map(move |column| (&table.name, &column.name)));
    let is_sealed = |column: &str| ["sealed", "credential", "secret"].iter().any(|word| column.contains(word));
    let listed = columns.filter(|(table, column)| *table != "vault" && is_sealed(column)).map(|(table, column)| {
        let listed = SEALED.iter().find(|sealed| sealed.table == table && sealed.column == column);
        listed.ok_or_else(|| MaintenanceError::UnknownSeal(format!("{table}.{column}")))
    });
    listed.collect()
}

/// Rewrites the files, whose free space still holds what the old key opens.
async fn scrub(pool: &AnyPool, is_postgres: bool, columns: &[&Sealed]) -> sqlx::Result<()> {
    let tables: Vec<_> = columns.iter().map(|sealed| sealed.table).collect();
    let statements = match is_postgres {
        true => format!("VACUUM FULL vault, {}", tables.join(", ")),
        false => "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)".to_owned(),
    };
    pool.execute(AssertSqlSafe(statements)).await.map(drop)
}

const SEALED: &[Sealed] = &[
    Sealed { table: "connections", column: "credential", kind: "connection" },
    Sealed { table: "consents", column: "credential", kind: "consent" },
    Sealed { table: "channels", column: "sealed", kind: "webhook" },
];

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_sealed_column_is_rotated() {
        let tables = schema::tables(&crate::open::versions()).await.unwrap();
        let queries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/queries")).unwrap();
        let sources = queries.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(sealed_columns(&tables).unwrap().len(), sources.filter(|source| source.contains(".seal(")).count());
    }
}
