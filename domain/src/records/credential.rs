use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Timestamp;

/// Secrets by name, as a person entered them. They print as redacted and cannot be serialised by accident.
pub type Secrets = BTreeMap<String, SecretString>;

/// All that is secret about a connection.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Credential {
    /// These are the scheme's secrets. A Pipedream connection has only `accountId`.
    pub secrets: Secrets,
    pub tokens: Option<Tokens>,
}

/// What an OAuth token endpoint granted.
#[derive(Clone, Debug, Deserialize)]
pub struct Tokens {
    pub access: SecretString,
    pub refresh: Option<SecretString>,
    pub issued_at: Timestamp,
    /// This is absent when the vendor's tokens do not expire, or the vendor did not say when.
    pub expires_at: Option<Timestamp>,
}

impl Credential {
    /// Returns the secret of that name as plain text.
    pub fn secret(&self, name: &str) -> Option<&str> {
        self.secrets.get(name).map(ExposeSecret::expose_secret)
    }

    /// Returns the credential as plain text, for the vault to seal.
    pub fn to_clear(&self) -> SecretString {
        let secrets: BTreeMap<_, _> = self.secrets.iter().map(|(name, value)| (name, value.expose_secret())).collect();
        let tokens = self.tokens.as_ref().map_or(Value::Null, |tokens| {
            json!({
                "access": tokens.access.expose_secret(),
                "refresh": tokens.refresh.as_ref().map(ExposeSecret::expose_secret),
                "issued_at": tokens.issued_at,
                "expires_at": tokens.expires_at,
            })
        });
        json!({ "secrets": secrets, "tokens": tokens }).to_string().into()
    }
}
