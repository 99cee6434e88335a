//! Trades a JSON Web Token, signed with a connection's key file, for an access token.

use graft_domain::{Credential, JwtGrant, Setup, Timestamp};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method};
use serde_json::json;
use url::{Url, form_urlencoded};

use crate::auth::{KeyFile, sensitive};
use crate::dial::Outgoing;

/// Returns the token request, and the assertion in it. The error is a sentence for the owner.
pub(super) fn token_request(
    setup: &Setup,
    grant: &JwtGrant,
    credential: &Credential,
    now: Timestamp,
) -> Result<(Outgoing, String), String> {
    let file = KeyFile::read(credential.secret("keyFile").unwrap_or_default(), grant);
    let file = file.map_err(|fault| format!("The key file {fault}."))?;
    let sign = |claims| file.sign(claims).ok_or("The key file's key cannot sign.");
    let post =
        |url: &str| Url::parse(url).map(|url| Outgoing::new(Method::POST, url)).map_err(|error| error.to_string());
    // Both vendors refuse a token from the future, so it is dated back in case their clock is behind.
    let issued = now.millis() / 1000 - CLOCK_DRIFT_SECONDS;
    let expires = issued + LIFETIME_SECONDS;
    match grant {
        // See https://www.rfc-editor.org/rfc/rfc7523#section-2.1.
        JwtGrant::ServiceAccount { token_url, scopes, subject } => {
            let mut claims = json!({ "aud": token_url, "scope": scopes.join(" "), "iat": issued, "exp": expires });
            if let Some(subject) = subject {
                claims["sub"] = subject.as_str().into();
            }
            let assertion = sign(claims)?;
            let pairs = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &assertion)];
            let mut request = post(token_url)?;
            request.body = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into();
            request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
            request.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
            Ok((request, assertion))
        }
        JwtGrant::GithubApp { installation_id, .. } => {
            let assertion = sign(json!({ "iat": issued, "exp": expires }))?;
            let mut request =
                post(&format!("{}/app/installations/{installation_id}/access_tokens", setup.primary_host))?;
            let bearer = sensitive(&format!("Bearer {assertion}")).map_err(|failure| failure.message)?;
            request.headers.insert(AUTHORIZATION, bearer);
            request.headers.insert(ACCEPT, HeaderValue::from_static("application/vnd.github+json"));
            Ok((request, assertion))
        }
    }
}

const CLOCK_DRIFT_SECONDS: i64 = 60;
/// GitHub allows ten minutes, and Google an hour.
const LIFETIME_SECONDS: i64 = 600;
