use secrecy::ExposeSecret;
use serde_json::to_string;

use crate::db::sql;
use crate::{Change, Connection, ConnectionId, Credential, PersonId, Reader, StoreError, Timestamp, Tx};

impl Reader<'_> {
    pub async fn connection(self, person: PersonId, id: ConnectionId) -> Result<Option<Connection>, StoreError> {
        let select = "SELECT record FROM connections WHERE person_id = $1 AND id = $2 AND deleted_at IS NULL";
        self.record(sql!(select, person, id)).await
    }

    /// A person's connections, revoked ones too, oldest first.
    pub async fn connections(self, person: PersonId) -> Result<Vec<Connection>, StoreError> {
        let select = "SELECT record FROM connections WHERE person_id = $1 AND deleted_at IS NULL ORDER BY id";
        self.records(sql!(select, person)).await
    }

    /// The connections that a person has deleted, which no other query finds.
    pub async fn deleted_connections(self, person: PersonId) -> Result<Vec<Connection>, StoreError> {
        let select = "SELECT record FROM connections WHERE person_id = $1 AND deleted_at IS NOT NULL";
        self.records(sql!(select, person)).await
    }

    /// A connection and its credential, from one read, so that they belong together. A wiped credential is empty.
    pub async fn connection_with_credential(
        self,
        person: PersonId,
        id: ConnectionId,
    ) -> Result<Option<(Connection, Credential)>, StoreError> {
        let vault = self.store.vault();
        let select =
            "SELECT record, credential FROM connections WHERE person_id = $1 AND id = $2 AND deleted_at IS NULL";
        let Some(row) = self.row(sql!(select, person, id)).await? else { return Ok(None) };
        let credential = match row.optional_text(1)? {
            // A parser's message could quote the secret, so it is not passed on.
            Some(sealed) => serde_json::from_slice(vault.open(&binding(person, id), &sealed)?.expose_secret())
                .map_err(|_| StoreError::Seal)?,
            None => Credential::default(),
        };
        Ok(Some((row.record(0)?, credential)))
    }
}

impl Tx {
    /// Stores a connection, and leaves its credential as it is.
    pub async fn put_connection(&mut self, connection: &Connection) -> Result<(), StoreError> {
        self.changed(Change::Connection(connection.person_id, connection.id));
        let put = "INSERT INTO connections (id, person_id, record) VALUES ($1, $2, $3)
            ON CONFLICT (id) DO UPDATE SET record = $3";
        self.execute(sql!(put, connection.id, connection.person_id, to_string(connection)?)).await.map(drop)
    }

    /// Deletes a revoked connection. Its row stays, for its name.
    pub async fn delete_connection(&mut self, connection: &Connection, now: Timestamp) -> Result<(), StoreError> {
        self.changed(Change::Connection(connection.person_id, connection.id));
        self.delete_document_index(connection.id).await?;
        self.execute(sql!("UPDATE connections SET deleted_at = $2 WHERE id = $1", connection.id, now)).await.map(drop)
    }

    /// Stores a connection with a new credential, or with none, and raises its `credential_revision`.
    pub async fn put_credential(
        &mut self,
        connection: &mut Connection,
        credential: Option<&Credential>,
    ) -> Result<(), StoreError> {
        connection.credential_revision += 1;
        self.put_connection(connection).await?;
        let binding = binding(connection.person_id, connection.id);
        let seal = |credential: &Credential| {
            self.store.vault().seal(&binding, credential.to_clear().expose_secret().as_bytes())
        };
        let sealed = credential.map(seal).transpose()?;
        self.execute(sql!("UPDATE connections SET credential = $2 WHERE id = $1", connection.id, sealed))
            .await
            .map(drop)
    }
}

fn binding(person: PersonId, id: ConnectionId) -> String {
    format!("connection {person} {id}")
}
