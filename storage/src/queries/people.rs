use serde_json::to_string;

use crate::db::sql;
use crate::{Change, Person, PersonId, Reader, StoreError, Tx};

impl Reader<'_> {
    pub async fn person(self, id: PersonId) -> Result<Option<Person>, StoreError> {
        self.record(sql!("SELECT record FROM people WHERE id = $1", id)).await
    }

    /// Every account, oldest first.
    pub async fn people(self) -> Result<Vec<Person>, StoreError> {
        self.records(sql!("SELECT record FROM people ORDER BY id")).await
    }
}

impl Tx {
    pub async fn insert_person(&mut self, person: &Person, password_hash: &str) -> Result<(), StoreError> {
        self.changed(Change::Person(person.id));
        let insert = "INSERT INTO people (id, email, password_hash, record) VALUES ($1, $2, $3, $4)";
        self.execute(sql!(insert, person.id, person.email, password_hash, to_string(person)?)).await.map(drop)
    }

    /// Lets a new account take a disabled person's email. The old account keeps it only as its name.
    pub async fn release_email(&mut self, person: &Person) -> Result<(), StoreError> {
        self.execute(sql!("UPDATE people SET email = id WHERE id = $1", person.id)).await.map(drop)
    }

    pub async fn update_person(&mut self, person: &Person) -> Result<(), StoreError> {
        self.changed(Change::Person(person.id));
        let update = "UPDATE people SET email = $2, record = $3 WHERE id = $1";
        self.execute(sql!(update, person.id, person.email, to_string(person)?)).await.map(drop)
    }
}
