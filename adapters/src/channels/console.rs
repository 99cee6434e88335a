//! The console's channel: it pushes asks, calls and jobs to the owner's open pages, which answer by their forms.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use graft_domain::{Ask, PersonId};
use graft_storage::{CallQueue, Change};

use super::hub::Hub;
pub use super::hub::Push;
use crate::adapter::{Adapter, ChannelError};
use crate::desk::Desk;
use crate::offer::Offer;

/// The adapter. Clones share their subscribers: register one, and give another to the pages.
#[derive(Clone, Default)]
pub struct Console(Hub);

impl Console {
    /// One person's news from now on.
    pub fn subscribe(&self, person: PersonId) -> BoxStream<'static, Push> {
        self.0.subscribe(person)
    }
}

impl Adapter for Console {
    const NAME: &'static str = "console";

    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        self.changed(offer.ask).await
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.changed(ask).await
    }

    async fn changed(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.0.push(ask.person_id, Push::Ask(ask));
        Ok(())
    }

    /// The pages read the open asks themselves.
    async fn catch_up(&self, _: &Desk) -> Result<Vec<Ask>, ChannelError> {
        self.0.missed();
        Ok(Vec::new())
    }

    async fn listen(&self, desk: Desk) -> Result<(), ChannelError> {
        let mut feed = desk.graft().feed();
        while let Some(change) = feed.next().await {
            match change {
                Change::Call(CallQueue(person, ..), ask) => self.0.push(person, Push::Call(ask)),
                Change::Approvals(person, agent) | Change::Agent(person, agent) => {
                    self.0.push(person, Push::Approvals(agent))
                }
                Change::Job(person, job) => self.0.push(person, Push::Job(job)),
                Change::Channels(person) => self.0.push(person, Push::Missed),
                Change::Connection(person, id) => self.0.push(person, Push::Connection(id)),
                Change::Missed => self.0.missed(),
                _ => {}
            }
        }
        Ok(())
    }
}
