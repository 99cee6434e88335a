//! Adapters in any language: JSON frames over a WebSocket, with a token that is limited to chosen agents.

mod client;
mod frames;
mod presence;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use graft_actors::ChannelHandle;
use graft_domain::{Ask, ChannelId};

pub use self::client::{Client, ClientError, socket_url};
pub use self::frames::{Facts, Offered, Run, ToAdapter, ToGraft, VERSION};
use crate::adapter::{Adapter, ChannelError};
use crate::channels::hub::{Hub, Push};
use crate::channels::remote::frames::{CHANNEL, PATH};
use crate::channels::remote::presence::Presence;
use crate::desk::Desk;
use crate::hosts::AllowedHosts;
use crate::offer::Offer;

/// The adapter that stands for every remote one. Register it, and serve its [`Self::router`].
#[derive(Clone, Default)]
pub struct Remote {
    hub: Hub,
    presence: Presence,
}

impl Remote {
    /// The route of the WebSocket.
    pub fn router(&self, graft: ChannelHandle, allowed_hosts: AllowedHosts) -> Router {
        let state = (self.hub.clone(), self.presence.clone(), graft, allowed_hosts);
        Router::new().route(PATH, get(socket::upgrade)).with_state(state)
    }

    /// Whether this remote adapter has a socket open on this node.
    pub fn is_connected(&self, channel: ChannelId) -> bool {
        self.presence.has(channel)
    }
}

impl Adapter for Remote {
    const NAME: &'static str = CHANNEL;

    /// Each socket has a desk of its own, which is limited by its token.
    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        self.hub.push(offer.ask.person_id, Push::Ask(offer.ask));
        Ok(())
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.hub.push(ask.person_id, Push::Ask(ask));
        Ok(())
    }

    /// Each socket reads its own open asks.
    async fn catch_up(&self, _: &Desk) -> Result<Vec<Ask>, ChannelError> {
        self.hub.missed();
        Ok(Vec::new())
    }
}
