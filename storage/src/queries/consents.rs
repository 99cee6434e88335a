use secrecy::ExposeSecret;
use serde_json::to_string;

use crate::db::sql;
use crate::{Consent, ConsentId, Credential, PersonId, Reader, StoreError, Timestamp, Tx};

impl Reader<'_> {
    /// A consent that has not lapsed, with the secrets that were entered for it.
    pub async fn consent(
        self,
        person: PersonId,
        id: ConsentId,
        now: Timestamp,
    ) -> Result<Option<(Consent, Credential)>, StoreError> {
        let vault = self.store.vault();
        let select = "SELECT record, credential FROM consents WHERE person_id = $1 AND id = $2 AND expires_at > $3";
        let Some(row) = self.row(sql!(select, person, id, now)).await? else { return Ok(None) };
        let clear = vault.open(&binding(person, id), &row.text(1)?)?;
        Ok(Some((row.record(0)?, serde_json::from_slice(clear.expose_secret()).map_err(|_| StoreError::Seal)?)))
    }

    /// A person's consents, lapsed ones too, newest first.
    pub async fn consents(self, person: PersonId) -> Result<Vec<Consent>, StoreError> {
        self.records(sql!("SELECT record FROM consents WHERE person_id = $1 ORDER BY id DESC", person)).await
    }
}

impl Tx {
    /// Stores a consent, or a change to its record.
    pub async fn put_consent(&mut self, consent: &Consent, credential: &Credential) -> Result<(), StoreError> {
        let person = consent.person_id;
        let id = consent.id;
        let sealed = self.store.vault().seal(&binding(person, id), credential.to_clear().expose_secret().as_bytes())?;
        let put = "INSERT INTO consents (id, person_id, expires_at, credential, record) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (id) DO UPDATE SET record = $5";
        self.execute(sql!(put, id, person, consent.expires_at, sealed, to_string(consent)?)).await.map(drop)
    }

    /// Removes a consent and its secrets.
    pub async fn delete_consent(&mut self, consent: &Consent) -> Result<(), StoreError> {
        self.execute(sql!("DELETE FROM consents WHERE id = $1", consent.id)).await.map(drop)
    }
}

fn binding(person: PersonId, id: ConsentId) -> String {
    format!("consent {person} {id}")
}
