//! The URL where a person gives consent.

use std::collections::BTreeMap;

use graft_domain::{CodeFlow, Failure};
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope};
use url::Url;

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
    ask_for_refresh_token(&url, &mut params, &mut scopes);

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

/// Whether the person signs in at Google, whose limits a card explains.
pub fn is_google(flow: &CodeFlow) -> bool {
    Url::parse(&flow.authorize_url).is_ok_and(|url| url.domain() == Some(GOOGLE))
}

/// Adds what some vendors need in order to give a refresh token. Without one, a connection lasts only hours.
fn ask_for_refresh_token(url: &Url, params: &mut BTreeMap<String, String>, scopes: &mut Vec<String>) {
    match url.domain().unwrap_or_default() {
        GOOGLE => {
            params.insert("access_type".to_owned(), "offline".to_owned());
            let picks_account = params.get("prompt").is_some_and(|prompt| prompt.contains("select_account"));
            params.insert(
                "prompt".to_owned(),
                if picks_account { "select_account consent" } else { "consent" }.to_owned(),
            );
            // Google refuses the older parameter beside `prompt`.
            params.remove("approval_prompt");
        }
        "www.dropbox.com" => {
            params.insert("token_access_type".to_owned(), "offline".to_owned());
        }
        "login.microsoftonline.com" | "auth.atlassian.com" if !scopes.iter().any(|scope| scope == OFFLINE) => {
            scopes.push(OFFLINE.to_owned());
        }
        _ => {}
    }
}

const GOOGLE: &str = "accounts.google.com";
const OFFLINE: &str = "offline_access";
