//! The OAuth `state` parameter, which is a consent's signed id ([RFC 6749, section
//! 10.12](https://www.rfc-editor.org/rfc/rfc6749#section-10.12)).

use graft_domain::{Consent, ConsentId, Failure, PersonId};
use graft_storage::Vault;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: PersonId,
    jti: ConsentId,
}

pub(super) fn sign(vault: &Vault, consent: &Consent) -> Result<String, Failure> {
    let key = EncodingKey::from_secret(vault.key_for(PURPOSE).expose_secret()).map_err(Failure::internal)?;
    let claims = Claims { sub: consent.person_id, jti: consent.id };
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).map_err(Failure::internal)
}

/// Returns the consent that `state` names, if Graft signed it for this person.
pub(super) fn verify(vault: &Vault, person: PersonId, state: &str) -> Option<ConsentId> {
    let key = DecodingKey::from_secret(vault.key_for(PURPOSE).expose_secret()).ok()?;
    let mut validation = Validation::new(Algorithm::HS256);
    // The token needs no `exp` claim, because the consent's row holds its deadline.
    validation.set_required_spec_claims(&["sub"]);
    validation.sub = Some(person.to_string());
    Some(jsonwebtoken::decode::<Claims>(state, &key, &validation).ok()?.claims.jti)
}

/// Derives the consent's PKCE verifier ([RFC 7636](https://www.rfc-editor.org/rfc/rfc7636#section-4.1)), so that it
/// need not be stored and is the same on every node.
pub(super) fn verifier(vault: &Vault, consent: &Consent) -> String {
    hex::encode(vault.key_for(&format!("verifier of {}", consent.id)).expose_secret())
}

const PURPOSE: &str = "consent state";
