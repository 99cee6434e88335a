//! Creating and disabling accounts, with the first-account link and invites.

use graft_storage::{Digest, Invite, Person, PersonId, TokenId, TokenKind, Tx, random_token};
use secrecy::SecretString;

use super::limits::INVITE_LIFETIME;
use super::{AccountError, Accounts, AuthenticatedPerson, TokenWithSecret, check_email};
use crate::OwnerHandle;

/// Where the first-account link and invites lead, with their token as `?t=`.
pub const JOIN_PATH: &str = "/join";

/// What a link to [`JOIN_PATH`] offers.
#[derive(Clone, Debug, PartialEq)]
pub enum Invitation {
    /// The first account, under any email. It becomes the admin.
    First,
    /// An account under the invite's email.
    Invited(Invite),
}

/// Proof that the caller is the admin.
#[derive(Clone, Copy, Debug)]
pub struct AdminProof(());

impl AuthenticatedPerson {
    /// Returns the proof that the admin's operations take, or refuses anyone else.
    pub fn admin(&self) -> Result<AdminProof, AccountError> {
        self.person.admin.then_some(AdminProof(())).ok_or(AccountError::NotAdmin)
    }
}

impl Accounts {
    /// The link that creates the first account, while there is none. It is the same on every node and start.
    pub async fn first_account_link(&self) -> Result<Option<String>, AccountError> {
        let is_empty = !self.store.read().has_people().await?;
        Ok(is_empty.then(|| self.link(&self.store.vault().sign(FIRST_ACCOUNT, ""))))
    }

    /// Creates the admin in an empty store. Any other store is left as it is.
    pub async fn create_first(&self, email: &str, password: &SecretString) -> Result<Option<Person>, AccountError> {
        if self.store.read().has_people().await? {
            return Ok(None);
        }
        match self.create_account(&self.store.vault().sign(FIRST_ACCOUNT, ""), email, password).await {
            Ok(person) => Ok(Some(person)),
            // Another node created the first account in the meantime.
            Err(AccountError::BadLink) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Returns what a link's token offers now, without using the link up.
    pub async fn invitation(&self, token: &str) -> Result<Invitation, AccountError> {
        if self.store.vault().verify(FIRST_ACCOUNT, "", token.trim()) && !self.store.read().has_people().await? {
            return Ok(Invitation::First);
        }
        let invite = self.store.read().invite(&Digest::of_token(token)).await?;
        invite.filter(|it| self.clock.now() < it.expires_at).map(Invitation::Invited).ok_or(AccountError::BadLink)
    }

    /// Uses up a link to create an account, and signs it in. `email` is read only for the first account.
    pub async fn join(
        &self,
        token: &str,
        email: &str,
        password: &SecretString,
    ) -> Result<TokenWithSecret, AccountError> {
        let (tx, person) = self.insert_account(token, email, password).await?;
        self.issue(tx, person.id, TokenKind::SignIn, "").await
    }

    /// Uses up a link to create an account, without signing it in.
    pub async fn create_account(
        &self,
        token: &str,
        email: &str,
        password: &SecretString,
    ) -> Result<Person, AccountError> {
        let (tx, person) = self.insert_account(token, email, password).await?;
        tx.commit().await?;
        Ok(person)
    }

    /// Every account, oldest first.
    pub async fn people(&self, _: AdminProof) -> Result<Vec<Person>, AccountError> {
        Ok(self.store.read().people().await?)
    }

    /// The invites that can still be taken up, newest first.
    pub async fn invites(&self, _: AdminProof) -> Result<Vec<Invite>, AccountError> {
        let now = self.clock.now();
        Ok(self.store.read().invites().await?.into_iter().filter(|invite| now < invite.expires_at).collect())
    }

    /// Invites an email for 7 days, in place of any earlier invite to it. The link is returned only this once.
    ///
    /// A disabled person's email can be invited. It then gets a new account, which has nothing of the old one's.
    pub async fn invite(&self, _: AdminProof, email: &str) -> Result<(Invite, String), AccountError> {
        let email = check_email(email)?;
        let created_at = self.clock.now();
        let token = random_token("");
        let mut tx = self.store.begin_for_all().await?;
        if tx.read().account(&email).await?.is_some_and(|(person, _)| !person.disabled) {
            return Err(AccountError::EmailTaken);
        }
        let invite = Invite { id: TokenId::generate(), email, created_at, expires_at: created_at + INVITE_LIFETIME };
        tx.put_invite(&invite, &Digest::of_token(&token)).await?;
        tx.commit().await?;
        Ok((invite, self.link(&token)))
    }

    /// Withdraws an invite.
    pub async fn revoke_invite(&self, _: AdminProof, id: TokenId) -> Result<(), AccountError> {
        let mut tx = self.store.begin_for_all().await?;
        tx.delete_invite(id).await?.then_some(()).ok_or(AccountError::NotFound("invite"))?;
        Ok(tx.commit().await?)
    }

    /// Ends a person's sign-ins, tokens, agents and asks. Their data stays, and nobody sees it.
    pub async fn disable(&self, _: AdminProof, graft: &OwnerHandle, id: PersonId) -> Result<(), AccountError> {
        if self.store.read().person(id).await?.ok_or(AccountError::NotFound("person"))?.admin {
            return Err(AccountError::CannotDisableAdmin);
        }
        graft.disable_person(id).await?;
        let mut tx = self.store.begin(id).await?;
        tx.delete_tokens(id, TokenKind::SignIn, None).await?;
        tx.delete_tokens(id, TokenKind::Operator, None).await?;
        Ok(tx.commit().await?)
    }

    /// Uses up the link and inserts the person, in a transaction that the caller commits.
    async fn insert_account(
        &self,
        token: &str,
        email: &str,
        password: &SecretString,
    ) -> Result<(Tx, Person), AccountError> {
        let invitation = self.invitation(token).await?;
        let (email, admin) = match &invitation {
            Invitation::First => (check_email(email)?, true),
            Invitation::Invited(invite) => (invite.email.clone(), false),
        };
        let hash = self.hash_new_password(password).await?;
        let mut tx = self.store.begin_for_all().await?;
        let is_unused = match invitation {
            Invitation::First => !tx.read().has_people().await?,
            Invitation::Invited(invite) => tx.delete_invite(invite.id).await?,
        };
        if !is_unused {
            return Err(AccountError::BadLink);
        }
        if let Some((former, _)) = tx.read().account(&email).await?.filter(|(former, _)| former.disabled) {
            tx.release_email(&former).await?;
        }
        let person = Person { id: PersonId::generate(), email, admin, disabled: false, created_at: self.clock.now() };
        tx.insert_person(&person, hash.as_str()).await?;
        Ok((tx, person))
    }

    fn link(&self, token: &str) -> String {
        format!("{}{JOIN_PATH}?t={token}", self.public_url)
    }
}

/// The purpose under which the vault signs the token of the first-account link.
const FIRST_ACCOUNT: &str = "first account";
