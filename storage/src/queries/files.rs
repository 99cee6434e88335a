//! The rows of stored files. [`FileStore`](crate::FileStore) keeps them in step with the bytes.

use serde::{Deserialize, Serialize};

use crate::db::{Sql, sql};
use crate::{AgentId, Ask, FileFacts, FileId, PersonId, Reader, Store, StoreError, Timestamp, Tx};

/// The agent that a file is stored for. No other can read it.
#[derive(Clone, Copy, Debug)]
pub struct FileOwner {
    pub person: PersonId,
    pub agent: AgentId,
}

/// What a file's row holds sealed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FileRecord {
    pub(crate) facts: FileFacts,
    pub(crate) key: [u8; 32],
}

impl Reader<'_> {
    /// A file with its own expiry, which has passed if only a call holds it.
    pub(crate) async fn file(
        self,
        owner: FileOwner,
        id: FileId,
        now: Timestamp,
    ) -> Result<Option<(FileRecord, Timestamp)>, StoreError> {
        self.select_file(owner, live(FILE, owner.agent, now).then_bind(" AND id = ", id)).await
    }

    /// A file that has the same bytes, name and type as this one.
    pub(crate) async fn file_like(
        self,
        owner: FileOwner,
        facts: &FileFacts,
        now: Timestamp,
    ) -> Result<Option<FileRecord>, StoreError> {
        let select = live(FILE, owner.agent, now).then_bind(" AND fingerprint = ", fingerprint(self.store, facts));
        Ok(self.select_file(owner, select.then(" ORDER BY id DESC LIMIT 1")).await?.map(|(record, _)| record))
    }

    /// How much of its quota an agent uses.
    pub(crate) async fn file_bytes(self, agent: AgentId, now: Timestamp) -> Result<u64, StoreError> {
        Ok(self.count(live("SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT)", agent, now)).await? as u64)
    }

    /// Whether the file has a row, expired or not.
    pub(crate) async fn knows_file(self, id: FileId) -> Result<bool, StoreError> {
        Ok(self.count(sql!("SELECT COUNT(*) FROM files WHERE id = $1", id)).await? > 0)
    }

    /// The agent's person, and a text that changes when the agent's token or its OAuth grants do.
    pub async fn token_stamp(self, agent: AgentId) -> Result<Option<(PersonId, String)>, StoreError> {
        let grants = sql!("SELECT id FROM client_grants WHERE agent_id = $1 ORDER BY id", agent);
        let grants = self.store.read().rows(grants).await?;
        let select = sql!("SELECT record, token_hash FROM agents WHERE id = $1 AND deleted_at IS NULL", agent);
        let Some(row) = self.row(select).await? else { return Ok(None) };
        let agent: crate::Agent = row.record(0)?;
        let mut stamp = row.optional_text(1)?.unwrap_or_default();
        for grant in grants {
            stamp += &grant.text(0)?;
        }
        Ok(agent.revoked_at.is_none().then_some((agent.person_id, stamp)))
    }

    async fn select_file(self, owner: FileOwner, select: Sql) -> Result<Option<(FileRecord, Timestamp)>, StoreError> {
        let vault = self.store.vault();
        let Some(row) = self.row(select).await? else { return Ok(None) };
        Ok(Some((vault.open_json(&binding(owner, row.id(0)?), &row.text(1)?)?, row.time(2)?)))
    }
}

impl Tx {
    pub(crate) async fn insert_file(
        &mut self,
        owner: FileOwner,
        record: &FileRecord,
        expires_at: Timestamp,
    ) -> Result<(), StoreError> {
        let facts = &record.facts;
        let sealed = self.store.vault().seal_json(&binding(owner, facts.id), record)?;
        let fingerprint = fingerprint(&self.store, facts);
        let insert = "INSERT INTO files (id, person_id, agent_id, fingerprint, size, expires_at, sealed)
            VALUES ($1, $2, $3, $4, $5, $6, $7)";
        let insert = sql!(insert, facts.id, owner.person, owner.agent, fingerprint, charge(facts), expires_at, sealed);
        self.execute(insert).await.map(drop)
    }

    /// Makes a file last until then at least. Says whether it still has its row.
    pub(crate) async fn extend_file(&mut self, id: FileId, until: Timestamp) -> Result<bool, StoreError> {
        let update =
            "UPDATE files SET expires_at = CASE WHEN expires_at < $2 THEN $2 ELSE expires_at END WHERE id = $1";
        Ok(self.execute(sql!(update, id, until)).await? == 1)
    }

    /// Keeps the files of a call's input for as long as the call is pending.
    pub async fn hold_files(&mut self, ask: &Ask) -> Result<(), StoreError> {
        for file in ask.run().into_iter().flat_map(|run| &run.preview.files) {
            self.execute(sql!("INSERT INTO file_holds (file_id, ask_id) VALUES ($1, $2)", file.id, ask.id)).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Deletes the rows of the files that have expired and that no call holds.
    pub(crate) async fn delete_expired_files(&self, now: Timestamp) -> Result<(), StoreError> {
        if self.read().count(sql!("SELECT COUNT(*) FROM files WHERE expires_at <= $1", now)).await? > 0 {
            self.execute(sql!("DELETE FROM files WHERE expires_at <= $1 AND NOT ", now).then(IS_HELD)).await?;
            self.execute(sql!("DELETE FROM file_holds WHERE file_id NOT IN (SELECT id FROM files)")).await?;
        }
        Ok(())
    }
}

/// What a file takes of the quota. A least charge bounds the number of files too.
pub(crate) fn charge(facts: &FileFacts) -> u64 {
    facts.size.max(64 << 10)
}

/// A query of the agent's files that have not expired, or that a call holds.
fn live(select: &'static str, agent: AgentId, now: Timestamp) -> Sql {
    sql!(select, now, agent).then(" FROM files WHERE agent_id = $2 AND (expires_at > $1 OR ").then(IS_HELD).then(")")
}

/// It is keyed, so that the database does not tell whether an agent has a known file.
fn fingerprint(store: &Store, facts: &FileFacts) -> String {
    let FileFacts { sha256, content_type, name, is_masked, .. } = facts;
    store.vault().sign("file fingerprint", &format!("{sha256}\n{is_masked}\n{content_type}\n{name}"))
}

fn binding(owner: FileOwner, id: FileId) -> String {
    format!("file {} {id}", owner.person)
}

const FILE: &str = "SELECT id, sealed, expires_at";
/// `$1` is the present time.
const IS_HELD: &str = "EXISTS (SELECT 1 FROM file_holds h JOIN asks a ON a.id = h.ask_id
    WHERE h.file_id = files.id AND a.pending_until > $1)";
