//! The URL where a person gives consent.

use std::collections::BTreeMap;

use graft_domain::{CodeFlow, Failure};
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope};
use url::Url;

use crate::recipe::add_sign_in_habits;

/// The vendor's consent page for this flow, with PKCE unless the flow has it off. `verifier` has 43 to 128 characters
/// ([RFC 7636](https://www.rfc-editor.org/rfc/rfc7636#section-4.1)).
pub fn consent_url(
    flow: &CodeFlow,
    client_id: &str,
    redirect_uri: &Url,
    state: &str,
    verifier: &str,
) -> Result<Url, Failure> {
    let mut url = Url::parse(&flow.authorize_url).map_err(Failure::internal)?;
    let mut params: BTreeMap<_, _> = url.query_pairs().into_owned().chain(flow.authorize_params.clone()).collect();
    url.set_query(None);
    let mut scopes = flow.endpoint.scopes.clone();
    add_sign_in_habits(&url, &mut params, &mut scopes);

    let client = BasicClient::new(ClientId::new(client_id.to_owned()))
        .set_auth_uri(AuthUrl::from_url(url))
        .set_redirect_uri(RedirectUrl::from_url(redirect_uri.clone()));
    let mut request = client
        .authorize_url(|| CsrfToken::new(state.to_owned()))
        .add_scopes(flow.endpoint.join_scopes(&scopes).map(Scope::new));
    if flow.pkce {
        let verifier = PkceCodeVerifier::new(verifier.to_owned());
        request = request.set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier));
    }
    Ok(params.into_iter().fold(request, |request, (name, value)| request.add_extra_param(name, value)).url().0)
}
