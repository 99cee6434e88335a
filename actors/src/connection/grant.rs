//! A credential together with the settings that it was given for.

use graft_domain::{Credential, Health, Secrets, Setup};
use graft_proxy::{check_secrets, refuse_secret_in_setup};

use crate::error::Error;

/// A connection's checked settings, with the credential that the person gave for them.
#[derive(Clone, Debug)]
pub struct Grant {
    pub setup: Setup,
    pub credential: Credential,
}

impl Grant {
    /// Makes a grant from secrets as a person entered them.
    pub fn of_secrets(setup: Setup, secrets: Secrets) -> Result<Self, Error> {
        // A client that Graft registers itself comes with the sign-in.
        let comes_later = secrets.is_empty() && setup.scheme.registration_url().is_some();
        let secrets = if comes_later { secrets } else { check_secrets(&setup.scheme, secrets)? };
        refuse_secret_in_setup(&setup, &secrets)?;
        Ok(Self { setup, credential: Credential { secrets, tokens: None } })
    }
}

/// A grant with what trying it showed. Only this can be stored, so that a connection's health says only what was seen.
#[derive(Clone, Debug)]
pub(crate) struct TriedGrant {
    pub(super) grant: Grant,
    pub(super) health: Health,
    pub(super) note: Option<String>,
}
