//! Sign-ins and operator tokens.

use std::net::IpAddr;
use std::time::Duration;

use graft_storage::{Digest, PersonId, Token, TokenId, TokenKind, Tx, random_token};
use secrecy::SecretString;

use super::{AccountError, Accounts, AuthenticatedPerson, SIGN_IN_LIFETIME};

/// A new sign-in or operator token. Only the digest of its secret is stored, so it can be shown only once.
#[derive(Debug)]
pub struct TokenWithSecret {
    pub token: Token,
    pub secret: SecretString,
}

impl Accounts {
    /// Checks a password, and starts a sign-in to the console.
    pub async fn sign_in(
        &self,
        email: &str,
        password: &SecretString,
        from: IpAddr,
    ) -> Result<TokenWithSecret, AccountError> {
        let verified = self.authenticate(email, password, from).await?;
        self.issue(self.begin_if_still_verified(&verified).await?, verified.person.id, TokenKind::SignIn, "").await
    }

    /// Checks a password, and makes an operator token.
    pub async fn token_for_password(
        &self,
        email: &str,
        password: &SecretString,
        name: &str,
        from: IpAddr,
    ) -> Result<TokenWithSecret, AccountError> {
        let verified = self.authenticate(email, password, from).await?;
        self.issue(self.begin_if_still_verified(&verified).await?, verified.person.id, TokenKind::Operator, name).await
    }

    /// Returns the person with this sign-in, unless it has ended or expired.
    pub async fn signed_in(&self, secret: &str) -> Result<Option<AuthenticatedPerson>, AccountError> {
        self.token_holder(TokenKind::SignIn, secret).await
    }

    /// Returns the person with this operator token, unless it has been revoked.
    pub async fn operator(&self, secret: &str) -> Result<Option<AuthenticatedPerson>, AccountError> {
        self.token_holder(TokenKind::Operator, secret).await
    }

    /// Ends the sign-in or operator token that the caller showed.
    pub async fn sign_out(&self, caller: &AuthenticatedPerson) -> Result<(), AccountError> {
        self.delete(caller.person.id, caller.token.id).await.map(drop)
    }

    /// Ends all of the caller's sign-ins, this one too. Operator tokens stay.
    pub async fn sign_out_everywhere(&self, caller: &AuthenticatedPerson) -> Result<(), AccountError> {
        let mut tx = self.store.begin(caller.person.id).await?;
        tx.delete_tokens(caller.person.id, TokenKind::SignIn, None).await?;
        Ok(tx.commit().await?)
    }

    /// The caller's operator tokens, newest first.
    pub async fn tokens(&self, caller: &AuthenticatedPerson) -> Result<Vec<Token>, AccountError> {
        Ok(self.store.read().operator_tokens(caller.person.id).await?)
    }

    /// Makes an operator token. An empty name becomes "Unnamed".
    pub async fn create_token(
        &self,
        caller: &AuthenticatedPerson,
        name: &str,
    ) -> Result<TokenWithSecret, AccountError> {
        self.issue(self.store.begin(caller.person.id).await?, caller.person.id, TokenKind::Operator, name).await
    }

    /// Ends one of the caller's tokens.
    pub async fn revoke_token(&self, caller: &AuthenticatedPerson, id: TokenId) -> Result<(), AccountError> {
        self.delete(caller.person.id, id).await?.then_some(()).ok_or(AccountError::NotFound("token"))
    }

    /// Adds a token to the transaction, and commits it.
    pub(super) async fn issue(
        &self,
        mut tx: Tx,
        person_id: PersonId,
        kind: TokenKind,
        name: &str,
    ) -> Result<TokenWithSecret, AccountError> {
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("Unnamed").to_owned();
        if name.chars().count() > 80 || name.contains(char::is_control) {
            return Err(AccountError::BadName);
        }
        let created_at = self.clock.now();
        let (secret, expires_at) = match kind {
            TokenKind::SignIn => (random_token(""), Some(created_at + SIGN_IN_LIFETIME)),
            TokenKind::Operator => (random_token("graft_op_"), None),
        };
        let token = Token { id: TokenId::generate(), person_id, kind, name, created_at, used_at: None, expires_at };
        tx.insert_token(&token, &Digest::of_token(&secret)).await?;
        tx.commit().await?;
        Ok(TokenWithSecret { token, secret: secret.into() })
    }

    async fn token_holder(&self, kind: TokenKind, secret: &str) -> Result<Option<AuthenticatedPerson>, AccountError> {
        let now = self.clock.now();
        let found = self.store.read().token_holder(kind, &Digest::of_token(secret), now).await?;
        let Some((person, mut token)) = found.filter(|(person, _)| !person.disabled) else { return Ok(None) };
        if kind == TokenKind::Operator && token.used_at.is_none_or(|at| now.since(at) > RECORD_USE_EVERY) {
            token.used_at = Some(now);
            // A failed write is only logged, so that reads through the API still work when the disk is full.
            if let Err(error) = self.store.note_token_use(&token).await {
                tracing::warn!(%error, "a token's use could not be noted");
            }
        }
        Ok(Some(AuthenticatedPerson { person, token }))
    }

    async fn delete(&self, person: PersonId, id: TokenId) -> Result<bool, AccountError> {
        let mut tx = self.store.begin(person).await?;
        let found = tx.delete_token(person, id).await?;
        tx.commit().await?;
        Ok(found)
    }
}

/// A token's last use is stored at most this often, so that most requests write nothing.
const RECORD_USE_EVERY: Duration = Duration::from_secs(3600);
