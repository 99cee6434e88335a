//! The exchanges with a token endpoint. The `oauth2` crate builds the requests, and they are sent under the host rules.

mod answer;
mod client_auth;
mod consent;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::pin::Pin;

use graft_domain::{ClientAuth, Credential, Scheme, Setup, TokenEndpoint, Tokens};
use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, HttpRequest, HttpResponse, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use secrecy::ExposeSecret;
use url::Url;

use self::answer::{Cause, TokenError};
pub(crate) use self::client_auth::ClientAuthCache;
pub use self::consent::{consent_url, is_google};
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
    /// New tokens, by refresh or by client credentials. The old refresh token is kept if no new one comes.
    pub async fn renew(&self, setup: &Setup, credential: &Credential) -> Result<Tokens, RenewError> {
        let refresh = credential.tokens.as_ref().and_then(|tokens| tokens.refresh.as_ref());
        match (&setup.scheme, refresh) {
            (Scheme::ClientCredentials(endpoint), _) => self.grant(endpoint, credential, Grant::Client).await,
            (Scheme::AuthorizationCode(flow), Some(refresh)) => {
                let tokens = self.grant(&flow.endpoint, credential, Grant::Refresh(refresh.expose_secret())).await?;
                Ok(Tokens { refresh: tokens.refresh.or_else(|| Some(refresh.clone())), ..tokens })
            }
            _ => Err(RenewError::Refused("The vendor gave no refresh token, so access cannot be renewed.".to_owned())),
        }
    }

    /// Trades the code from a consent for tokens. `credential` holds the client's id and secret.
    pub async fn redeem(
        &self,
        endpoint: &TokenEndpoint,
        credential: &Credential,
        code: &str,
        verifier: &str,
        redirect_uri: &Url,
    ) -> Result<Tokens, RenewError> {
        self.grant(endpoint, credential, Grant::Code { code, verifier, redirect_uri }).await
    }

    async fn grant(
        &self,
        endpoint: &TokenEndpoint,
        credential: &Credential,
        grant: Grant<'_>,
    ) -> Result<Tokens, RenewError> {
        let issued_at = (self.0.clock)();
        let response = self.request_with_either_auth(endpoint, credential, grant).await.map_err(|failure| {
            let message = auth::mask(credential, &[], &grant.secrets()).text(&failure.message);
            let message = message.chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect();
            match failure.cause {
                Cause::Grant | Cause::Client => RenewError::Refused(message),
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

    /// Every endpoint must take the client's secret in a Basic header
    /// ([RFC 6749](https://www.rfc-editor.org/rfc/rfc6749#section-2.3.1)),
    /// but many take it only in the body. Unless the setup says which, both are tried.
    async fn request_with_either_auth(
        &self,
        endpoint: &TokenEndpoint,
        credential: &Credential,
        grant: Grant<'_>,
    ) -> TokenResult {
        if let Some(client_auth) = endpoint.client_auth {
            return self.request_tokens(endpoint, credential, grant, client_auth).await;
        }
        let [likely, other] = self.0.client_auth.order(&endpoint.token_url);
        let first = match self.request_tokens(endpoint, credential, grant, likely).await {
            Err(failure) if matches!(failure.cause, Cause::Client | Cause::Unclear) => failure,
            outcome => return outcome,
        };
        match self.request_tokens(endpoint, credential, grant, other).await {
            Ok(response) => {
                self.0.client_auth.remember(&endpoint.token_url, other);
                Ok(response)
            }
            Err(second) if second.cause == Cause::Unavailable || second.cause == Cause::Grant => Err(second),
            Err(second) if first.cause == Cause::Unclear && likely == ClientAuth::Basic => Err(second),
            Err(_) => Err(first),
        }
    }

    async fn request_tokens(
        &self,
        endpoint: &TokenEndpoint,
        credential: &Credential,
        grant: Grant<'_>,
        client_auth: ClientAuth,
    ) -> TokenResult {
        let unusable = |message: &str| TokenError { cause: Cause::Grant, message: message.to_owned() };
        let secret = |name| credential.secret(name).ok_or_else(|| unusable("The client's id or secret is missing."));
        let url = Url::parse(&endpoint.token_url).map_err(|_| unusable("The token URL is not valid."))?;
        let client = BasicClient::new(ClientId::new(secret("clientId")?.to_owned()))
            .set_client_secret(ClientSecret::new(secret("clientSecret")?.to_owned()))
            .set_auth_type(if client_auth == ClientAuth::Basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_token_uri(TokenUrl::from_url(url.clone()));
        let http = TokenHttp { proxy: self.clone(), url };
        let outcome = match grant {
            Grant::Client => {
                let scopes: Vec<_> = endpoint.scopes.iter().cloned().map(Scope::new).collect();
                client.exchange_client_credentials().add_scopes(scopes).request_async(&http).await
            }
            Grant::Refresh(token) => {
                client.exchange_refresh_token(&RefreshToken::new(token.to_owned())).request_async(&http).await
            }
            Grant::Code { code, verifier, redirect_uri } => {
                let request = client
                    .exchange_code(AuthorizationCode::new(code.to_owned()))
                    .set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()))
                    .set_redirect_uri(Cow::Owned(RedirectUrl::from_url(redirect_uri.clone())));
                request.request_async(&http).await
            }
        };
        outcome.map_err(|error| match error {
            RequestTokenError::Request(failure) => failure,
            _ => TokenError {
                cause: Cause::Unavailable,
                message: "The token endpoint's answer could not be read.".to_owned(),
            },
        })
    }
}

type TokenResult = Result<BasicTokenResponse, TokenError>;

#[derive(Clone, Copy)]
enum Grant<'a> {
    Client,
    Refresh(&'a str),
    Code { code: &'a str, verifier: &'a str, redirect_uri: &'a Url },
}

impl<'a> Grant<'a> {
    /// The secrets that this grant sends beyond those in the credential. They are masked in errors too.
    fn secrets(self) -> Vec<&'a str> {
        match self {
            Self::Code { code, verifier, .. } => vec![code, verifier],
            Self::Client | Self::Refresh(_) => Vec::new(),
        }
    }
}

/// The HTTP client that the `oauth2` crate sends through. It follows no redirect, which would take the secret to a host
/// that the person did not approve.
struct TokenHttp {
    proxy: Proxy,
    url: Url,
}

impl<'c> AsyncHttpClient<'c> for TokenHttp {
    type Error = TokenError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, TokenError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let request =
                Outgoing { headers: head.headers, body: body.into(), ..Outgoing::new(head.method, self.url.clone()) };
            let incoming = self.proxy.0.dialer.exchange(request).await;
            let incoming =
                incoming.map_err(|error| TokenError { cause: Cause::Unavailable, message: error.to_string() })?;
            Ok(HttpResponse::new(answer::normalise(&incoming, (self.proxy.0.clock)())?.to_string().into_bytes()))
        })
    }
}

const MAX_MESSAGE_CHARS: usize = 400;
