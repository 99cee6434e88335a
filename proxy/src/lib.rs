//! The only way out to a vendor.
//!
//! A [`Proposal`] becomes a `Setup` under the [`HostRules`]. A run's [`Reach`], its allowed hosts and methods, turns a
//! module's [`Request`] into a [`CheckedRequest`], and only such a request is given the credential and sent by the
//! [`Proxy`].

mod auth;
mod client_document;
mod dial;
mod effect;
mod event_stream;
mod hosts;
mod invalid;
mod mask;
pub mod mcp;
mod oauth;
mod pipedream;
mod proposal;
mod proxy;
mod recipe;
mod reply;
mod reply_body;
mod request;
mod request_log;
mod secrets;
mod send;
#[cfg(test)]
mod testing;
mod transfer;

pub use effect::{put_rule, recipe_effects, route_effect, ruled_effect};
pub use hosts::{HostRole, HostRules, ShownHost, is_loopback, shown_hosts};
pub use invalid::Invalid;
pub use mask::{Mask, MaskedStream};
pub use oauth::{RenewError, consent_url};
pub use pipedream::{PipedreamConfig, PipedreamLink};
pub use proposal::{MAX_HOSTS, Proposal};
pub use proxy::{Proxy, ProxyConfig};
pub use recipe::{Recipe, StarterTool, TestRequest, Verdict, api_document, author_of, recipe_hint, recipe_notes};
pub use reply::Reply;
pub use reply_body::{HeldRoom, MEDIUM_REPLY_BYTES, ReplyRoom, holding, off_runtime};
pub use request::{CheckedRead, CheckedRequest, CheckedWrite, FileBody, Reach, Request};
pub use request_log::{RequestEnd, RequestLog};
pub use secrets::{check_secrets, refuse_secret_in_setup};
pub use send::{Certificate, Proposer};
pub use transfer::{BodyPart, ByteStream, FileSource, Transfers};

/// The largest body that is held in memory, on its way to a vendor or back.
pub const MAX_BODY_BYTES: usize = 10 << 20;
