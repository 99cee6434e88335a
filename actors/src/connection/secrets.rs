//! Joins the secrets that a person types with the stored ones, so that a field left empty keeps its value.

use std::collections::BTreeSet;

use graft_domain::text::is_invisible;
use graft_domain::{Ask, Connection, Credential, Health, Scheme, Secrets, Setup};
use graft_proxy::refuse_secret_in_setup;
use secrecy::ExposeSecret;

use super::grant::Grant;
use crate::error::Error;
use crate::system::System;

/// Makes the grant for the secrets that answer a `connect` or `credential` ask.
pub(crate) async fn grant_for_ask(system: &System, ask: &Ask, setup: Setup, typed: Secrets) -> Result<Grant, Error> {
    let typed = without_blanks(typed);
    // With nothing typed, nothing is filled in: the agent must not be told that the old credential is a new one.
    let Some(id) = ask.connection_id.filter(|_| !typed.is_empty()) else { return Grant::of_secrets(setup, typed) };
    let found = system.store.read().connection_with_credential(ask.person_id, id).await?;
    let (connection, stored) = found.ok_or(Error::NotFound("connection"))?;
    let secrets = with_stored(&connection, &stored, &setup.scheme, typed);
    Grant::of_secrets(setup, secrets)
}

/// Makes the grant for secrets that were entered again, or `None` if the stored credential stays as it is.
pub(super) fn grant_for_secrets(
    connection: &Connection,
    stored: &Credential,
    setup: Setup,
    typed: Secrets,
) -> Result<Option<Grant>, Error> {
    let names_any = !typed.is_empty();
    let typed = without_blanks(typed);
    match connection.health {
        _ if !typed.is_empty() => merged_grant(connection, stored, setup, typed),
        Health::Revoked => Grant::of_secrets(setup, typed).map(Some),
        _ if names_any || setup.scheme == Scheme::None => Ok(None),
        _ => Err(Error::invalid("secrets", "No secret was given, so the credential stays as it is.")),
    }
}

/// Makes the grant that goes with edited settings, or `None` if the stored credential stays as it is.
pub(super) fn grant_for_edit(
    connection: &Connection,
    stored: &Credential,
    setup: Setup,
    typed: Secrets,
) -> Result<Option<Grant>, Error> {
    let typed = without_blanks(typed);
    let old = &connection.setup;
    let is_moved = setup.primary_host != old.primary_host;
    // A token that Graft fetched may have come from the old host.
    let still_fits = setup.scheme == old.scheme && !(is_moved && setup.scheme.fetches_tokens());
    if !typed.is_empty() || !(still_fits || connection.health == Health::Revoked) {
        return merged_grant(connection, stored, setup, typed);
    }
    if is_moved {
        refuse_secret_in_setup(&setup, &stored.secrets)?;
    }
    Ok(None)
}

fn merged_grant(
    connection: &Connection,
    stored: &Credential,
    setup: Setup,
    typed: Secrets,
) -> Result<Option<Grant>, Error> {
    let secrets = with_stored(connection, stored, &setup.scheme, typed);
    let grant = Grant::of_secrets(setup, secrets)?;
    let new = &grant.credential;
    // A client's secret is optional, so nothing else would tell that it is about to be lost.
    if grant.setup.scheme.token_endpoint().is_some()
        && grant.setup.scheme.registration_url().is_none()
        && new.secret("clientId") == stored.secret("clientId")
        && new.secret("clientSecret").is_none()
        && stored.secret("clientSecret").is_some()
    {
        let message = "Enter `clientSecret` again, since Graft carries no secret to another scheme or token URL.";
        return Err(Error::invalid("secrets.clientSecret", message));
    }
    let stays_signed_in = stored.tokens.is_some()
        && is_same_sign_in(&connection.setup.scheme, &grant.setup.scheme)
        && grant
            .credential
            .secrets
            .keys()
            .chain(stored.secrets.keys())
            .all(|name| grant.credential.secret(name) == stored.secret(name));
    Ok((!stays_signed_in).then_some(grant))
}

fn without_blanks(mut typed: Secrets) -> Secrets {
    typed.retain(|_, secret| secret.expose_secret().chars().any(|c| !c.is_whitespace() && !is_invisible(c)));
    typed
}

/// Fills the empty fields from the stored credential. A secret is never carried to another scheme or token endpoint.
fn with_stored(connection: &Connection, stored: &Credential, scheme: &Scheme, mut typed: Secrets) -> Secrets {
    let old = &connection.setup.scheme;
    if let Some(client_id) = connection.oauth_client_id.as_deref().filter(|_| scheme.token_endpoint().is_some()) {
        typed.entry("clientId".to_owned()).or_insert_with(|| client_id.into());
    }
    if old.name() != scheme.name() || old.token_url() != scheme.token_url() {
        return typed;
    }
    let is_replaced =
        |name: &str| typed.get(name).is_some_and(|new| Some(new.expose_secret().trim()) != stored.secret(name));
    let outdated: Vec<_> = ISSUED_FOR.iter().filter(|(_, id)| is_replaced(id)).map(|(secret, _)| *secret).collect();
    for (name, secret) in &stored.secrets {
        if scheme.secret_names().contains(name) && !outdated.contains(&name.as_str()) {
            typed.entry(name.clone()).or_insert_with(|| secret.clone());
        }
    }
    typed
}

/// Whether the tokens from a sign-in under `old` are what a sign-in under `new` would give.
fn is_same_sign_in(old: &Scheme, new: &Scheme) -> bool {
    let (Scheme::AuthorizationCode(old), Scheme::AuthorizationCode(new)) = (old, new) else { return false };
    old.authorize_url == new.authorize_url
        && old.authorize_params == new.authorize_params
        && old.endpoint.token_url == new.endpoint.token_url
        && BTreeSet::from_iter(&old.endpoint.scopes) == BTreeSet::from_iter(&new.endpoint.scopes)
}

/// Each of these secrets is issued for the id beside it, and is not kept under a new one.
const ISSUED_FOR: [(&str, &str); 3] =
    [("clientSecret", "clientId"), ("secretAccessKey", "accessKeyId"), ("sessionToken", "accessKeyId")];
