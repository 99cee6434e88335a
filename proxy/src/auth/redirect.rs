//! Keeps a credential on the origin that it was sent to.

use graft_domain::{Credential, Failure, KeyPlace, Reason, Scheme, Setup};
use http::Method;
use url::Url;

use super::{body, path, query};
use crate::hosts::authority;
use crate::mask::Mask;

/// Returns a redirect's target as a tool would name it, if the credential may go there from `sent`.
pub(crate) fn with_credential(setup: &Setup, credential: &Credential, sent: &Url, next: &Url) -> Option<Url> {
    match &setup.scheme {
        _ if sent.origin() != next.origin() => None,
        Scheme::ApiKeyPath { path_prefix } => path::without_key(setup, path_prefix, credential.secret("apiKey")?, next),
        _ => Some(next.clone()),
    }
}

/// Returns a redirect's target without the key that a vendor may have copied into its query. It fails if the URL still
/// holds a secret.
pub(crate) fn without_credential(scheme: &Scheme, mask: &Mask, mut next: Url) -> Result<Url, Failure> {
    let is_key = |pair: &str| scheme.sets(KeyPlace::Query, &query::name_of(pair)) && mask.changed_text(pair).is_some();
    if let Some(pairs) = next.query().filter(|pairs| pairs.split('&').any(is_key)) {
        let kept = pairs.split('&').filter(|pair| !is_key(pair)).collect::<Vec<_>>().join("&");
        next.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    }
    if mask.changed_text(next.as_str()).is_some() {
        let host = mask.text(&authority(&next));
        let message = format!("A redirect to {host} was not followed, since its address holds the credential.");
        return Err(Failure::new(Reason::HostNotAllowed, message));
    }
    Ok(next)
}

/// Whether a request with this method has room for the whole credential.
pub(crate) fn has_room(scheme: &Scheme, method: &Method) -> bool {
    let needs_body = matches!(scheme, Scheme::ApiKeys { keys } if keys.iter().any(|key| key.place == KeyPlace::Body));
    !needs_body || body::may_have_body(method)
}
