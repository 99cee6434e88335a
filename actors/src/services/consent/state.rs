//! The `state` that goes to the vendor and comes back: a signed name of one consent.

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

/// The consent that `state` names, if Graft signed it for this person.
pub(super) fn verify(vault: &Vault, person: PersonId, state: &str) -> Option<ConsentId> {
    let key = DecodingKey::from_secret(vault.key_for(PURPOSE).expose_secret()).ok()?;
    let mut validation = Validation::new(Algorithm::HS256);
    // The consent's row holds its deadline, which is read against Graft's own clock.
    validation.set_required_spec_claims(&["sub"]);
    validation.sub = Some(person.to_string());
    Some(jsonwebtoken::decode::<Claims>(state, &key, &validation).ok()?.claims.jti)
}

/// The consent's PKCE verifier. It is derived, so it is stored nowhere and is the same on every node.
pub(super) fn verifier(vault: &Vault, consent: &Consent) -> String {
    hex::encode(vault.key_for(&format!("verifier of {}", consent.id)).expose_secret())
}

const PURPOSE: &str = "consent state";
