//! What an adapter remembers for a person. It is sealed, so it may hold a credential.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::db::sql;
use crate::{Change, PersonId, Reader, StoreError, Tx};

impl Reader<'_> {
    pub async fn adapter_state<T: DeserializeOwned>(
        self,
        adapter: &str,
        person: PersonId,
    ) -> Result<Option<T>, StoreError> {
        let vault = self.store.vault();
        let row = self.row(sql!("SELECT sealed FROM adapter_states WHERE id = $1", row_id(adapter, person))).await?;
        row.map(|row| vault.open_json(&binding(adapter, person), &row.text(0)?)).transpose()
    }

    /// The people for whom this adapter remembers something.
    pub async fn people_with_adapter_state(self, adapter: &str) -> Result<Vec<PersonId>, StoreError> {
        let rows = self.rows(sql!("SELECT person_id FROM adapter_states WHERE adapter = $1", adapter)).await?;
        rows.iter().map(|row| row.id(0)).collect()
    }
}

impl Tx {
    /// Stores the state, or deletes it if it is `None`.
    pub async fn put_adapter_state<T: Serialize + Sync>(
        &mut self,
        adapter: &str,
        person: PersonId,
        state: Option<&T>,
    ) -> Result<(), StoreError> {
        self.changed(Change::Channels(person));
        let id = row_id(adapter, person);
        let Some(state) = state else {
            return self.execute(sql!("DELETE FROM adapter_states WHERE id = $1", id)).await.map(drop);
        };
        let sealed = self.store.vault().seal_json(&binding(adapter, person), state)?;
        let put = "INSERT INTO adapter_states (id, person_id, adapter, sealed) VALUES ($1, $2, $3, $4)
            ON CONFLICT (id) DO UPDATE SET sealed = $4";
        self.execute(sql!(put, id, person, adapter, sealed)).await.map(drop)
    }

    /// Deletes what every adapter remembers for a person.
    pub async fn delete_adapter_states(&mut self, person: PersonId) -> Result<(), StoreError> {
        self.changed(Change::Channels(person));
        self.execute(sql!("DELETE FROM adapter_states WHERE person_id = $1", person)).await.map(drop)
    }
}

fn row_id(adapter: &str, person: PersonId) -> String {
    format!("{adapter}/{person}")
}

fn binding(adapter: &str, person: PersonId) -> String {
    format!("adapter {person} {}", row_id(adapter, person))
}
