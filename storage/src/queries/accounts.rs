use serde_json::to_string;

use crate::db::sql;
use crate::{
    Change, Digest, Invite, PasswordHash, Person, PersonId, Reader, Store, StoreError, Timestamp, Token, TokenId,
    TokenKind, Tx,
};

impl Reader<'_> {
    /// Whether any account exists.
    pub async fn has_people(self) -> Result<bool, StoreError> {
        Ok(self.count(sql!("SELECT COUNT(*) FROM people")).await? > 0)
    }

    /// The account with this email, which is in its normal form, and its password's hash.
    pub async fn account(self, email: &str) -> Result<Option<(Person, PasswordHash)>, StoreError> {
        let row = self.row(sql!("SELECT record, password_hash FROM people WHERE email = $1", email)).await?;
        row.map(|row| Ok((row.record(0)?, PasswordHash(row.text(1)?)))).transpose()
    }

    /// The unexpired token of this kind and digest, with its owner.
    pub async fn token_holder(
        self,
        kind: TokenKind,
        digest: &Digest,
        now: Timestamp,
    ) -> Result<Option<(Person, Token)>, StoreError> {
        let select = "SELECT p.record, t.record FROM tokens t JOIN people p ON p.id = t.person_id
            WHERE t.token_hash = $1 AND t.kind = $2 AND (t.expires_at IS NULL OR t.expires_at > $3)";
        let row = self.row(sql!(select, digest, kind.to_string(), now)).await?;
        row.map(|row| Ok((row.record(0)?, row.record(1)?))).transpose()
    }

    /// A person's operator tokens, newest first.
    pub async fn operator_tokens(self, person: PersonId) -> Result<Vec<Token>, StoreError> {
        let select = "SELECT record FROM tokens WHERE person_id = $1 AND kind = $2 ORDER BY id DESC";
        self.records(sql!(select, person, TokenKind::Operator.to_string())).await
    }

    /// The invites that nobody has taken up, expired ones too, newest first.
    pub async fn invites(self) -> Result<Vec<Invite>, StoreError> {
        self.records(sql!("SELECT record FROM invites ORDER BY id DESC")).await
    }

    /// The invite whose token has this digest.
    pub async fn invite(self, digest: &Digest) -> Result<Option<Invite>, StoreError> {
        self.record(sql!("SELECT record FROM invites WHERE token_hash = $1", digest)).await
    }
}

impl Tx {
    /// Replaces a person's password.
    pub async fn set_password(&mut self, person: PersonId, hash: &PasswordHash) -> Result<(), StoreError> {
        self.execute(sql!("UPDATE people SET password_hash = $2 WHERE id = $1", person, hash.0)).await.map(drop)
    }

    /// Stores a token, and drops its owner's expired ones.
    pub async fn insert_token(&mut self, token: &Token, digest: &Digest) -> Result<(), StoreError> {
        let person = token.person_id;
        self.execute(sql!("DELETE FROM tokens WHERE person_id = $1 AND expires_at <= $2", person, token.created_at))
            .await?;
        let insert = "INSERT INTO tokens (id, person_id, token_hash, kind, expires_at, record)
            VALUES ($1, $2, $3, $4, $5, $6)";
        let kind = token.kind.to_string();
        let record = to_string(token)?;
        self.execute(sql!(insert, token.id, person, digest, kind, token.expires_at, record)).await.map(drop)
    }

    /// Ends one of a person's tokens, and says whether they had it.
    pub async fn delete_token(&mut self, person: PersonId, id: TokenId) -> Result<bool, StoreError> {
        self.changed(Change::Person(person));
        Ok(self.execute(sql!("DELETE FROM tokens WHERE person_id = $1 AND id = $2", person, id)).await? == 1)
    }

    /// Ends a person's tokens of one kind, but for `keep`.
    pub async fn delete_tokens(
        &mut self,
        person: PersonId,
        kind: TokenKind,
        keep: Option<TokenId>,
    ) -> Result<(), StoreError> {
        self.changed(Change::Person(person));
        let delete = sql!("DELETE FROM tokens WHERE person_id = $1 AND kind = $2", person, kind.to_string());
        self.execute(delete.then_if(" AND id <> ", keep)).await.map(drop)
    }

    /// Stores an invite in place of any earlier one to the same email.
    pub async fn put_invite(&mut self, invite: &Invite, digest: &Digest) -> Result<(), StoreError> {
        let put = "INSERT INTO invites (id, email, token_hash, record) VALUES ($1, $2, $3, $4)
            ON CONFLICT (email) DO UPDATE SET id = $1, token_hash = $3, record = $4";
        self.execute(sql!(put, invite.id, invite.email, digest, to_string(invite)?)).await.map(drop)
    }

    /// Ends an invite, and says whether there was one.
    pub async fn delete_invite(&mut self, id: TokenId) -> Result<bool, StoreError> {
        Ok(self.execute(sql!("DELETE FROM invites WHERE id = $1", id)).await? == 1)
    }
}

impl Store {
    /// Stores a token's `used_at`. One that was ended meanwhile stays ended.
    pub async fn note_token_use(&self, token: &Token) -> Result<(), StoreError> {
        self.execute(sql!("UPDATE tokens SET record = $2 WHERE id = $1", token.id, to_string(token)?)).await.map(drop)
    }
}
