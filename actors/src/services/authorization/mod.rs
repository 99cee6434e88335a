//! Graft as the OAuth authorization server of `/mcp`.
//!
//! A client is known by its id alone (`client`), the owner lets it act as an agent (`consent`), and it then holds
//! tokens (`tokens`). This follows <https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization>.

mod client;
mod consent;
mod error;
mod issuer;
mod parameters;
mod redirect;
mod revoke;
mod tokens;

pub use client::{AuthenticatedClient, Client, MOST_METADATA_BYTES, register};
pub use consent::{AuthorizationRequest, RefusedRequest};
pub use error::OAuthError;
pub use issuer::Issuer;
pub use parameters::Parameters;
pub use redirect::RedirectUri;
pub(crate) use tokens::ACCESS_PREFIX;
pub use tokens::IssuedTokens;
