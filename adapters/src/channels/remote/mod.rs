//! Adapters in any language: JSON frames over a WebSocket, with a token that is limited to chosen agents.

mod client;
mod frames;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use graft_actors::ChannelHandle;
use graft_domain::Ask;

pub use self::client::{Client, ClientError, socket_url};
pub use self::frames::{Facts, Offered, Run, ToAdapter, ToGraft, VERSION};
use crate::adapter::{Adapter, ChannelError};
use crate::channels::hub::{Hub, Push};
use crate::channels::remote::frames::{CHANNEL, PATH};
use crate::desk::Desk;
use crate::hosts::AllowedHosts;
use crate::offer::Offer;

/// The adapter that stands for every remote one. Register it, and serve its [`Self::router`].
#[derive(Clone, Default)]
pub struct Remote(Hub);

impl Remote {
    /// The route of the WebSocket.
    pub fn router(&self, graft: ChannelHandle, allowed_hosts: AllowedHosts) -> Router {
        Router::new().route(PATH, get(socket::upgrade)).with_state((self.0.clone(), graft, allowed_hosts))
    }
}

impl Adapter for Remote {
    const NAME: &'static str = CHANNEL;

    /// Each socket has a desk of its own, which is limited by its token.
    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        self.0.push(offer.ask.person_id, Push::Ask(offer.ask));
        Ok(())
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.0.push(ask.person_id, Push::Ask(ask));
        Ok(())
    }

    /// Each socket reads its own open asks.
    async fn catch_up(&self, _: &Desk) -> Result<Vec<Ask>, ChannelError> {
        self.0.missed();
        Ok(Vec::new())
    }
}
