//! Checking, changing and resetting passwords.

use std::net::IpAddr;
use std::sync::Arc;

use graft_storage::{PasswordHash, Person, TokenKind, Tx};
use secrecy::SecretString;

use super::error::AccountError;
use super::handle::{Accounts, AuthenticatedPerson};
use super::input::{check_password, normalize_email};

/// An account whose password has just been checked, with the hash that it matched.
pub(super) struct VerifiedAccount {
    pub(super) person: Person,
    hash: PasswordHash,
}

impl Accounts {
    /// Replaces the caller's password, and ends their other sign-ins. Operator tokens stay.
    pub async fn change_password(
        &self,
        caller: &AuthenticatedPerson,
        current: &SecretString,
        new: &SecretString,
        from: IpAddr,
    ) -> Result<(), AccountError> {
        let verified = self.authenticate(&caller.person.email, current, from).await.map_err(|error| match error {
            AccountError::WrongCredentials => AccountError::WrongPassword,
            other => other,
        })?;
        let hash = self.hash_new_password(new).await?;
        let mut tx = self.begin_if_still_verified(&verified).await?;
        tx.set_password(caller.person.id, &hash).await?;
        tx.delete_tokens(caller.person.id, TokenKind::SignIn, Some(caller.token.id)).await?;
        Ok(tx.commit().await?)
    }

    /// Sets a password without the old one, and ends every sign-in and operator token.
    ///
    /// It checks no credential, so only the command line, which has the database itself, may call it.
    pub async fn reset_password(&self, email: &str, new: &SecretString) -> Result<Person, AccountError> {
        let (person, _) =
            self.store.read().account(&normalize_email(email)).await?.ok_or(AccountError::NotFound("account"))?;
        let hash = self.hash_new_password(new).await?;
        let mut tx = self.store.begin(person.id).await?;
        tx.set_password(person.id, &hash).await?;
        tx.delete_tokens(person.id, TokenKind::SignIn, None).await?;
        tx.delete_tokens(person.id, TokenKind::Operator, None).await?;
        tx.commit().await?;
        Ok(person)
    }

    /// Checks a password. Failures slow the next attempts on that account and from that address.
    pub(super) async fn authenticate(
        &self,
        email: &str,
        password: &SecretString,
        from: IpAddr,
    ) -> Result<VerifiedAccount, AccountError> {
        let accounts = self.clone();
        let email = normalize_email(email);
        let password = password.clone();
        self.throttle.check(&email, from, self.clock.now())?;
        let permit = Arc::clone(&self.hashing).acquire_owned().await;
        // The check runs in its own task, so a client that disconnects cannot free the permit early or keep a failed
        // attempt from being counted.
        let check = tokio::spawn(async move {
            let _permit = permit;
            // The throttle is checked again, because other attempts may have failed while this one waited.
            accounts.throttle.check(&email, from, accounts.clock.now())?;
            let verified = accounts.verify(&email, &password).await?;
            match verified {
                Some(_) => accounts.throttle.succeeded(&email),
                None => accounts.throttle.failed(&email, from, accounts.clock.now()),
            }
            verified.ok_or(AccountError::WrongCredentials)
        });
        check.await.map_err(|_| graft_storage::StoreError::Closed)?
    }

    async fn verify(&self, email: &str, password: &SecretString) -> Result<Option<VerifiedAccount>, AccountError> {
        let Some((person, hash)) = self.store.read().account(email).await? else {
            // An unknown email costs a hash too, so that the time taken does not tell which accounts exist.
            PasswordHash::of(password).await?;
            return Ok(None);
        };
        Ok((hash.matches(password).await? && !person.disabled).then_some(VerifiedAccount { person, hash }))
    }

    /// Begins a transaction, unless the password has changed or the account was disabled since it was checked.
    pub(super) async fn begin_if_still_verified(&self, verified: &VerifiedAccount) -> Result<Tx, AccountError> {
        let mut tx = self.store.begin(verified.person.id).await?;
        match tx.read().account(&verified.person.email).await? {
            Some((person, hash)) if hash == verified.hash && !person.disabled => Ok(tx),
            _ => Err(AccountError::WrongCredentials),
        }
    }

    pub(super) async fn hash_new_password(&self, password: &SecretString) -> Result<PasswordHash, AccountError> {
        check_password(password)?;
        let _permit = self.hashing.acquire().await;
        Ok(PasswordHash::of(password).await?)
    }
}
