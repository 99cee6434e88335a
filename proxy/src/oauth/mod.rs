//! The exchanges with a token endpoint. The `oauth2` crate writes the requests; they leave under the host rules.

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

use self::answer::{Kind, NoTokens};
pub(crate) use self::client_auth::LearnedAuth;
pub use self::consent::{consent_url, is_google};
use crate::dial::Outgoing;
use crate::{Proxy, auth};

/// Why a token endpoint gave no tokens, in words that hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenewError {
    /// `invalid_grant` and its kin: only the person can mend it.
    #[error("{0}")]
    Refused(String),
    /// It may work next time, so the credential is kept.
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
        let response = self.negotiate(endpoint, credential, grant).await.map_err(|failure| {
            let said = auth::mask(credential, &grant.secrets()).text(&failure.said);
            let said = said.chars().filter(|c| !c.is_control()).take(MAX_SAID).collect();
            match failure.kind {
                Kind::Grant | Kind::Client => RenewError::Refused(said),
                Kind::Unclear | Kind::Down => RenewError::Passing(said),
            }
        })?;
        Ok(Tokens {
            access: response.access_token().secret().as_str().into(),
            refresh: response.refresh_token().map(|token| token.secret().as_str().into()),
            issued_at,
            expires_at: response.expires_in().map(|lifetime| issued_at + lifetime),
        })
    }

    /// The RFC has every endpoint take Basic, but many take only the body. Unless the setup says which, both are tried.
    async fn negotiate(&self, endpoint: &TokenEndpoint, credential: &Credential, grant: Grant<'_>) -> Answer {
        if let Some(way) = endpoint.client_auth {
            return self.ask(endpoint, credential, grant, way).await;
        }
        let [likely, other] = self.0.client_auth.order(&endpoint.token_url);
        let first = match self.ask(endpoint, credential, grant, likely).await {
            Err(failure) if matches!(failure.kind, Kind::Client | Kind::Unclear) => failure,
            outcome => return outcome,
        };
        match self.ask(endpoint, credential, grant, other).await {
            Ok(response) => {
                self.0.client_auth.learn(&endpoint.token_url, other);
                Ok(response)
            }
            Err(second) if second.kind == Kind::Down || second.kind == Kind::Grant => Err(second),
            Err(second) if first.kind == Kind::Unclear && likely == ClientAuth::Basic => Err(second),
            Err(_) => Err(first),
        }
    }

    async fn ask(
        &self,
        endpoint: &TokenEndpoint,
        credential: &Credential,
        grant: Grant<'_>,
        way: ClientAuth,
    ) -> Answer {
        let unusable = |said: &str| NoTokens { kind: Kind::Grant, said: said.to_owned() };
        let secret = |name| credential.secret(name).ok_or_else(|| unusable("The client's id or secret is missing."));
        let url = Url::parse(&endpoint.token_url).map_err(|_| unusable("The token URL is not valid."))?;
        let client = BasicClient::new(ClientId::new(secret("clientId")?.to_owned()))
            .set_client_secret(ClientSecret::new(secret("clientSecret")?.to_owned()))
            .set_auth_type(if way == ClientAuth::Basic { AuthType::BasicAuth } else { AuthType::RequestBody })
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
            _ => NoTokens { kind: Kind::Down, said: "The token endpoint's answer could not be read.".to_owned() },
        })
    }
}

type Answer = Result<BasicTokenResponse, NoTokens>;

#[derive(Clone, Copy)]
enum Grant<'a> {
    Client,
    Refresh(&'a str),
    Code { code: &'a str, verifier: &'a str, redirect_uri: &'a Url },
}

impl<'a> Grant<'a> {
    /// What it sends that the credential does not hold.
    fn secrets(self) -> Vec<&'a str> {
        match self {
            Self::Code { code, verifier, .. } => vec![code, verifier],
            Self::Client | Self::Refresh(_) => Vec::new(),
        }
    }
}

/// The `oauth2` crate's way out. It follows no redirect, which would take the secret to a host that nobody saw.
struct TokenHttp {
    proxy: Proxy,
    url: Url,
}

impl<'c> AsyncHttpClient<'c> for TokenHttp {
    type Error = NoTokens;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, NoTokens>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let request =
                Outgoing { headers: head.headers, body: body.into(), ..Outgoing::new(head.method, self.url.clone()) };
            let incoming = self.proxy.0.dialer.exchange(request).await;
            let incoming = incoming.map_err(|error| NoTokens { kind: Kind::Down, said: error.to_string() })?;
            Ok(HttpResponse::new(answer::normalise(&incoming, (self.proxy.0.clock)())?.to_string().into_bytes()))
        })
    }
}

const MAX_SAID: usize = 400;
