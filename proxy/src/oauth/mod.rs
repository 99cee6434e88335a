//! The exchanges with a token endpoint. The `oauth2` crate builds the requests, and they are sent under the host rules.

mod answer;
mod client_auth;
mod consent;
mod jwt;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::pin::Pin;

use graft_domain::{ClientAuth, Credential, JwtGrant, Scheme, Setup, Timestamp, TokenEndpoint, TokenFormat, Tokens};
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, HttpRequest, HttpResponse, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::{Url, form_urlencoded};

use self::answer::{Cause, TokenError};
pub(crate) use self::client_auth::ClientAuthCache;
pub use self::consent::consent_url;
use crate::dial::Outgoing;
use crate::{Proxy, auth};

/// Why a token endpoint gave no tokens, in words that hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenewError {
    /// The endpoint refused for good, as with `invalid_grant`. The person has to connect again.
    #[error("{0}")]
    Refused(String),
    /// The failure may be temporary, so the credential is kept.
    #[error("{0}")]
    Passing(String),
}

impl Proxy {
    /// New tokens, by refresh, client credentials or a key file. The old refresh token is kept if no new one comes.
    pub async fn renew(&self, setup: &Setup, credential: &Credential) -> Result<Tokens, RenewError> {
        let refresh = credential.tokens.as_ref().and_then(|tokens| tokens.refresh.as_ref());
        let exchange = |endpoint, grant| Exchange { proxy: self, setup, endpoint, credential, grant };
        match (&setup.scheme, refresh) {
            (Scheme::JwtBearer(grant), _) => self.assert(setup, grant, credential).await,
            (Scheme::ClientCredentials(endpoint), _) => exchange(endpoint, Grant::Client).run().await,
            (Scheme::AuthorizationCode(flow), Some(refresh)) => {
                let tokens = exchange(&flow.endpoint, Grant::Refresh(refresh.expose_secret())).run().await?;
                Ok(Tokens { refresh: tokens.refresh.or_else(|| Some(refresh.clone())), ..tokens })
            }
            _ => Err(RenewError::Refused("The vendor gave no refresh token, so access cannot be renewed.".to_owned())),
        }
    }

    /// Trades the code from a consent for tokens. `credential` holds the client's id, and its secret if it has one.
    pub async fn redeem(
        &self,
        setup: &Setup,
        credential: &Credential,
        code: &str,
        verifier: &str,
        redirect_uri: &Url,
    ) -> Result<Tokens, RenewError> {
        let Scheme::AuthorizationCode(flow) = &setup.scheme else {
            return Err(RenewError::Refused("This connection has no sign-in at the vendor.".to_owned()));
        };
        let grant = Grant::Code { code, verifier: flow.pkce.then_some(verifier), redirect_uri };
        Exchange { proxy: self, setup, endpoint: &flow.endpoint, credential, grant }.run().await
    }

    async fn assert(&self, setup: &Setup, grant: &JwtGrant, credential: &Credential) -> Result<Tokens, RenewError> {
        let now = (self.0.clock)();
        let (request, assertion) = jwt::token_request(setup, grant, credential, now).map_err(RenewError::Refused)?;
        let answer = self.ask_for_token(setup, request).await;
        let response = answer.and_then(|answer| serde_json::from_value(answer).map_err(|_| unreadable()));
        granted(response, now, credential, &[&assertion])
    }

    /// Sends a token request. It follows no redirect, which would take the secret to a host that the person did not
    /// approve.
    async fn ask_for_token(&self, setup: &Setup, request: Outgoing) -> Result<Value, TokenError> {
        let incoming = self.0.dialer.exchange_for(setup, request).await;
        let incoming =
            incoming.map_err(|error| TokenError { cause: Cause::Unavailable, message: error.to_string() })?;
        answer::normalise(&incoming, (self.0.clock)())
    }
}

/// One grant at a connection's token endpoint.
struct Exchange<'a> {
    proxy: &'a Proxy,
    setup: &'a Setup,
    endpoint: &'a TokenEndpoint,
    credential: &'a Credential,
    grant: Grant<'a>,
}

impl Exchange<'_> {
    async fn run(self) -> Result<Tokens, RenewError> {
        let issued_at = (self.proxy.0.clock)();
        granted(self.request_with_either_auth().await, issued_at, self.credential, &self.grant.secrets())
    }

    /// Every endpoint must take the client's secret in a Basic header
    /// ([RFC 6749](https://www.rfc-editor.org/rfc/rfc6749#section-2.3.1)),
    /// but many take it only in the body. Unless the setup says which, both are tried.
    async fn request_with_either_auth(&self) -> TokenResult {
        let TokenEndpoint { token_url, client_auth, .. } = self.endpoint;
        let is_public = self.credential.secret("clientSecret").is_none();
        if let Some(client_auth) = client_auth.or(is_public.then_some(ClientAuth::Body)) {
            return self.request_tokens(client_auth).await;
        }
        let cache = &self.proxy.0.client_auth;
        let [likely, other] = cache.order(token_url);
        let first = match self.request_tokens(likely).await {
            Err(failure) if matches!(failure.cause, Cause::Client | Cause::Refusal | Cause::Unclear) => failure,
            outcome => return outcome,
        };
        match self.request_tokens(other).await {
            Ok(response) => {
                cache.remember(token_url, other);
                Ok(response)
            }
            Err(second) if second.cause == Cause::Unavailable || second.cause == Cause::Grant => Err(second),
            Err(second) if first.cause != Cause::Client && likely == ClientAuth::Basic => Err(second),
            Err(_) => Err(first),
        }
    }

    async fn request_tokens(&self, client_auth: ClientAuth) -> TokenResult {
        let unusable = |message: &str| TokenError { cause: Cause::Grant, message: message.to_owned() };
        let client_id = self.credential.secret("clientId").ok_or_else(|| unusable("The client's id is missing."))?;
        let url = Url::parse(&self.endpoint.token_url).map_err(|_| unusable("The token URL is not valid."))?;
        let mut client = BasicClient::new(ClientId::new(client_id.to_owned()))
            .set_auth_type(if client_auth == ClientAuth::Basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_token_uri(TokenUrl::from_url(url.clone()));
        // A public client that is told to use Basic sends its id with an empty password, as Reddit wants.
        if let Some(secret) =
            self.credential.secret("clientSecret").or((client_auth == ClientAuth::Basic).then_some(""))
        {
            client = client.set_client_secret(ClientSecret::new(secret.to_owned()));
        }
        let mut endpoint = self.endpoint.clone();
        endpoint.grant_type.take_if(|_| matches!(self.grant, Grant::Refresh(_)));
        let http = TokenHttp { proxy: self.proxy.clone(), setup: self.setup.clone(), endpoint, url };
        let outcome = match self.grant {
            Grant::Client => {
                let scope = self.endpoint.join_scopes(&self.endpoint.scopes).map(Scope::new);
                client.exchange_client_credentials().add_scopes(scope).request_async(&http).await
            }
            Grant::Refresh(token) => {
                client.exchange_refresh_token(&RefreshToken::new(token.to_owned())).request_async(&http).await
            }
            Grant::Code { code, verifier, redirect_uri } => {
                let mut request = client
                    .exchange_code(AuthorizationCode::new(code.to_owned()))
                    .set_redirect_uri(Cow::Owned(RedirectUrl::from_url(redirect_uri.clone())));
                if let Some(verifier) = verifier {
                    request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()));
                }
                request.request_async(&http).await
            }
        };
        outcome.map_err(|error| match error {
            RequestTokenError::Request(failure) => failure,
            _ => unreadable(),
        })
    }
}

/// The tokens of a response, or its error with the credential and the secrets in `sent` masked.
fn granted(
    response: TokenResult,
    issued_at: Timestamp,
    credential: &Credential,
    sent: &[&str],
) -> Result<Tokens, RenewError> {
    let response = response.map_err(|failure| {
        let message = auth::mask(credential, &[], sent).text(&failure.message);
        let message = message.chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect();
        match failure.cause {
            Cause::Grant | Cause::Client | Cause::Refusal => RenewError::Refused(message),
            Cause::Unclear | Cause::Unavailable => RenewError::Passing(message),
        }
    })?;
    Ok(Tokens {
        access: response.access_token().secret().as_str().into(),
        refresh: response.refresh_token().map(|token| token.secret().as_str().into()),
        issued_at,
        expires_at: response.expires_in().map(|lifetime| issued_at + lifetime),
    })
}

fn unreadable() -> TokenError {
    TokenError { cause: Cause::Unavailable, message: "The token endpoint's answer could not be read.".to_owned() }
}

type TokenResult = Result<BasicTokenResponse, TokenError>;

#[derive(Clone, Copy)]
enum Grant<'a> {
    Client,
    Refresh(&'a str),
    Code { code: &'a str, verifier: Option<&'a str>, redirect_uri: &'a Url },
}

impl<'a> Grant<'a> {
    /// The secrets that this grant sends beyond those in the credential. They are masked in errors too.
    fn secrets(self) -> Vec<&'a str> {
        match self {
            Self::Code { code, verifier, .. } => [code].into_iter().chain(verifier).collect(),
            Self::Client | Self::Refresh(_) => Vec::new(),
        }
    }
}

/// The HTTP client that the `oauth2` crate sends through.
struct TokenHttp {
    proxy: Proxy,
    setup: Setup,
    endpoint: TokenEndpoint,
    url: Url,
}

impl TokenHttp {
    /// Rewrites a standard token request with the endpoint's own grant type, parameters and format.
    fn in_vendors_form(&self, request: HttpRequest) -> Outgoing {
        let (head, body) = request.into_parts();
        let mut pairs: Vec<_> = form_urlencoded::parse(&body).into_owned().collect();
        if let Some(grant_type) = &self.endpoint.grant_type {
            pairs
                .iter_mut()
                .filter(|(name, _)| name == "grant_type")
                .for_each(|(_, value)| value.clone_from(grant_type));
        }
        pairs.extend(self.endpoint.token_params.clone());
        let mut headers = head.headers;
        let body = if self.endpoint.token_format == Some(TokenFormat::Json) {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            Value::from_iter(pairs).to_string()
        } else {
            form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
        };
        Outgoing { headers, body: body.into(), ..Outgoing::new(head.method, self.url.clone()) }
    }
}

impl<'c> AsyncHttpClient<'c> for TokenHttp {
    type Error = TokenError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, TokenError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let answer = self.proxy.ask_for_token(&self.setup, self.in_vendors_form(request)).await?;
            Ok(HttpResponse::new(answer.to_string().into_bytes()))
        })
    }
}

const MAX_MESSAGE_CHARS: usize = 400;
