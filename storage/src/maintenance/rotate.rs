//! Replaces the operator's secret and the store's own key together.
//!
//! A new secret alone would not do: an old secret and an old backup give the store's key, which would go on opening
//! every later copy. The rows change in one transaction. A new key file is on disk before that commits, and takes the
//! old one's place afterwards, or at the next start.

use std::path::PathBuf;

use secrecy::{ExposeSecret as _, SecretString};

use super::error::{MaintenanceError, Result};
use super::schema::{self, Table};
use super::transaction::MaintenanceTx;
use crate::db::{Sql, ToParam as _, sql};
use crate::driver::Pool;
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
    let mut maintenance = MaintenanceTx::exclusive(database).await?;
    let (migrations, old_sealed_key) = maintenance.migrations_and_key().await?;
    let columns = sealed_columns(&schema::tables(&migrations).await?)?;
    let opens_already = new.as_ref().is_some_and(|new| old_sealed_key.open(new).is_ok());
    let old_vault = match (old_sealed_key.unlock(keyring), opens_already) {
        (Ok(_), true) => return Err(MaintenanceError::NeedsNewSecret),
        (Err(_), true) => {
            // The earlier rotation may have been killed before it removed the old ciphertexts from the free space.
            maintenance.tx.rollback().await?;
            vacuum(&maintenance.pool, maintenance.is_postgres, &columns).await?;
            return Ok(Rotation::DoneBefore);
        }
        (vault, false) => vault?,
    };
    let key_file = keyring.file();
    let is_given = new.is_some();
    let new = new.or_else(|| key_file.map(|_| hex::encode(random_bytes::<32>()).into()));
    let new = new.ok_or(MaintenanceError::NeedsNewSecret)?;

    let (new_sealed_key, new_vault) = SealedKey::create(&new)?;
    let mut resealed = 0;
    for column in &columns {
        resealed += column.reseal(&mut maintenance, &old_vault, &new_vault).await?;
    }
    let update = sql!("UPDATE vault SET salt = $1, sealed = $2", new_sealed_key.salt, new_sealed_key.sealed);
    maintenance.connection().execute(update).await?;

    let retired = key_file.map(|file| file.with_added_extension(format!("retired-{}", old_sealed_key.key_id())));
    if let Some((file, retired)) = key_file.zip(retired.as_ref()) {
        write_key_file(retired, &keyring.secret(false)?, Some(file))?;
        if !is_given {
            write_key_file(&next_key_file(file), &new, Some(file))?;
        }
    }
    let MaintenanceTx { tx, pool, is_postgres, file_lock: _file_lock } = maintenance;
    tx.commit().await?;
    match key_file {
        Some(file) if is_given => std::fs::remove_file(file).map_err(OpenError::at(file))?,
        Some(_) => drop(new_sealed_key.unlock(keyring)?),
        None => {}
    }
    let unscrubbed = vacuum(&pool, is_postgres, &columns).await.err().map(|error| error.to_string());
    pool.close().await;
    Ok(Rotation::Done {
        old_key: old_sealed_key.key_id(),
        new_key: new_sealed_key.key_id(),
        resealed,
        retired,
        unscrubbed,
    })
}

/// A column whose values are bound to `<kind> <person_id> <id>`.
struct SealedColumn {
    table: &'static str,
    column: &'static str,
    kind: &'static str,
}

impl SealedColumn {
    async fn reseal(&self, maintenance: &mut MaintenanceTx, old: &Vault, new: &Vault) -> Result<usize> {
        let Self { table, column, kind } = self;
        let select = format!(
            "SELECT person_id, id, {column} FROM {table} WHERE {column} IS NOT NULL AND id > $1 ORDER BY id LIMIT 100"
        );
        let mut resealed = 0;
        let mut last_id = String::new();
        // The activity may have millions of rows, so they are read a page at a time.
        loop {
            let rows = maintenance.connection().rows(Sql::built(select.clone(), vec![last_id.to_param()])).await?;
            let Some(last) = rows.last() else { return Ok(resealed) };
            last_id = last.text(1)?;
            resealed += rows.len();
            for row in &rows {
                let person = row.text(0)?;
                let id = row.text(1)?;
                let binding = format!("{kind} {person} {id}");
                let clear = old
                    .open(&binding, &row.text(2)?)
                    .map_err(|_| MaintenanceError::Unreadable(format!("{kind} {id}")))?;
                let sealed = new.seal(&binding, clear.expose_secret())?;
                let update = format!("UPDATE {table} SET {column} = $1 WHERE id = $2");
                maintenance.connection().execute(Sql::built(update, vec![sealed.to_param(), id.to_param()])).await?;
            }
        }
    }
}

/// The columns to seal again. One that is named like a sealed column but is not in [`SEALED_COLUMNS`] is an error,
/// because the rotation would leave it unreadable.
fn sealed_columns(tables: &[Table]) -> Result<Vec<&'static SealedColumn>> {
    let columns = tables.iter().flat_map(|table| table.columns.iter().map(move |column| (&table.name, &column.name)));
    let is_sealed = |column: &str| ["sealed", "credential", "secret"].iter().any(|word| column.contains(word));
    let listed = columns.filter(|(table, column)| *table != "vault" && is_sealed(column)).map(|(table, column)| {
        let listed = SEALED_COLUMNS.iter().find(|sealed| sealed.table == table && sealed.column == column);
        listed.ok_or_else(|| MaintenanceError::UnknownSeal(format!("{table}.{column}")))
    });
    listed.collect()
}

/// Rewrites the files, whose free space still holds what the old key opens.
async fn vacuum(pool: &Pool, is_postgres: bool, columns: &[&SealedColumn]) -> sqlx::Result<()> {
    let tables: std::collections::BTreeSet<_> = columns.iter().map(|sealed| sealed.table).collect();
    let statements = match is_postgres {
        true => format!("VACUUM FULL vault, {}", Vec::from_iter(tables).join(", ")),
        // Its copy of the whole store may not fit in memory.
        false => "PRAGMA temp_store = DEFAULT; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)".to_owned(),
    };
    pool.script(statements).await
}

const SEALED_COLUMNS: &[SealedColumn] = &[
    SealedColumn { table: "connections", column: "credential", kind: "connection" },
    SealedColumn { table: "consents", column: "credential", kind: "consent" },
    SealedColumn { table: "channels", column: "sealed", kind: "webhook" },
    SealedColumn { table: "adapter_states", column: "sealed", kind: "adapter" },
    SealedColumn { table: "files", column: "sealed", kind: "file" },
    SealedColumn { table: "asks", column: "sealed", kind: "ask" },
    SealedColumn { table: "wakes", column: "sealed", kind: "wake" },
    SealedColumn { table: "activity", column: "sealed", kind: "activity" },
    SealedColumn { table: "activity", column: "sealed_result", kind: "result" },
    SealedColumn { table: "kept_results", column: "sealed", kind: "kept" },
];

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_sealed_column_is_rotated() {
        let tables = schema::tables(&crate::open::versions()).await.unwrap();
        let queries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/queries")).unwrap();
        let sources = queries.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(
            sealed_columns(&tables).unwrap().len(),
            sources.filter(|source| source.contains(".seal(") || source.contains(".seal_json(")).count()
        );
    }
}
