//! A client's request to act as an agent, and the owner's answer.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use graft_domain::{AgentId, ClientGrant, Digest, GrantEvent, GrantId, PersonId, random_token};
use url::Url;

use super::client::Client;
use super::error::OAuthError;
use super::issuer::Issuer;
use super::parameters::Parameters;
use super::redirect::RedirectUri;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;

/// An [authorization request](https://www.rfc-editor.org/rfc/rfc6749#section-4.1.1) that has passed every check.
pub struct AuthorizationRequest {
    client: Client,
    way_back: WayBack,
    code_challenge: String,
}

/// An authorization request that cannot be put to the owner.
pub struct RefusedRequest {
    pub error: OAuthError,
    /// The address that tells the client, if it is known to be the client's. Anyone can register an address, so the
    /// browser must not be sent there unasked.
    pub return_url: Option<String>,
}

struct WayBack {
    redirect_uri: RedirectUri,
    state: Option<String>,
    issuer: Issuer,
}

impl OwnerHandle {
    /// Checks a request. This may fetch the client's document, so call it only for someone who is signed in.
    pub async fn check_authorization(
        &self,
        issuer: Issuer,
        parameters: &Parameters,
    ) -> Result<AuthorizationRequest, RefusedRequest> {
        let addressed = async {
            let client = Client::find(&self.system, parameters.required("client_id")?).await?;
            let redirect_uri = client.redirect_uri(parameters.optional("redirect_uri")?)?;
            let state = parameters.optional("state")?.map(str::to_owned);
            Ok::<_, OAuthError>((client, WayBack { redirect_uri, state, issuer }))
        };
        let (client, way_back) = addressed.await.map_err(|error| RefusedRequest { error, return_url: None })?;
        match checked_challenge(&way_back.issuer, parameters) {
            Ok(code_challenge) => Ok(AuthorizationRequest { client, way_back, code_challenge }),
            Err(error) => {
                let url = way_back.with(&[("error", error.code()), ("error_description", &error.to_string())]);
                Err(RefusedRequest { error, return_url: Some(url.into()) })
            }
        }
    }

    /// Lets the client act as this agent, and returns the address that brings it its code.
    pub async fn authorize_client(
        &self,
        person: PersonId,
        agent: AgentId,
        request: &AuthorizationRequest,
    ) -> Result<Url, Error> {
        let mut tx = self.system.store.begin(person).await?;
        if tx.read().agent(person, agent).await?.ok_or(Error::NotFound("agent"))?.revoked_at.is_some() {
            return Err(Error::Conflict("This agent is revoked.".to_owned()));
        }
        let now = self.system.now();
        let code = random_token(CODE_PREFIX);
        let grant = ClientGrant {
            id: GrantId::generate(),
            person_id: person,
            agent_id: agent,
            client: request.client.id.clone(),
            client_name: request.client.name.clone(),
            client_url: request.client.document.as_ref().map(Url::to_string),
            redirect_uri: request.redirect_uri().as_str().to_owned(),
            code: Digest::of_token(&code),
            code_challenge: request.code_challenge.clone(),
            tokens: None,
            created_at: now,
            expires_at: now + CODE_LIFETIME,
        };
        tx.put_client_grant(&grant, now).await?;
        tx.put_activity(&grant.activity(GrantEvent::Allowed, now)).await?;
        tx.commit().await?;
        Ok(request.way_back.with(&[("code", &code)]))
    }
}

impl AuthorizationRequest {
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn redirect_uri(&self) -> &RedirectUri {
        &self.way_back.redirect_uri
    }

    /// The address that tells the client of the owner's no.
    pub fn declined(&self) -> Url {
        self.way_back.with(&[("error", "access_denied"), ("error_description", "The owner declined.")])
    }
}

impl WayBack {
    /// Every answer names its issuer, as [RFC 9207](https://www.rfc-editor.org/rfc/rfc9207#section-2) has it.
    fn with(&self, answer: &[(&str, &str)]) -> Url {
        let mut url = self.redirect_uri.url().clone();
        url.query_pairs_mut()
            .extend_pairs(answer)
            .extend_pairs(self.state.iter().map(|state| ("state", state)))
            .append_pair("iss", &self.issuer.url(""));
        url
    }
}

/// Checks what the request asks for, and returns its [PKCE](https://www.rfc-editor.org/rfc/rfc7636) challenge. Its
/// `scope` is not read, since the agent decides what a token may do.
fn checked_challenge(issuer: &Issuer, parameters: &Parameters) -> Result<String, OAuthError> {
    if parameters.required("response_type")? != "code" {
        return Err(OAuthError::UnsupportedResponseType);
    }
    issuer.check_resources(parameters)?;
    let challenge = parameters.optional("code_challenge")?.unwrap_or_default().trim_end_matches('=');
    let is_digest = URL_SAFE_NO_PAD.decode(challenge).is_ok_and(|digest| digest.len() == 32);
    if !is_digest || parameters.optional("code_challenge_method")? != Some("S256") {
        let needed = "PKCE is required: send a code_challenge, with the code_challenge_method S256.";
        return Err(OAuthError::InvalidRequest(needed.to_owned()));
    }
    Ok(challenge.to_owned())
}

/// This leaves time to copy a code by hand to a client on another machine.
const CODE_LIFETIME: Duration = Duration::from_secs(5 * 60);
const CODE_PREFIX: &str = "graft_code_";
