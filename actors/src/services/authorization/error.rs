//! Why a client's request is refused.

use graft_storage::StoreError;

/// A refusal, with words for the client's developer. They never repeat a secret that the client sent.
#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error("{0}")]
    InvalidRequest(String),
    #[error("{0}")]
    InvalidClient(String),
    #[error("{0}")]
    InvalidGrant(&'static str),
    /// This holds the one resource that there is.
    #[error("The resource must be {0}. If Graft has another address, set GRAFT_PUBLIC_URL to it.")]
    InvalidTarget(String),
    #[error("The grant_type must be authorization_code or refresh_token.")]
    UnsupportedGrantType,
    #[error("The response_type must be code.")]
    UnsupportedResponseType,
    #[error("{0}")]
    InvalidRedirectUri(&'static str),
    #[error("{0}")]
    InvalidClientMetadata(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl OAuthError {
    /// Its code in [RFC 6749](https://www.rfc-editor.org/rfc/rfc6749#section-5.2), RFC 7591 or RFC 8707.
    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidRequest(_) => "invalid_request",
            Self::InvalidClient(_) => "invalid_client",
            Self::InvalidGrant(_) => "invalid_grant",
            Self::InvalidTarget(_) => "invalid_target",
            Self::UnsupportedGrantType => "unsupported_grant_type",
            Self::UnsupportedResponseType => "unsupported_response_type",
            Self::InvalidRedirectUri(_) => "invalid_redirect_uri",
            Self::InvalidClientMetadata(_) => "invalid_client_metadata",
            Self::Store(_) => "server_error",
        }
    }
}
