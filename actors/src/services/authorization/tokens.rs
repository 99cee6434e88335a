//! Gives a client tokens for its code or its refresh token, and takes them back.

use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use graft_domain::{ClientGrant, Digest, GrantEvent, GrantTokens, Timestamp, random_token};
use graft_storage::Tx;

use super::client::AuthenticatedClient;
use super::error::OAuthError;
use super::issuer::Issuer;
use super::parameters::Parameters;
use super::revoke::revoke;
use crate::handles::door::AgentDoor;

/// A client's new tokens. It has no `Debug`, since they are secrets.
pub struct IssuedTokens {
    pub access: String,
    pub refresh: String,
}

impl AgentDoor {
    /// Answers a [token request](https://www.rfc-editor.org/rfc/rfc6749#section-4.1.3) with an access token that lasts
    /// for `lifetime`.
    pub async fn issue_tokens(
        &self,
        issuer: &Issuer,
        client: &AuthenticatedClient,
        form: &Parameters,
        lifetime: Duration,
    ) -> Result<IssuedTokens, OAuthError> {
        issuer.check_resources(form)?;
        match form.required("grant_type")? {
            "authorization_code" => self.exchange_code(client, form, lifetime).await,
            "refresh_token" => self.refresh(client, form.required("refresh_token")?.trim(), lifetime).await,
            _ => Err(OAuthError::UnsupportedGrantType),
        }
    }

    /// Ends the grant of either kind of token, when its client signs out. A token that is unknown, or another client's,
    /// is ignored ([RFC 7009](https://www.rfc-editor.org/rfc/rfc7009#section-2.2)).
    pub async fn revoke_token(&self, client: &AuthenticatedClient, token: &str) -> Result<(), OAuthError> {
        let store = &self.system.store;
        let found = match token.starts_with(ACCESS_PREFIX) {
            true => store.read().grant_by_access_token(&Digest::of_token(token)).await?,
            false => store.read().grant_by_family(&Digest::of_token(family_of(token))).await?,
        };
        match self.lock_grant(client, found).await {
            Ok((tx, grant)) => Ok(revoke(tx, &grant, GrantEvent::SignedOut, self.system.now()).await?),
            Err(OAuthError::InvalidGrant(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn exchange_code(
        &self,
        client: &AuthenticatedClient,
        form: &Parameters,
        lifetime: Duration,
    ) -> Result<IssuedTokens, OAuthError> {
        let challenge = URL_SAFE_NO_PAD.encode(digest(&SHA256, form.required("code_verifier")?.as_bytes()));
        let redirect_uri = form.optional("redirect_uri")?;
        let found = self.system.store.read().grant_by_code(&Digest::of_token(form.required("code")?)).await?;
        let (tx, grant) = self.lock_grant(client, found).await?;
        if challenge != grant.code_challenge {
            return Err(OAuthError::InvalidGrant("The code_verifier does not match the code_challenge."));
        }
        if redirect_uri.is_some_and(|uri| uri != grant.redirect_uri) {
            return Err(OAuthError::InvalidGrant("The redirect_uri is not the one that the code was sent to."));
        }
        let now = self.system.now();
        // This comes after the checks above, so that whoever only finds the code in a log cannot end the grant.
        if grant.tokens.is_some() {
            return Err(refuse_reuse(tx, &grant, now).await);
        }
        let refresh = random_token(&format!("{}_", random_token(REFRESH_PREFIX)));
        issue(tx, grant, refresh, None, lifetime, now).await
    }

    async fn refresh(
        &self,
        client: &AuthenticatedClient,
        token: &str,
        lifetime: Duration,
    ) -> Result<IssuedTokens, OAuthError> {
        let family = family_of(token);
        let found = self.system.store.read().grant_by_family(&Digest::of_token(family)).await?;
        let (tx, grant) = self.lock_grant(client, found).await?;
        let newest = grant.tokens.as_ref().ok_or(OAuthError::InvalidGrant(UNKNOWN))?;
        // The next token is derived from this one, so a repeat gets the same token and the grant never has two.
        let next = format!("{family}_{}", self.system.store.vault().sign("refresh token", token));
        let now = self.system.now();
        let is_newest = |token: &str| newest.refresh == Digest::of_token(token);
        let (refresh, repeatable_until) = match newest.repeatable_until.filter(|end| now < *end) {
            Some(end) if is_newest(&next) => (next, Some(end)),
            // A call whose refusal came late sends the new token. To replace that would make the other calls a reuse.
            Some(end) if is_newest(token) => (token.to_owned(), Some(end)),
            None if is_newest(token) => (next, (newest.access_expires_at <= now).then(|| now + REPEAT_WINDOW)),
            _ => return Err(refuse_reuse(tx, &grant, now).await),
        };
        issue(tx, grant, refresh, repeatable_until, lifetime, now).await
    }

    /// Reads the grant again under its owner's lock, so that two nodes cannot both use one code or token.
    async fn lock_grant(
        &self,
        client: &AuthenticatedClient,
        found: Option<ClientGrant>,
    ) -> Result<(Tx, ClientGrant), OAuthError> {
        let found = found.filter(|grant| grant.client == client.0).ok_or(OAuthError::InvalidGrant(UNKNOWN))?;
        let mut tx = self.system.store.begin(found.person_id).await?;
        let grant = tx.read().client_grant(found.person_id, found.id).await?;
        let grant = grant.filter(|grant| self.system.now() < grant.expires_at);
        Ok((tx, grant.ok_or(OAuthError::InvalidGrant(UNKNOWN))?))
    }
}

/// Makes `refresh` the grant's one refresh token, adds an access token, and commits.
async fn issue(
    mut tx: Tx,
    mut grant: ClientGrant,
    refresh: String,
    repeatable_until: Option<Timestamp>,
    lifetime: Duration,
    now: Timestamp,
) -> Result<IssuedTokens, OAuthError> {
    let access = random_token(ACCESS_PREFIX);
    let access_expires_at = now + lifetime;
    grant.expires_at = now + REFRESH_LIFETIME;
    grant.tokens = Some(GrantTokens {
        family: Digest::of_token(family_of(&refresh)),
        refresh: Digest::of_token(&refresh),
        issued_at: now,
        access_expires_at,
        repeatable_until,
    });
    tx.put_client_grant(&grant, now).await?;
    tx.insert_access_token(&grant, &Digest::of_token(&access), access_expires_at, now).await?;
    tx.commit().await?;
    Ok(IssuedTokens { access, refresh })
}

/// Two parties hold the same secret, and Graft cannot tell which is the thief, so both lose their access
/// ([RFC 9700](https://www.rfc-editor.org/rfc/rfc9700#section-4.14.2)).
async fn refuse_reuse(tx: Tx, grant: &ClientGrant, now: Timestamp) -> OAuthError {
    tracing::warn!(agent = %grant.agent_id, grant = %grant.id, "a code or refresh token was used twice, which ends its grant");
    match revoke(tx, grant, GrantEvent::Reused, now).await {
        Ok(()) => {
            OAuthError::InvalidGrant("This code or token was used before, so its grant is revoked. Sign in again.")
        }
        Err(error) => error.into(),
    }
}

/// The part that all refresh tokens of one grant share.
fn family_of(refresh_token: &str) -> &str {
    refresh_token.rsplit_once('_').map_or("", |(family, _)| family)
}

pub(crate) const ACCESS_PREFIX: &str = "graft_access_";
const REFRESH_PREFIX: &str = "graft_refresh_";
const REFRESH_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
/// When an access token has expired, parallel calls are all refused, and the official TypeScript client sends the same
/// refresh for each. For this long, such a repeat is not taken for a theft.
const REPEAT_WINDOW: Duration = Duration::from_secs(3);
const UNKNOWN: &str = "This code or token is unknown, expired, revoked or another client's. Sign in again.";
