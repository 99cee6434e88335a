//! The adapter actor: it passes each message to its channel's receiver.

use ractor::ActorRef;

use super::message::{AdapterMessage, Notice};
use super::spec::Receiver;
use crate::supervisor::Child;
use crate::system::System;

pub(crate) struct AdapterActor {
    system: System,
    receiver: Option<Box<dyn Receiver>>,
}

impl Child for AdapterActor {
    type Key = &'static str;
    type Message = AdapterMessage;
    type Context = System;

    fn new(system: System, name: &'static str, _: ActorRef<AdapterMessage>) -> Self {
        Self { receiver: system.adapter_specs.get(name).map(|(_, spec)| spec.start()), system }
    }

    fn on_restart() -> Option<AdapterMessage> {
        Some(AdapterMessage::Notice(Notice::CatchUp))
    }

    async fn handle(&mut self, message: AdapterMessage) {
        let Some(receiver) = &mut self.receiver else { return };
        match message {
            AdapterMessage::Notice(notice) => receiver.receive(notice),
            AdapterMessage::WordLink(link, words) => drop(receiver.word_link(&link).map(|text| words.try_send(text))),
            AdapterMessage::ClientReply(reply, done) => {
                let judging = receiver.take_reply(reply);
                self.system.tasks.spawn(async move { done.send(judging.await).ok() });
            }
        }
    }
}
