//! What the `adapters` crate supplies for each adapter actor.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use graft_domain::Ask;

use super::message::{ClientReply, Link, Notice, WaitingCall};
use crate::error::Error;
use crate::supervisor::lock;

/// The part of a channel that outlives failures of its actor.
pub trait AdapterSpec: Send + Sync + 'static {
    /// Makes the actor's state, and makes it anew after a panic.
    fn start(&self) -> Box<dyn Receiver>;

    /// Returns how long the call should wait, if this channel will ask the person through the call's own client.
    fn holds(&self, _ask: &Ask, _call: &WaitingCall) -> Option<Duration> {
        None
    }
}

impl<F: Fn() -> Box<dyn Receiver> + Send + Sync + 'static> AdapterSpec for F {
    fn start(&self) -> Box<dyn Receiver> {
        self()
    }
}

/// The state of an adapter actor. It gets one message at a time, so slow work belongs in a task.
pub trait Receiver: Send + 'static {
    fn receive(&mut self, notice: Notice);

    /// Returns the message that goes with a link in a call's result, if this channel words such messages.
    fn word_link(&mut self, _link: &Link) -> Option<String> {
        None
    }

    /// Returns a future that judges a reply to one of this channel's cards, and records it if it is an answer.
    fn take_reply(&mut self, _reply: ClientReply) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }
}

#[derive(Default)]
pub(crate) struct AdapterSpecs(Mutex<BTreeMap<&'static str, Arc<dyn AdapterSpec>>>);

impl AdapterSpecs {
    pub(crate) fn insert(&self, name: &'static str, spec: Arc<dyn AdapterSpec>) {
        lock(&self.0).insert(name, spec);
    }

    pub(crate) fn get(&self, name: &str) -> Option<(&'static str, Arc<dyn AdapterSpec>)> {
        lock(&self.0).get_key_value(name).map(|(name, spec)| (*name, Arc::clone(spec)))
    }

    /// Finds the first channel that will ask through this call's own client, and how long the call should wait for it.
    pub(crate) fn holder(&self, ask: &Ask, call: &WaitingCall) -> Option<(&'static str, Duration)> {
        lock(&self.0).iter().find_map(|(name, spec)| Some((*name, spec.holds(ask, call)?)))
    }
}
